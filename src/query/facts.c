/*
 * facts.c
 *	  What one changed row of a table says about the rows of a query that it can affect.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "query/conditions.h"
#include "query/facts.h"
#include "query/slice_keys.h"
#include "query/stability.h"

Fact *
facts_make(Expr *expression, SliceKey key)
{
	Fact *fact = palloc(sizeof(Fact));

	*fact = (Fact){expression, key};
	return fact;
}

static bool
widens_integer(const Expr *expression)
{
	Oid function = IsA(expression, FuncExpr) ? ((const FuncExpr *) expression)->funcid : InvalidOid;

	return function == F_INT4_INT2 || function == F_INT8_INT2 || function == F_INT8_INT4;
}

/* Without the casts that keep a key what it is: varchar to text, but not text to citext. */
static Expr *
uncast(Expr *expression)
{
	if (widens_integer(expression))
		return uncast(linitial(((FuncExpr *) expression)->args));
	if (IsA(expression, RelabelType) && OidIsValid(keys_type_of(expression)) &&
		keys_type_of(expression) == keys_type_of(((RelabelType *) expression)->arg))
		return uncast(((RelabelType *) expression)->arg);
	return expression;
}

static const List *
coalesced_pair(const Expr *expression)
{
	const CoalesceExpr *call = (const CoalesceExpr *) expression;

	return IsA(expression, CoalesceExpr) && list_length(call->args) == 2 ? call->args : NIL;
}

/* A FULL JOIN's USING casts the arguments of its COALESCE. */
static bool
is_same(Expr *left, Expr *right)
{
	check_stack_depth();
	left = uncast(left);
	right = uncast(right);
	if (coalesced_pair(left) != NIL && coalesced_pair(right) != NIL)
		return is_same(linitial(coalesced_pair(left)), linitial(coalesced_pair(right))) &&
			   is_same(lsecond(coalesced_pair(left)), lsecond(coalesced_pair(right)));
	return equal(left, right);
}

static const Fact *
find_fact(const List *facts, Expr *expression)
{
	foreach_ptr(Fact, fact, facts)
		if (is_same(fact->expression, expression))
			return fact;
	return NULL;
}

/* NULL if it is an integer that may not fit. */
static Node *
key_in_place_of(Node *node, const Expr *key)
{
	Oid from = getBaseType(exprType((const Node *) key));
	Oid to = getBaseType(exprType(node));
	Node *copy = copyObject((Node *) key);

	if (from == to || keys_type_of(key) != INT8OID)
		return copy;
	return coerce_to_target_type(NULL, copy, exprType(copy), to, -1, COERCION_IMPLICIT,
								 COERCE_IMPLICIT_CAST, -1);
}

typedef struct Composition
{
	const List *facts;
	SliceKey key;
	bool is_unknown;
} Composition;

static Node *
compose(Node *node, Composition *composition)
{
	const Fact *fact = node != NULL ? find_fact(composition->facts, (Expr *) node) : NULL;

	/* A function may tell apart values that are only equal. */
	Node *key =
		fact != NULL && fact->key.is_exact ? key_in_place_of(node, fact->key.expression) : NULL;

	if (key != NULL)
	{
		composition->key.is_joined |= fact->key.is_joined;
		composition->key.is_grouped |= fact->key.is_grouped;
		composition->key.is_joined_from_afar |= fact->key.is_joined_from_afar;
		return key;
	}
	if (node != NULL && (IsA(node, Var) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
						 IsA(node, GroupingFunc) || IsA(node, SubLink) || IsA(node, Param)))
	{
		composition->is_unknown = true;
		return node;
	}
	return expression_tree_mutator(node, compose, composition);
}

bool
facts_determine(const List *facts, Expr *expression, SliceKey *key)
{
	Composition composition = {facts, {.is_exact = true}};
	const Fact *fact = find_fact(facts, expression);

	if (fact != NULL)
	{
		*key = fact->key;
		return true;
	}
	composition.key.expression = (Expr *) compose((Node *) expression, &composition);
	*key = composition.key;
	return !composition.is_unknown && !expression_returns_set((Node *) key->expression) &&
		   stability_of_expression((Node *) key->expression);
}

static bool
is_key_equality(const Node *condition)
{
	const OpExpr *comparison = (const OpExpr *) condition;
	Oid type;

	if (!IsA(condition, OpExpr) || list_length(comparison->args) != 2)
		return false;
	type = keys_type_of(linitial(comparison->args));
	return type == keys_type_of(lsecond(comparison->args)) &&
		   keys_are_compared_by(type, comparison->opno) &&
		   type == keys_type(type, comparison->inputcollid);
}

static bool
is_made_of(Expr *expression, Bitmapset *entries)
{
	List *vars = pull_vars_of_level((Node *) expression, 0);

	foreach_ptr(Var, var, vars)
		if (entries != NULL && !bms_is_member(var->varno, entries))
			return false;
	return vars != NIL && stability_of_expression((Node *) expression);
}

/* NULL unless the facts determine one side, and not yet the other. */
static Fact *
carry_across(const List *facts, Expr *from, Expr *to, Bitmapset *onto)
{
	SliceKey key;

	/* An equality with a constant would only say what the filter says. */
	if (!is_made_of(to, onto) || facts_determine(facts, to, &key) ||
		!facts_determine(facts, from, &key) || !contain_var_clause((Node *) key.expression))
		return NULL;
	key.is_exact &= keys_are_exact(keys_type_of(to));
	key.is_joined_from_afar |= key.is_grouped;
	key.is_joined = true;
	return facts_make(to, key);
}

List *
facts_across(const List *facts, const List *conditions, Bitmapset *onto)
{
	List *known = list_copy(facts);
	ListCell *cell;

	for (int before = 0; before < list_length(known);)
	{
		before = list_length(known);
		foreach(cell, conditions)
			for (int side = 0; side < 2 && is_key_equality(lfirst(cell)); side++)
			{
				const List *sides = lfirst_node(OpExpr, cell)->args;
				Fact *fact =
					carry_across(known, list_nth(sides, side), list_nth(sides, 1 - side), onto);

				if (fact != NULL)
					known = lappend(known, fact);
			}
	}
	return onto != NULL ? list_copy_tail(known, list_length(facts)) : known;
}

List *
facts_about_outer_columns(const List *facts, const List *conditions)
{
	List *found = NIL;

	foreach_ptr(const OpExpr, condition, conditions)
		for (int side = 0; side < 2 && is_key_equality((const Node *) condition); side++)
		{
			Expr *outer = uncast(list_nth(condition->args, side));
			SliceKey key;

			if (!IsA(outer, Var) || ((Var *) outer)->varlevelsup == 0 ||
				!facts_determine(facts, list_nth(condition->args, 1 - side), &key) ||
				!contain_var_clause((Node *) key.expression))
				continue;
			key.is_exact &= keys_are_exact(keys_type_of(outer));
			key.is_joined = true;
			found = lappend(found, facts_make(outer, key));
		}
	return found;
}

List *
facts_about(const List *facts, Bitmapset *entries)
{
	List *found = NIL;

	foreach_ptr(Fact, fact, facts)
		if (bms_is_subset(conditions_entries_in((Node *) fact->expression), entries))
			found = lappend(found, fact);
	return found;
}

/* Is it NULL wherever a join has put NULLs in the place of these entries? */
static bool
is_nulled_with(Expr *expression, Bitmapset *entries)
{
	const List *pair = coalesced_pair(uncast(expression));
	const Var *var = (const Var *) uncast(expression);

	if (pair != NIL)
		return is_nulled_with(linitial(pair), entries) && is_nulled_with(lsecond(pair), entries);
	return IsA(var, Var) && var->varlevelsup == 0 && bms_is_member(var->varno, entries);
}

static Expr *
make_coalesce(Expr *first, Expr *second)
{
	CoalesceExpr *call = makeNode(CoalesceExpr);

	call->coalescetype = exprType((Node *) first);
	call->args = list_make2(first, second);
	return (Expr *) call;
}

List *
facts_across_full_join(const List *facts, const List *conditions, Bitmapset *own, Bitmapset *other)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, conditions)
		for (int side = 0; side < 2 && is_key_equality(lfirst(cell)); side++)
		{
			Expr *from = list_nth(lfirst_node(OpExpr, cell)->args, side);
			Expr *to = list_nth(lfirst_node(OpExpr, cell)->args, 1 - side);
			SliceKey key;

			if (!is_nulled_with(from, own) || !is_nulled_with(to, other) ||
				!facts_determine(facts, from, &key))
				continue;
			key.is_exact &= keys_are_exact(keys_type_of(to));
			key.is_joined_from_afar = true;
			kept = lappend(kept, facts_make(make_coalesce(from, to), key));
			kept = lappend(kept, facts_make(make_coalesce(to, from), key));
		}
	return kept;
}

List *
facts_within_groups(const List *facts, const List *clauses, const List *expressions)
{
	List *kept = NIL;
	ListCell *clause;
	ListCell *expression;

	forboth(clause, clauses, expression, expressions)
	{
		Oid type = keys_type_of(lfirst(expression));
		SliceKey key;

		if (!keys_are_compared_by(type, lfirst_node(SortGroupClause, clause)->eqop) ||
			!facts_determine(facts, lfirst(expression), &key))
			continue;
		key.is_exact &= keys_are_exact(type);
		key.is_grouped = true;
		kept = lappend(kept, facts_make(lfirst(expression), key));
	}
	return kept;
}
