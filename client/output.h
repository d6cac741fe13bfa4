/*
 * output.h
 *	  Printing. Nothing that a file or the server wrote may control the terminal.
 */
#ifndef INCMODEL_CLIENT_OUTPUT_H
#define INCMODEL_CLIENT_OUTPUT_H

#include <stdio.h>

#include "text.h"

/* Prints a message without its control characters but tabs and line ends, and ends the line. */
extern void output_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints an error, and exits. */
extern _Noreturn void output_fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends a name or a value, which must not start a line of its own. */
extern void output_append_inline(Buffer *line, const char *text);

/* Shows lines on the terminal until something else is printed. */
extern void output_transient(const Strings *lines);
extern void output_erase_transient(void);

#endif
