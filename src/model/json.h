/*
 * json.h
 *	  Options and vars arrive as jsonb or as template values, and are handled as the latter.
 */
#ifndef INCMODEL_MODEL_JSON_H
#define INCMODEL_MODEL_JSON_H

#include "utils/jsonb.h"

#include "template/value.h"

/* NULL gives an empty dict.  Anything but an object is an error about "argument". */
extern TemplateValue *json_to_dict(Jsonb *json, const char *argument);
extern Jsonb *json_from_dict(const TemplateValue *dict);

/* Unlike jsonb, this keeps the order of a dict's keys. */
extern char *json_text_of(const TemplateValue *value);

/* A dict's entry, or NULL. */
extern TemplateValue *dict_get(const TemplateValue *dict, const char *key);
extern void dict_set(TemplateValue *dict, const char *key, TemplateValue *value);

/* Sets every entry that "other" has. */
extern void dict_update(TemplateValue *dict, const TemplateValue *other);

/* The same as dict_get(), and takes the entry out. */
extern TemplateValue *dict_take(TemplateValue *dict, const char *key);

/*
 * For an entry that may be missing or none: its text or NULL; itself or an empty dict; its items,
 * or itself as the only one.
 */
extern const char *dict_text(const TemplateValue *dict, const char *key);
extern TemplateValue *dict_part(const TemplateValue *dict, const char *key);
extern List *dict_items(const TemplateValue *dict, const char *key);
extern bool dict_flag(const TemplateValue *dict, const char *key, bool otherwise);

/* A template's expression for the value. */
extern char *dict_literal(const TemplateValue *value);

#endif
