/*
 * yaml.c
 *	  The libFuzzer target for the client's conversion of YAML to JSON, whose result must be UTF-8.
 */
#include <stdint.h>
#include <stdlib.h>

#include "../../client/document.h"
#include "../../client/environment.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
convert(const char *text)
{
	Document document = document_parse(text);
	Strings variables = {0};
	Buffer json = {0};

	if (document.error != NULL)
		buffer_append_json(&json, document.error);
	else
	{
		document_append_json(&json, &document, true);
		environment_scan_document(&variables, &document);
	}
	if (json.length == 0 || utf8_valid_end(json.data) != json.data + json.length)
		abort();
	free(json.data);
	strings_free(&variables);
	document_free(&document);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = text_copy((const char *) data, size);

	/* The client has refused any other file by then. */
	if (utf8_valid_end(text) == text + size)
		convert(text);
	free(text);
	return 0;
}
