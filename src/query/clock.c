/*
 * clock.c
 *	  Whether a query reads the clock by parsing a word such as 'today'.
 *
 * 'today'::text::date is how one keeps that word from being read only once.  But times that are
 * stored as text are too common for every such cast to count.  So one counts if its text comes from
 * no column; and whatever may parse a time counts if the query has one of those words anywhere.
 * clock_guard.c sees to the words that are in the rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/types.h"
#include "query/clock.h"

static const char *const clock_words[] = {"now", "today", "tomorrow", "yesterday"};

static bool
may_hold_a_time(Oid type)
{
	foreach_oid(part, types_within(type))
		if (TypeCategory(part) == TYPCATEGORY_DATETIME || part == RECORDOID ||
			IsPolymorphicType(part))
			return true;
	return false;
}

static bool
is_cast_to_time(Node *node)
{
	return IsA(node, CoerceViaIO) && may_hold_a_time(exprType(node));
}

/* A length or a domain wraps an element's cast in further nodes. */
static bool
has_cast_to_time(Node *node, void *unused)
{
	return node != NULL &&
		   (is_cast_to_time(node) || expression_tree_walker(node, has_cast_to_time, unused));
}

/* The JSON argument of a function such as jsonb_to_record(), or NULL. */
static Node **
json_made_into_rows(FuncExpr *call)
{
	ListCell *cell;

	foreach(cell, type_is_rowtype(call->funcresulttype) ? call->args : NIL)
		if ((exprType(lfirst(cell)) == JSONOID || exprType(lfirst(cell)) == JSONBOID) &&
			func_volatile(call->funcid) != PROVOLATILE_IMMUTABLE)
			return (Node **) &lfirst(cell);
	return NULL;
}

Node **
clock_parsed_input(Node *node)
{
	if (is_cast_to_time(node))
		return (Node **) &((CoerceViaIO *) node)->arg;
	if (compat_is_json_query(node) && may_hold_a_time(exprType(node)))
		return compat_json_query_input(node);
	if (IsA(node, TableFunc) && exprType(((TableFunc *) node)->docexpr) == XMLOID)
		return &((TableFunc *) node)->docexpr;
	return IsA(node, FuncExpr) ? json_made_into_rows((FuncExpr *) node) : NULL;
}

static bool
reads_a_column(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, reads_a_column, unused, 0);
	return IsA(node, Var) || expression_tree_walker(node, reads_a_column, unused);
}

bool
clock_has_word(const char *text)
{
	for (const char *at = text; *at != '\0';)
	{
		size_t length = 0;

		while (isalpha((unsigned char) at[length]) || at[length] == '_')
			length++;
		for (size_t i = 0; i < lengthof(clock_words); i++)
			if (length == strlen(clock_words[i]) && pg_strncasecmp(at, clock_words[i], length) == 0)
				return true;
		at += Max(length, 1);
	}
	return false;
}

static bool
casts_columnless_text_to_time(Node *node)
{
	/* An element's cast is judged with its array. */
	bool is_cast = IsA(node, ArrayCoerceExpr)
					   ? has_cast_to_time((Node *) ((ArrayCoerceExpr *) node)->elemexpr, NULL)
					   : is_cast_to_time(node) && !IsA(((CoerceViaIO *) node)->arg, CaseTestExpr);

	return is_cast && !reads_a_column(node, NULL);
}

static bool
is_clock_state(HeapTuple aggregate, AttrNumber field, Oid type)
{
	bool isnull;
	Datum state = SysCacheGetAttr(AGGFNOID, aggregate, field, &isnull);

	return !isnull && clock_has_word(TextDatumGetCString(state)) && may_hold_a_time(type);
}

bool
clock_starts_aggregate(Oid aggregate)
{
	HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(aggregate));
	Form_pg_aggregate form;

	if (!HeapTupleIsValid(tuple))
		return false;
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	return is_clock_state(tuple, Anum_pg_aggregate_agginitval, form->aggtranstype) ||
		   is_clock_state(tuple, Anum_pg_aggregate_aggminitval, form->aggmtranstype);
}

bool
clock_may_be_spelled(ClockWatch *watch, Node *node)
{
	if (IsA(node, Const) && !((Const *) node)->constisnull)
		watch->constants = lappend(watch->constants, node);
	watch->parses_times |= clock_parsed_input(node) != NULL;
	while (watch->parses_times && watch->constants != NIL)
	{
		const Const *constant = llast(watch->constants);

		if (clock_has_word(sql_value_text(constant->consttype, constant->constvalue)))
			return true;
		watch->constants = list_delete_last(watch->constants);
	}
	return casts_columnless_text_to_time(node);
}

bool
clock_is_cast_from_word(Node *node)
{
	const Const *text = is_cast_to_time(node) ? (Const *) ((CoerceViaIO *) node)->arg : NULL;

	return text != NULL && IsA(text, Const) && !text->constisnull &&
		   clock_has_word(sql_value_text(text->consttype, text->constvalue));
}
