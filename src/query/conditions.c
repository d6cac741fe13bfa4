/*
 * conditions.c
 *	  The conditions of a query, one by one.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_node.h"
#include "parser/parse_oper.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "query/conditions.h"

Node *
conditions_unaliased(Query *query, void *expression)
{
	return compat_flatten_aliases(query, expression);
}

List *
conditions_split(Node *qualification)
{
	List *pending = qualification != NULL ? list_make1(qualification) : NIL;
	List *conditions = NIL;

	for (int i = 0; i < list_length(pending); i++)
		if (is_andclause(list_nth(pending, i)))
			pending = list_concat(pending, list_nth_node(BoolExpr, pending, i)->args);
		else
			conditions = lappend(conditions, list_nth(pending, i));
	return conditions;
}

List *
conditions_of(Query *query, Node *qualification)
{
	return conditions_split(conditions_unaliased(query, qualification));
}

Bitmapset *
conditions_entries_under(const Node *item)
{
	if (IsA(item, RangeTblRef))
		return bms_make_singleton(((const RangeTblRef *) item)->rtindex);
	return bms_join(conditions_entries_under(((const JoinExpr *) item)->larg),
					conditions_entries_under(((const JoinExpr *) item)->rarg));
}

Bitmapset *
conditions_entries_in(Node *expression)
{
	Bitmapset *entries = NULL;

	foreach_ptr(const Var, var, pull_vars_of_level(expression, 0))
		entries = bms_add_member(entries, var->varno);
	return entries;
}

bool
conditions_as_inequality(Node *condition, Inequality *inequality)
{
	const OpExpr *call = (const OpExpr *) condition;
	const char *name;

	if (!IsA(condition, OpExpr) || list_length(call->args) != 2 ||
		call->opno >= FirstNormalObjectId)
		return false;
	name = get_opname(call->opno);
	if ((name[0] != '<' && name[0] != '>') || (name[1] != '\0' && strcmp(name + 1, "=") != 0))
		return false;
	*inequality = (Inequality){list_nth(call->args, name[0] == '<'),
							   list_nth(call->args, name[0] == '>'), name[1] == '\0'};
	return true;
}

static bool
has_lowest_value(Node *node, void *unused)
{
	const Const *constant = (const Const *) node;

	if (node == NULL || !IsA(node, Const))
		return expression_tree_walker(node, has_lowest_value, unused);
	return !constant->constisnull &&
		   pg_strcasecmp(sql_value_text(constant->consttype, constant->constvalue), "-infinity") ==
			   0;
}

bool
conditions_is_vacuous(Node *condition)
{
	const OpExpr *call = (const OpExpr *) condition;
	Inequality inequality;

	if (IsA(condition, Const))
		return !((const Const *) condition)->constisnull &&
			   DatumGetBool(((const Const *) condition)->constvalue);
	if (conditions_as_inequality(condition, &inequality))
		return !contain_var_clause(inequality.low) && !checkExprHasSubLink(inequality.low) &&
			   has_lowest_value(inequality.low, NULL);
	return IsA(condition, OpExpr) && call->opfuncid == F_INT4EQ &&
		   IsA(linitial(call->args), Const) && equal(linitial(call->args), lsecond(call->args));
}

Expr *
conditions_compare(Node *left, const char *operator_name, Node *right)
{
	ParseState *state = make_parsestate(NULL);
	Expr *comparison =
		make_op(state, list_make2(makeString("pg_catalog"), makeString(pstrdup(operator_name))),
				left, right, NULL, -1);

	assign_expr_collations(state, (Node *) comparison);
	return comparison;
}

typedef struct Editing
{
	ConditionEditor editor;
	void *state;
} Editing;

static Node *
edit_qualification(const Editing *editing, Query *query, Node *qualification)
{
	List *kept = NIL;

	foreach_ptr(Node, condition, conditions_split(qualification))
	{
		Node *edited = editing->editor(query, condition, editing->state);

		if (edited != NULL)
			kept = lappend(kept, edited);
	}
	return kept != NIL ? (Node *) make_ands_explicit(kept) : NULL;
}

static bool
edit_queries(Node *node, Editing *editing)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, edit_queries, editing);
	query->jointree->quals = edit_qualification(editing, query, query->jointree->quals);

	/* Without its HAVING, a query might no longer count as grouped. */
	if (query->hasAggs || query->groupClause != NIL)
		query->havingQual = edit_qualification(editing, query, query->havingQual);
	return query_tree_walker(query, edit_queries, editing, 0);
}

void
conditions_edit(Query *query, ConditionEditor editor, void *state)
{
	(void) edit_queries((Node *) query, &(Editing){editor, state});
}

Expr *
conditions_is_null(Expr *value)
{
	NullTest *test = makeNode(NullTest);

	test->arg = value;
	test->nulltesttype = IS_NULL;
	test->location = -1;
	return (Expr *) test;
}
