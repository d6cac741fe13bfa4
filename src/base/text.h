/*
 * text.h
 *	  Small helpers for names and lists of them.
 */
#ifndef INCMODEL_BASE_TEXT_H
#define INCMODEL_BASE_TEXT_H

#include "nodes/pg_list.h"

/* Either may be NULL. */
extern bool text_equal(const char *left, const char *right);

/* Folds case by the database's rules, not just ASCII's. */
extern bool text_equal_ignoring_case(const char *left, const char *right);

extern bool text_list_contains(const List *strings, const char *string);
extern bool text_list_contains_all(const List *strings, const List *wanted);
extern int text_compare_cells(const ListCell *left, const ListCell *right); /* for list_sort() */
extern char *text_copy(const char *string);									/* which may be NULL */
extern char *text_translate(const char *string, char from, char to);
extern char *text_trim(const char *string);
extern char *text_join(const List *strings, const char *separator);

/* Could the name be a misspelling of the known one? */
extern bool text_is_near(const char *name, const char *known);

extern bool text_is_word_character(char c);

/* Does it stand in the text, in either case, and not as a part of a longer word? */
extern bool text_has_word(const char *text, const char *word);

/* The text after any byte order mark. */
extern const char *text_skip_byte_order_mark(const char *text);

#endif
