/*
 * yaml.c
 *	  The documents of a project's YAML files, which arrive as JSON.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/yaml.h"
#include "model/json.h"
#include "model/json_text.h"

#define LINE_KEY "__line__"
#define MAX_LINE 4000000

static const char *const rendered_later[] = {"data_tests", "post-hook", "post_hook",  "pre-hook",
											 "pre_hook",   "relation",	"sql_header", "tests",
											 "to",		   "vars"};

void
yaml_take_lines(TemplateValue *value)
{
	const TemplateValue *line = value->kind == TEMPLATE_DICT ? dict_take(value, LINE_KEY) : NULL;

	check_stack_depth();
	if (line != NULL && line->kind == TEMPLATE_INT && line->integer > 0 &&
		line->integer <= MAX_LINE)
		value->line = (unsigned int) line->integer;
	foreach_ptr(TemplateValue, item, value->items)
		yaml_take_lines(item);
}

Place
yaml_place(const TemplateValue *mapping, Place around)
{
	return (Place){around.file, mapping->line > 0 ? mapping->line : around.line};
}

static bool
is_rendered_later(const TemplateValue *key)
{
	const char *name = template_value_text(key);

	for (size_t i = 0; i < lengthof(rendered_later); i++)
		if (strcmp(name + (name[0] == '+'), rendered_later[i]) == 0)
			return true;
	return false;
}

/* Only in YAML do dbt's filters turn the printed text back into a value. */
static TemplateValue *
render_scalar(const Package *package, const char *source)
{
	const char *text = render_text(package->renderer, source);
	const char *word = text_trim(text);
	TemplateValue *value;

	if (!text_has_word(source, "as_bool") && !text_has_word(source, "as_number") &&
		!text_has_word(source, "as_native"))
		return template_string(text);
	if (strcmp(word, "True") == 0 || strcmp(word, "False") == 0)
		return template_bool(word[0] == 'T');
	if (strcmp(word, "None") == 0)
		return template_none();
	if (word[0] == '[' || word[0] == '{')
		word = render_text(package->renderer, psprintf("{{ tojson(%s) }}", word));
	value = json_text_read(word);
	return value != NULL ? value : template_string(text);
}

TemplateValue *
yaml_render(const Package *package, const TemplateValue *value)
{
	TemplateValue *copy = value->kind == TEMPLATE_DICT ? template_dict() : template_list(NIL);

	check_stack_depth();
	if (value->kind == TEMPLATE_STRING &&
		(strstr(value->string, "{{") != NULL || strstr(value->string, "{%") != NULL))
		return render_scalar(package, value->string);
	if (value->kind != copy->kind)
		return unconstify(TemplateValue *, value);
	copy->line = value->line;
	foreach_ptr(TemplateValue, item, value->items)
	{
		TemplateValue *key = value->kind == TEMPLATE_DICT
								 ? list_nth(value->keys, foreach_current_index(item))
								 : NULL;

		if (key == NULL)
			copy->items = lappend(copy->items, yaml_render(package, item));
		else
			template_set(copy, key, is_rendered_later(key) ? item : yaml_render(package, item));
	}
	return copy;
}

List *
yaml_named_entries(const TemplateValue *mapping, const char *key)
{
	List *entries = dict_items(mapping, key);

	foreach_ptr(const TemplateValue, entry, entries)
		if (entry->kind != TEMPLATE_DICT || dict_text(entry, "name") == NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("an entry of \"%s\" has no name", key),
					errhint("Write a list whose entries each begin with \"- name:\"."));
	return entries;
}
