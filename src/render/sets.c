/*
 * sets.c
 *	  dbt's set(), whose members keep their order so that the SQL is the same in every run.
 */
#include "postgres.h"

#include "base/list.h"
#include "render/sets.h"
#include "template/iterator.h"
#include "template/operators.h"

static TemplateValue *resolve_method(const TemplateValue *set, const char *name, void *unused);
static TemplateValue *operate(TemplateOperator op, const TemplateValue *left,
							  const TemplateValue *right);

/* A set's receiver is a dict with its members as the keys. */
static TemplateValue *
index_of(const List *members)
{
	TemplateValue *index = template_dict();

	foreach_ptr(TemplateValue, member, members)
		template_set(index, member, template_none());
	return index;
}

static TemplateValue *
fill(TemplateValue *set, const List *members)
{
	const char *text;

	set->receiver = index_of(members);
	text = template_value_text(template_list(set->receiver->keys));
	set->string = members == NIL ? "set()" : psprintf("{%.*s}", (int) strlen(text) - 2, text + 1);
	template_set_elements(set, set->receiver->keys);
	template_set_resolver(set, resolve_method);
	template_object_details(set)->operation = operate;
	return set;
}

static TemplateValue *
set_of(const List *members)
{
	return fill(template_object(""), members);
}

/* Those of "from" that "other" has, or those that it lacks. */
static List *
sift(const TemplateValue *from, const TemplateValue *other, bool are_shared)
{
	const TemplateValue *index = index_of(template_elements(other));
	List *kept = NIL;

	foreach_ptr(TemplateValue, member, template_elements(from))
		if ((template_get(index, member) != NULL) == are_shared)
			kept = lappend(kept, member);
	return kept;
}

static TemplateValue *
operate(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	if (!template_object_has(left, resolve_method) || !template_object_has(right, resolve_method))
		return NULL;
	if (op == OPERATOR_EQUAL || op == OPERATOR_LESS)
		return template_bool(sift(left, right, false) == NIL &&
							 (sift(right, left, false) == NIL) == (op == OPERATOR_EQUAL));
	return op == OPERATOR_MINUS ? set_of(sift(left, right, false)) : NULL;
}

static TemplateValue *
call_union(const BoundCall *call)
{
	return set_of(
		list_concat(template_elements(call->self), template_elements(call->arguments[0])));
}

static TemplateValue *
call_intersection(const BoundCall *call)
{
	return set_of(sift(call->self, call->arguments[0], true));
}

static TemplateValue *
call_difference(const BoundCall *call)
{
	return set_of(sift(call->self, call->arguments[0], false));
}

static TemplateValue *
call_symmetric_difference(const BoundCall *call)
{
	return set_of(list_concat(sift(call->self, call->arguments[0], false),
							  sift(call->arguments[0], call->self, false)));
}

static TemplateValue *
call_issubset(const BoundCall *call)
{
	return template_bool(sift(call->self, call->arguments[0], false) == NIL);
}

static TemplateValue *
call_issuperset(const BoundCall *call)
{
	return template_bool(sift(call->arguments[0], call->self, false) == NIL);
}

static TemplateValue *
call_isdisjoint(const BoundCall *call)
{
	return template_bool(sift(call->self, call->arguments[0], true) == NIL);
}

static TemplateValue *
call_change(const BoundCall *call)
{
	TemplateValue *set = (TemplateValue *) call->self;
	const TemplateValue *given = strcmp(call->name, "update") == 0
									 ? call->arguments[0]
									 : template_list(list_make1(call->arguments[0]));

	(void) fill(set, strcmp(call->name, "add") == 0 || strcmp(call->name, "update") == 0
						 ? list_concat(template_elements(set), template_elements(given))
						 : sift(set, given, false));
	return template_none();
}

static TemplateValue *
resolve_method(const TemplateValue *set, const char *name, void *unused)
{
	static const Builtin methods[] = {
		{"add", {"member"}, call_change},
		{"difference", {"other"}, call_difference},
		{"discard", {"member"}, call_change},
		{"intersection", {"other"}, call_intersection},
		{"isdisjoint", {"other"}, call_isdisjoint},
		{"issubset", {"other"}, call_issubset},
		{"issuperset", {"other"}, call_issuperset},
		{"remove", {"member"}, call_change},
		{"symmetric_difference", {"other"}, call_symmetric_difference},
		{"union", {"other"}, call_union},
		{"update", {"other"}, call_change},
		{NULL},
	};

	return builtin_find(methods, name) != NULL ? builtin_value(builtin_find(methods, name), set)
											   : NULL;
}

static TemplateValue *
call_set(const BoundCall *call)
{
	if (call->arguments[1] != NULL && !template_is_iterable(call->arguments[0]))
		return call->arguments[1];
	return set_of(template_elements(call->arguments[0]));
}

const Builtin set_functions[] = {
	{"set", {"value=[]", "default=none"}, call_set},
	{"set_strict", {"value"}, call_set},
	{NULL},
};
