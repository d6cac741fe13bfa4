/*
 * chars.h
 *	  Python's view of a string, a sequence of code points, over text in the server encoding.
 *
 * All text is NUL-terminated, and "at" points to the start of a character.
 */
#ifndef INCMODEL_TEMPLATE_CHARS_H
#define INCMODEL_TEMPLATE_CHARS_H

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

extern int template_char_length(const char *at);

/* In characters. */
extern int template_string_length(const char *text);

/* Stops at the end of the text. */
extern const char *template_skip_chars(const char *at, int64 count);

/* U+FFFD for a character that Unicode does not have. */
extern pg_wchar template_code_point(const char *at);

/* Raises if the server encoding cannot hold it. */
extern void template_append_code_point(StringInfo buffer, pg_wchar code);

/* Appends \xe9, \u20ac or \U0001f600. */
extern void template_append_escape(StringInfo buffer, pg_wchar code);

extern bool template_is_printable(pg_wchar code);
extern bool template_is_space(const char *at);

extern const char *template_skip_space(const char *at);

/* Where the text from "start" to "end" ends without its trailing white space. */
extern const char *template_trim_space(const char *start, const char *end);

/* Like strcmp(), by code point. */
extern int template_compare_strings(const char *left, const char *right);

/* Like strstr(), but matches only whole characters. */
extern const char *template_find_string(const char *haystack, const char *needle);

#endif
