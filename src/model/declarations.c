/*
 * declarations.c
 *	  A model's contract, constraints and tests, in dbt's shapes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "base/text.h"
#include "model/declarations.h"
#include "model/json.h"
#include "model/option_values.h"

/* The entries of a dict.  One that is never taken is an error, so that none is ignored. */
typedef struct Entries
{
	const char *owner;
	const TemplateValue *dict;
	List *asked;
} Entries;

static const Choice test_kinds[] = {
	{"unique", TEST_UNIQUE},
	{"not_null", TEST_NOT_NULL},
	{"accepted_values", TEST_ACCEPTED_VALUES},
	{"relationships", TEST_RELATIONSHIPS},
	{"query", TEST_QUERY},
	{"expression_is_true", TEST_EXPRESSION},
	{"dbt_utils.expression_is_true", TEST_EXPRESSION},
	{NULL},
};

static const Choice severities[] = {{"error", false}, {"warn", true}, {NULL}};

static const Choice constraint_kinds[] = {
	{"not_null", DECLARED_NOT_NULL},
	{"unique", DECLARED_UNIQUE},
	{"primary_key", DECLARED_PRIMARY_KEY},
	{"check", DECLARED_CHECK},
	{"foreign_key", DECLARED_FOREIGN_KEY},
	{"custom", CHOICE_NOT_SUPPORTED},
	{NULL},
};

static Entries
entries_of(const TemplateValue *value, const char *owner)
{
	CHECK_FOR_INTERRUPTS();
	return (Entries){owner, option_read_dict(value, owner)};
}

static const TemplateValue *
take(Entries *entries, const char *key)
{
	const TemplateValue *value = dict_get(entries->dict, key);

	entries->asked = lappend(entries->asked, unconstify(char *, key));
	return value != NULL && value->kind != TEMPLATE_NONE ? value : NULL;
}

static const TemplateValue *
require(Entries *entries, const char *key)
{
	const TemplateValue *value = take(entries, key);

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s lacks \"%s\"", entries->owner, key),
				errhint("Add an entry \"%s\" to its dict.", key));
	return value;
}

static const char *
take_text(Entries *entries, const char *key)
{
	const TemplateValue *value = take(entries, key);

	return value != NULL ? option_read_text(value, key) : NULL;
}

/* "ref('x')" as in YAML, or the object that a template's own ref('x') gives. */
static const char *
relation_text(const TemplateValue *value)
{
	return value->kind == TEMPLATE_OBJECT ? value->string : option_read_text(value, "to");
}

static void
finish_entries(Entries *entries)
{
	/* These only document, or name what is true here anyway. */
	static const char *const harmless[] = {
		"description",	   "meta", "tags", "quote", "alias_types", "warn_unenforced", "policy_tags",
		"warn_unsupported"};
	ListCell *key;

	foreach(key, entries->dict->keys)
	{
		const char *name = template_value_text(lfirst(key));
		bool is_known = text_list_contains(entries->asked, name) ||
						dict_get(entries->dict, name) == NULL ||
						dict_get(entries->dict, name)->kind == TEMPLATE_NONE;

		for (size_t i = 0; i < lengthof(harmless); i++)
			is_known |= text_equal(harmless[i], name);
		if (!is_known)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s does not take \"%s\"", entries->owner, name),
					errhint("It takes %s.", text_join(entries->asked, ", ")));
	}
}

/* A test's settings may stand beside its arguments, or under "config" and "arguments". */
static TemplateValue *
flatten_test(const TemplateValue *body, const char *kind)
{
	TemplateValue *flat = template_dict();
	ListCell *key;
	ListCell *item;

	if (body == NULL || body->kind == TEMPLATE_NONE)
		return flat;
	forboth(key, option_read_dict(body, kind)->keys, item, body->items)
	{
		const char *name = template_value_text(lfirst(key));
		const TemplateValue *group = lfirst(item);

		if (!text_equal(name, "config") && !text_equal(name, "arguments"))
			dict_set(flat, name, lfirst(item));
		else
			for (int i = 0; i < list_length(option_read_dict(group, name)->keys); i++)
				template_set(flat, list_nth(group->keys, i), list_nth(group->items, i));
	}
	return flat;
}

static List *
read_accepted_values(Entries *entries)
{
	const TemplateValue *quote = take(entries, "quote");
	bool is_quoted = quote == NULL || option_read_bool(quote, "quote");
	List *values = NIL;

	foreach_ptr(const TemplateValue, value, option_read_list(require(entries, "values"), "values"))
	{
		const char *text = template_value_text(value);

		if (value->kind != TEMPLATE_NONE)
			values = lappend(values, is_quoted ? quote_literal_cstr(text) : psprintf("(%s)", text));
	}
	return values;
}

static const char *
take_sql(Entries *entries, const char *key, const char *otherwise)
{
	const TemplateValue *value = take(entries, key);

	return value != NULL ? template_value_text(value) : otherwise;
}

static void
read_query(DataTest *test, Entries *entries)
{
	test->query = option_read_text(require(entries, "sql"), "sql");
	test->limit = take_sql(entries, "limit", "ALL");
	test->fail_calc = take_sql(entries, "fail_calc", "pg_catalog.count(*)");
	test->warn_if = take_sql(entries, "warn_if", "!= 0");
	test->error_if = take_sql(entries, "error_if", "!= 0");
}

/* 'not_null', {'not_null': {...}} or {'test_name': 'not_null', ...}.  NULL if it is not enabled. */
static DataTest *
read_test(const TemplateValue *value, const char *column)
{
	DataTest *test = palloc0(sizeof(DataTest));
	const TemplateValue *kind = value;
	const TemplateValue *body = NULL;
	const TemplateValue *severity;
	const TemplateValue *enabled;
	Entries entries;

	if (value->kind == TEMPLATE_DICT && dict_get(value, "test_name") != NULL)
	{
		kind = dict_get(value, "test_name");
		body = value;
	}
	else if (value->kind == TEMPLATE_DICT && list_length(value->keys) == 1)
	{
		kind = linitial(value->keys);
		body = linitial(value->items);
	}
	test->kind = option_read_choice(kind, "tests", test_kinds);
	test->kind_name = option_choice_name(test_kinds, (int) test->kind);
	entries = entries_of(flatten_test(body, test->kind_name), psprintf("test %s", test->kind_name));
	(void) take(&entries, "test_name");
	enabled = take(&entries, "enabled");

	test->column = column;
	if (test->kind == TEST_QUERY)
		read_query(test, &entries);
	else if (column == NULL)
	{
		const TemplateValue *name = test->kind == TEST_EXPRESSION
										? take(&entries, "column_name")
										: require(&entries, "column_name");

		test->column = name != NULL ? option_read_column(name, "column_name") : NULL;
	}
	test->name = take_text(&entries, "name");
	test->where = take_text(&entries, "where");
	severity = take(&entries, "severity");
	test->only_warns = severity != NULL && option_read_choice(severity, "severity", severities);

	if (test->kind == TEST_ACCEPTED_VALUES)
		test->values = read_accepted_values(&entries);
	else if (test->kind == TEST_EXPRESSION)
		test->expression = option_read_text(require(&entries, "expression"), "expression");
	else if (test->kind == TEST_RELATIONSHIPS)
	{
		test->to = relation_text(require(&entries, "to"));
		test->field = option_read_column(require(&entries, "field"), "field");
	}
	finish_entries(&entries);
	return enabled == NULL || option_read_bool(enabled, "enabled") ? test : NULL;
}

/* 'not_null', or {'type': 'not_null', ...} */
static DeclaredConstraint *
read_constraint(const TemplateValue *value, const char *column)
{
	DeclaredConstraint *constraint = palloc0(sizeof(DeclaredConstraint));
	bool is_bare = value->kind == TEMPLATE_STRING;
	Entries entries = entries_of(is_bare ? template_dict() : value, "a constraint");

	constraint->kind = option_read_choice(is_bare ? value : require(&entries, "type"),
										  "constraints", constraint_kinds);
	constraint->name = take_text(&entries, "name");

	if (column != NULL)
		constraint->columns = list_make1(pstrdup(column));
	else if (constraint->kind == DECLARED_CHECK)
		(void) take(&entries, "columns");
	else
		constraint->columns = option_read_columns(require(&entries, "columns"), "columns");

	if (constraint->kind == DECLARED_FOREIGN_KEY && take(&entries, "expression") == NULL)
	{
		const TemplateValue *to_columns = take(&entries, "to_columns");

		constraint->to = relation_text(require(&entries, "to"));
		constraint->to_columns = to_columns ? option_read_columns(to_columns, "to_columns") : NIL;
	}
	else if (constraint->kind == DECLARED_FOREIGN_KEY || constraint->kind == DECLARED_CHECK)
		constraint->expression = option_read_text(require(&entries, "expression"), "expression");
	finish_entries(&entries);
	return constraint;
}

static void
add_tests(Declarations *declared, const TemplateValue *list, const char *column)
{
	ListCell *cell;

	foreach(cell, list != NULL ? option_read_list(list, "tests") : NIL)
	{
		DataTest *test = read_test(lfirst(cell), column);

		if (test != NULL)
			declared->tests = lappend(declared->tests, test);
	}
}

static void
add_constraints(Declarations *declared, const TemplateValue *list, const char *column)
{
	ListCell *cell;

	foreach(cell, list != NULL ? option_read_list(list, "constraints") : NIL)
		declared->constraints =
			lappend(declared->constraints, read_constraint(lfirst(cell), column));
}

void
declarations_read_contract(Declarations *declared, const TemplateValue *value)
{
	Entries entries = entries_of(value, "contract");

	declared->is_enforced = option_read_bool(require(&entries, "enforced"), "enforced");
	finish_entries(&entries);
}

void
declarations_read_columns(Declarations *declared, const TemplateValue *value)
{
	ListCell *cell;

	foreach(cell, option_read_list(value, "columns"))
	{
		Entries entries = entries_of(lfirst(cell), "an entry of columns");
		DeclaredColumn *column = palloc(sizeof(DeclaredColumn));

		column->name = option_read_column(require(&entries, "name"), "columns");
		column->data_type = take_text(&entries, "data_type");
		if (take(&entries, "config") != NULL)
		{
			Entries config = entries_of(take(&entries, "config"), "a column's config");

			finish_entries(&config);
		}
		add_constraints(declared, take(&entries, "constraints"), column->name);
		add_tests(declared, take(&entries, "tests"), column->name);
		add_tests(declared, take(&entries, "data_tests"), column->name);
		finish_entries(&entries);
		declared->columns = lappend(declared->columns, column);
	}
}

void
declarations_read_constraints(Declarations *declared, const TemplateValue *value)
{
	add_constraints(declared, value, NULL);
}

void
declarations_read_tests(Declarations *declared, const TemplateValue *value)
{
	add_tests(declared, value, NULL);
}

bool
declarations_are_complete(const Declarations *declared)
{
	bool is_complete = declared->columns != NIL;
	ListCell *cell;

	foreach(cell, declared->columns)
		is_complete &= ((DeclaredColumn *) lfirst(cell))->data_type != NULL;
	return is_complete || !declared->is_enforced;
}
