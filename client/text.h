/*
 * text.h
 *	  Memory, growing strings and lists of them. Running out of memory ends the program.
 */
#ifndef INCMODEL_CLIENT_TEXT_H
#define INCMODEL_CLIENT_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(f, a) __attribute__((format(printf, f, a)))
#define lengthof(array) (sizeof(array) / sizeof((array)[0]))

/* All zeros is an empty one. Once anything is appended, data ends with a NUL. */
typedef struct Buffer
{
	char *data;
	size_t length;
	size_t capacity;
} Buffer;

typedef struct Strings
{
	char **items;
	size_t count;
} Strings;

/* The memory is zeroed. */
extern void *allocate(size_t size);

/* Makes room for one more item in an array that only this function has ever sized. */
extern void *array_grow(void *items, size_t count, size_t item_size);

extern char *text_copy(const char *text, size_t length);
extern char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
extern char *text_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
extern bool text_equal(const char *a, const char *b);
extern bool text_starts_with(const char *text, const char *prefix);
extern bool text_ends_with(const char *text, const char *suffix);

/* The list ends with NULL. */
extern bool text_is_among(const char *text, const char *const *list);

/* The ending of a regular noun of which there are so many. */
extern const char *text_plural(long count);

/* The bytes of the first character of a string, or 0 if that is a NUL or is not UTF-8. */
extern size_t utf8_character_length(const char *text);

/* The first byte that is a NUL or is not UTF-8. */
extern const char *utf8_valid_end(const char *text);

extern void buffer_append(Buffer *buffer, const char *text);
extern void buffer_append_bytes(Buffer *buffer, const char *bytes, size_t length);
extern void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* As a JSON string, in which a byte that is not UTF-8 is spelled out as \xNN. */
extern void buffer_append_json(Buffer *buffer, const char *text);

/* The list takes the string over. */
extern void strings_add(Strings *strings, char *text);
extern void strings_sort(Strings *strings);
extern void strings_free(Strings *strings);

#endif
