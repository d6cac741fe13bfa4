/*
 * key_expression.c
 *	  A unique_key that strings columns together, as dbt allows.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parser.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/key_expression.h"
#include "model/option_values.h"

typedef struct Expansion
{
	const char *text;
	List *columns; /* String */
	bool is_expression;
	bool is_understood;
} Expansion;

static bool
is_constant(const Node *node)
{
	return IsA(IsA(node, TypeCast) ? ((const TypeCast *) node)->arg : node, A_Const);
}

static bool
is_one_of(const List *qualified_name, const List *names)
{
	return text_list_contains(names, strVal(llast(qualified_name)));
}

/*
 * Returns true at a part that could make two different rows equal, as lower() or a cast to date
 * does.
 */
static bool
loses_something(Node *node, Expansion *expansion)
{
	if (node == NULL || IsA(node, A_Const))
		return false;
	if (IsA(node, ColumnRef) && IsA(llast(((ColumnRef *) node)->fields), String))
	{
		expansion->columns =
			list_append_unique(expansion->columns, llast(((ColumnRef *) node)->fields));
		return false;
	}
	expansion->is_expression |= !IsA(node, List) && !IsA(node, ResTarget);
	if (IsA(node, TypeCast))
		return ((TypeCast *) node)->typeName->typmods != NIL ||
			   !is_one_of(((TypeCast *) node)->typeName->names, list_make2("text", "varchar")) ||
			   loses_something(((TypeCast *) node)->arg, expansion);
	/* Two rows with one first argument are one key, whatever a second column has. */
	if (IsA(node, CoalesceExpr))
		return list_length(((CoalesceExpr *) node)->args) != 2 ||
			   !is_constant(lsecond(((CoalesceExpr *) node)->args)) ||
			   loses_something(linitial(((CoalesceExpr *) node)->args), expansion);
	if (IsA(node, List) || IsA(node, ResTarget) || IsA(node, RowExpr) ||
		(IsA(node, A_Expr) && is_one_of(((A_Expr *) node)->name, list_make1("||"))) ||
		(IsA(node, FuncCall) &&
		 is_one_of(((FuncCall *) node)->funcname, list_make3("concat", "concat_ws", "md5"))))
		return raw_expression_tree_walker(node, loses_something, expansion);
	return true;
}

static void
parse(void *state)
{
	Expansion *expansion = state;
	const RawStmt *statement = linitial(raw_parser(expansion->text, RAW_PARSE_PLPGSQL_EXPR));

	expansion->is_understood =
		!loses_something((Node *) ((SelectStmt *) statement->stmt)->targetList, expansion);
}

TemplateValue *
key_expression_expand(TemplateValue *key)
{
	List *parts = NIL;
	bool has_expanded = false;

	foreach_ptr(TemplateValue, part, option_one_or_several(key))
	{
		Expansion expansion = {part->string};

		if (part->kind == TEMPLATE_STRING && strpbrk(part->string, "(|:") != NULL)
			(void) attempt_to_learn(parse, &expansion);
		if (!expansion.is_understood || !expansion.is_expression || expansion.columns == NIL)
		{
			parts = lappend(parts, part);
			continue;
		}
		foreach_ptr(String, column, expansion.columns)
			parts = lappend(parts, template_string(sql_always_quoted(strVal(column))));
		has_expanded = true;
	}
	return has_expanded ? template_list(parts) : key;
}
