/*
 * json.h
 *	  Writing JSON as Python does, in ASCII.
 */
#ifndef INCMODEL_TEMPLATE_BUILTINS_JSON_H
#define INCMODEL_TEMPLATE_BUILTINS_JSON_H

#include "template/value.h"

extern const char *template_json_text(const TemplateValue *value, bool sorts_keys);

#endif
