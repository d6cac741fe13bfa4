/*
 * file.c
 *	  Reading one file of a project.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bounds.h"
#include "file.h"
#include "text.h"

#define BOM "\xEF\xBB\xBF"

FileKind
file_kind(const char *path)
{
	static const char *const texts[] = {".sql", ".md", ".jinja", ".j2", NULL};
	static const char *const documents[] = {".yml", ".yaml", NULL};
	const char *dot = strrchr(path, '.');
	char extension[16];

	snprintf(extension, sizeof(extension), "%s", dot != NULL ? dot : "");
	for (char *c = extension; *c != '\0'; c++)
		*c = (char) tolower((unsigned char) *c);
	if (text_equal(extension, ".csv"))
		return FILE_SEED;
	if (text_is_among(extension, texts))
		return FILE_TEXT;
	return text_is_among(extension, documents) ? FILE_YAML : FILE_OTHER;
}

/* Returns what went wrong, or NULL. */
static char *
read_bytes(int descriptor, Buffer *bytes)
{
	struct stat status;
	char block[65536];

	if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
		return text_format("this is not a regular file");

	/* The file may grow while it is read. */
	while ((size_t) status.st_size <= MAX_FILE_MB * MEGABYTE &&
		   bytes->length <= MAX_FILE_MB * MEGABYTE)
	{
		ssize_t length = read(descriptor, block, sizeof(block));

		if (length < 0)
			return text_format("could not read the file: %s", strerror(errno));
		if (length == 0)
			return NULL;
		buffer_append_bytes(bytes, block, length);
	}
	return text_format("the file is larger than the limit of %d MB", MAX_FILE_MB);
}

static void
check_encoding(const Buffer *bytes, Contents *contents)
{
	const char *end = utf8_valid_end(bytes->data);

	if (end == bytes->data + bytes->length)
		return;
	for (const char *c = bytes->data; c < end; c++)
		contents->error_line += *c == '\n';
	contents->error =
		*end == '\0'
			? text_format("the file contains a NUL byte; save it as UTF-8 text")
			: text_format(
				  "the file is not UTF-8: it contains byte 0x%02x; save it as UTF-8, in Excel as \"CSV UTF-8\"",
				  (unsigned char) *end);
}

Contents
file_read(const char *path)
{
	Contents contents = {.error_line = 1};
	Buffer bytes = {0};

	/* Opening a named pipe would otherwise wait for a writer. */
	int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	if (descriptor < 0)
	{
		contents.error = text_format("could not open the file: %s", strerror(errno));
		return contents;
	}
	buffer_append(&bytes, "");
	contents.error = read_bytes(descriptor, &bytes);
	close(descriptor);
	if (contents.error == NULL)
		check_encoding(&bytes, &contents);
	if (contents.error != NULL)
	{
		free(bytes.data);
		return contents;
	}
	if (text_starts_with(bytes.data, BOM))
		memmove(bytes.data, bytes.data + strlen(BOM), bytes.length - strlen(BOM) + 1);
	contents.text = bytes.data;
	return contents;
}
