/*
 * output.c
 *	  Printing. Nothing that a file or the server wrote may control the terminal.
 */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output.h"

#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define ERASE_LINES_ABOVE "\r\033[%zuA\033[J"

static size_t transient_lines;

static bool
is_control(const char *character)
{
	const unsigned char *bytes = (const unsigned char *) character;

	return bytes[0] < ' ' || bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0);
}

static void
append_printable(Buffer *line, const char *text, bool keeps_layout)
{
	buffer_append(line, "");
	while (*text != '\0')
	{
		size_t length = utf8_character_length(text);

		if (length == 0)
			buffer_append(line, "?");
		else if (*text == '\n' || *text == '\t')
			buffer_append_bytes(line, keeps_layout ? text : " ", 1);
		else if (!is_control(text))
			buffer_append_bytes(line, text, length);
		text += length > 0 ? length : 1;
	}
}

void
output_append_inline(Buffer *line, const char *text)
{
	append_printable(line, text, false);
}

static void PRINTF_LIKE(3, 0)
	print_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
	char *text = text_vformat(format, arguments);
	Buffer line = {0};

	append_printable(&line, text, true);
	output_erase_transient();
	fprintf(stream, "%s%s%s", prefix, line.data, text_ends_with(line.data, "\n") ? "" : "\n");

	/* A log that takes both streams should have the lines in order, and at once. */
	fflush(stream);
	free(line.data);
	free(text);
}

void
output_line(FILE *stream, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(stream, "", format, arguments);
	va_end(arguments);
}

void
output_fatal(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(stderr, "incmodel: error: ", format, arguments);
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void
output_transient(const Strings *lines)
{
	struct winsize window;
	size_t count = lines->count;

	/* A line that wrapped, or scrolled out of the window, could not be erased. */
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 &&
		count >= window.ws_row)
		count = window.ws_row - 1;
	output_erase_transient();
	for (size_t i = 0; i < count; i++)
		printf(WRAP_OFF "%s" WRAP_ON "\n", lines->items[i]);
	fflush(stdout);
	transient_lines = count;
}

void
output_erase_transient(void)
{
	if (transient_lines == 0)
		return;
	printf(ERASE_LINES_ABOVE, transient_lines);
	fflush(stdout);
	transient_lines = 0;
}
