/*
 * text.c
 *	  Memory, growing strings and lists of them. Running out of memory ends the program.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static void *
checked(void *memory)
{
	if (memory == NULL)
	{
		fputs("incmodel: error: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *
allocate(size_t size)
{
	return checked(calloc(1, size));
}

void *
array_grow(void *items, size_t count, size_t item_size)
{
	/* The capacity is always a power of two, so it need not be stored. */
	if ((count & (count - 1)) != 0)
		return items;
	return checked(realloc(items, (count > 0 ? 2 * count : 1) * item_size));
}

char *
text_copy(const char *text, size_t length)
{
	return memcpy(allocate(length + 1), text, length);
}

char *
text_vformat(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) >= 0 ? text : NULL);
}

char *
text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	return text;
}

bool
text_equal(const char *a, const char *b)
{
	return a != NULL && b != NULL && strcmp(a, b) == 0;
}

bool
text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool
text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

bool
text_is_among(const char *text, const char *const *list)
{
	while (*list != NULL && !text_equal(text, *list))
		list++;
	return *list != NULL;
}

const char *
text_plural(long count)
{
	return count == 1 ? "" : "s";
}

size_t
utf8_character_length(const char *text)
{
	static const unsigned int least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *) text;
	size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
	unsigned int code = bytes[0] & (0x7F >> length);

	if (bytes[0] < 0x80)
		return bytes[0] != '\0' ? 1 : 0;
	if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
		return 0;
	for (size_t i = 1; i < length; i++)
	{
		if ((bytes[i] & 0xC0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3F);
	}
	if (code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
		return 0;
	return length;
}

const char *
utf8_valid_end(const char *text)
{
	size_t length;

	while ((length = utf8_character_length(text)) > 0)
		text += length;
	return text;
}

void
buffer_append_bytes(Buffer *buffer, const char *bytes, size_t length)
{
	if (buffer->data == NULL || buffer->length + length >= buffer->capacity)
	{
		buffer->capacity = 2 * buffer->capacity + length + 1;
		buffer->data = checked(realloc(buffer->data, buffer->capacity));
	}
	memcpy(buffer->data + buffer->length, bytes, length);
	buffer->length += length;
	buffer->data[buffer->length] = '\0';
}

void
buffer_append(Buffer *buffer, const char *text)
{
	buffer_append_bytes(buffer, text, strlen(text));
}

void
buffer_printf(Buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	buffer_append(buffer, text);
	free(text);
}

void
buffer_append_json(Buffer *buffer, const char *text)
{
	static const char special[] = "\"\\\n\r\t";
	static const char *const escapes[] = {"\\\"", "\\\\", "\\n", "\\r", "\\t"};

	buffer_append(buffer, "\"");
	while (*text != '\0')
	{
		const char *end = text;
		const char *found;
		size_t length;

		while ((unsigned char) *end >= ' ' && *end != '"' && *end != '\\' &&
			   (length = utf8_character_length(end)) > 0)
			end += length;
		buffer_append_bytes(buffer, text, end - text);
		if (*end == '\0')
			break;
		found = strchr(special, *end);
		if (found != NULL)
			buffer_append(buffer, escapes[found - special]);
		else if ((unsigned char) *end < ' ')
			buffer_printf(buffer, "\\u%04x", (unsigned char) *end);
		else
			buffer_printf(buffer, "\\\\x%02x", (unsigned char) *end);
		text = end + 1;
	}
	buffer_append(buffer, "\"");
}

void
strings_add(Strings *strings, char *text)
{
	strings->items = array_grow(strings->items, strings->count, sizeof(char *));
	strings->items[strings->count++] = text;
}

static int
compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *) a, *(char *const *) b);
}

void
strings_sort(Strings *strings)
{
	if (strings->count > 1)
		qsort(strings->items, strings->count, sizeof(char *), compare_strings);
}

void
strings_free(Strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->items[i]);
	free(strings->items);
	*strings = (Strings){0};
}
