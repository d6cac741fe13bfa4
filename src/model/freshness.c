/*
 * freshness.c
 *	  How recent a source's rows must be, in dbt's shape.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "model/freshness.h"
#include "model/json.h"
#include "model/option_values.h"

/* {count: 12, period: hour}, or an interval */
static const char *
read_limit(const TemplateValue *freshness, const char *key)
{
	const TemplateValue *limit = dict_get(freshness, key);

	if (limit == NULL || limit->kind == TEMPLATE_NONE ||
		(limit->kind == TEMPLATE_DICT && dict_text(limit, "count") == NULL &&
		 dict_text(limit, "period") == NULL))
		return NULL;
	if (limit->kind != TEMPLATE_DICT)
		return option_read_period(limit, key);
	if (dict_text(limit, "count") == NULL || dict_text(limit, "period") == NULL)
		option_reject(limit, key, "a count and a period, as in {'count': 12, 'period': 'hour'}");
	return option_read_period(
		template_string(psprintf("%s %s", dict_text(limit, "count"), dict_text(limit, "period"))),
		key);
}

Freshness
freshness_read(const TemplateValue *config)
{
	const TemplateValue *given = dict_get(config, "freshness");
	const TemplateValue *freshness = given != NULL && given->kind != TEMPLATE_NONE
										 ? option_read_dict(given, "freshness")
										 : template_dict();

	foreach_ptr(const TemplateValue, key, freshness->keys)
		if (!text_list_contains(list_make3("warn_after", "error_after", "filter"),
								template_value_text(key)))
			option_reject(given, "freshness", "a dict with warn_after, error_after or filter");
	return (Freshness){dict_text(config, "loaded_at_field"), dict_text(freshness, "filter"),
					   read_limit(freshness, "warn_after"), read_limit(freshness, "error_after")};
}
