/*
 * json_text.h
 *	  Reading JSON as Python does.  Unlike jsonb, that keeps the order of keys.
 */
#ifndef INCMODEL_MODEL_JSON_TEXT_H
#define INCMODEL_MODEL_JSON_TEXT_H

#include "template/value.h"

/* NULL if the text is not JSON. */
extern TemplateValue *json_text_read(const char *text);

/* The same for a text that is known to be JSON. */
extern TemplateValue *json_text_read_valid(const char *text);

#endif
