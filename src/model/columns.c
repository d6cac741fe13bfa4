/*
 * columns.c
 *	  Column names as options spell them.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"

/* Any text can be a column's name, so only unmistakable SQL is taken for an expression. */
static bool
is_expression(const char *spelling)
{
	static const char *const operators[] = {"||", "::", " + ", " * "};
	const char *parenthesis = strchr(spelling, '(');

	for (size_t i = 0; i < lengthof(operators); i++)
		if (strstr(spelling, operators[i]) != NULL)
			return true;
	return parenthesis != NULL && (parenthesis == spelling || parenthesis[-1] != ' ');
}

/* The name within double quotes, or NULL if "spelling" is not one quoted name. */
static char *
unquote(const char *spelling)
{
	StringInfoData name;

	if (spelling[0] != '"')
		return NULL;
	initStringInfo(&name);
	for (const char *c = spelling + 1; *c != '\0'; c++)
	{
		if (*c == '"' && *++c != '"')
			return *c == '\0' ? name.data : NULL;
		appendStringInfoChar(&name, *c);
	}
	return NULL;
}

char *
columns_parse_name(const char *spelling, const char *option)
{
	char *trimmed = text_trim(spelling);
	char *name = unquote(trimmed);

	if (name == NULL && is_expression(trimmed))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option %s takes column names, not the expression \"%s\"", option, trimmed),
				errhint("List the columns, as in 'a, b', or give the expression a name in the "
						"SELECT. If that is a column's name, put it in double quotes."));
	if (name == NULL)
		name = trimmed;
	if (name[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option %s has an empty column name", option),
				errhint("Name a column, or leave the option out."));
	return name;
}

List *
columns_parse_list(const char *spelling, const char *option)
{
	List *names = NIL;
	const char *start = spelling;
	bool quoted = false;
	int depth = 0;

	for (const char *c = spelling;; c++)
	{
		CHECK_FOR_INTERRUPTS();
		if (*c == '"')
			quoted = !quoted;
		else if (!quoted)
			depth += (*c == '(') - (*c == ')');

		if (*c == '\0' || (*c == ',' && !quoted && depth <= 0))
		{
			names = lappend(names, columns_parse_name(pnstrdup(start, c - start), option));
			start = c + 1;
		}
		if (*c == '\0')
			return names;
	}
}

int
columns_find_exact(TupleDesc columns, const char *name)
{
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && strcmp(NameStr(column->attname), name) == 0)
			return i;
	}
	return -1;
}

int
columns_find(TupleDesc columns, const char *name)
{
	int found = columns_find_exact(columns, name);

	if (found >= 0)
		return found;
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (column->attisdropped || !text_equal_ignoring_case(NameStr(column->attname), name))
			continue;
		if (found >= 0)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("column name \"%s\" is ambiguous", name),
					errdetail("It could mean %s or %s.", sql_column(NULL, columns, found),
							  sql_column(NULL, columns, i)),
					errhint("Write the name in its exact case."));
		found = i;
	}
	return found;
}

Form_pg_attribute
columns_get(TupleDesc columns, const char *name)
{
	return TupleDescAttr(columns, columns_find_exact(columns, name));
}

int
columns_resolve(TupleDesc columns, const char *name, const char *option)
{
	int index = columns_find(columns, name);
	List *present = NIL;

	for (int i = 0; index < 0 && i < columns->natts; i++)
		if (!TupleDescAttr(columns, i)->attisdropped)
			present = lappend_int(present, i);
	if (index < 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s column \"%s\" does not exist", option, name),
			errdetail("The columns are %s.", sql_columns(NULL, columns, present)),
			errhint("Add it to the SELECT list, or correct %s: it takes no expressions.", option));
	return index;
}

List *
columns_resolve_list(TupleDesc columns, const List *names, const char *option)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, names)
		indexes = list_append_unique_int(indexes, columns_resolve(columns, lfirst(cell), option));
	return indexes;
}
