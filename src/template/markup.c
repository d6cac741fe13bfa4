/*
 * markup.c
 *	  The strings that the filters "safe" and "tojson" give.
 *
 * Jinja takes those for HTML, and escapes whatever is then added to them.  No author of SQL means
 * that, so such strings are followed, and it is an error wherever Jinja would escape something.
 */
#include "postgres.h"

#include "base/list.h"
#include "template/operators.h"

TemplateValue *
template_markup(const char *text)
{
	TemplateValue *value = template_string(text);

	value->is_markup = true;
	return value;
}

/* "result" was computed from "from". */
TemplateValue *
template_inherit_markup(const TemplateValue *from, TemplateValue *result)
{
	List *items = NIL;

	if (!from->is_markup)
		return result;
	if (result->kind == TEMPLATE_STRING)
		return template_markup(result->string);
	if (!template_has_items(result))
		return result;

	foreach_ptr(TemplateValue, item, result->items)
		items =
			lappend(items, item->kind == TEMPLATE_STRING ? template_markup(item->string) : item);
	return result->kind == TEMPLATE_LIST ? template_list(items) : template_tuple(items);
}

void
template_check_unescaped(const TemplateValue *markup, const TemplateValue *addition)
{
	if (markup->is_markup && !addition->is_markup &&
		strpbrk(template_value_text(addition), "&<>'\"") != NULL)
		template_markup_error();
}

void
template_markup_error(void)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("this use of the result of \"safe\" or \"tojson\" is not supported in templates"),
		errdetail("Jinja would treat it as HTML here."),
		errhint("Make it a plain string first, by appending ~ ''."));
}
