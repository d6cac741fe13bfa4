/*
 * surrogates.c
 *	  Recognising a surrogate key, such as md5(coalesce(a::text, '') || '-' || ...).
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "base/list.h"
#include "query/surrogates.h"

/* What has been read of the text so far, from the left. */
typedef struct Spelling
{
	List *missing; /* the parts that have not come yet */
	SameValue is_same;
	int values;
	bool ends_in_value; /* so that another would run into it, as 1 and 23 do like 12 and 3 */
	bool is_ambiguous;
	bool may_be_null;
} Spelling;

/* What a NULL in one place makes of the text */
typedef enum NullEffect
{
	NULL_SPREADS, /* all of it is NULL */
	NULL_IS_EMPTY,
	NULL_IS_SPELLED,
} NullEffect;

static bool
is_separator(const Node *node)
{
	const Const *constant = (const Const *) node;

	if (!IsA(node, Const) || constant->constisnull)
		return false;
	return constant->consttype == UNKNOWNOID
			   ? DatumGetCString(constant->constvalue)[0] != '\0'
			   : constant->constlen == -1 &&
					 VARSIZE_ANY_EXHDR(DatumGetPointer(constant->constvalue)) > 0;
}

/* The value that the node turns into text or hashes, with nothing cut off; or NULL. */
static Node *
converted_value(Node *node)
{
	const FuncExpr *call = IsA(node, FuncExpr) ? (FuncExpr *) node : NULL;

	if (TypeCategory(exprType(node)) != TYPCATEGORY_STRING && exprType(node) != UUIDOID)
		return NULL;
	if (IsA(node, RelabelType))
		return (Node *) ((RelabelType *) node)->arg;
	if (IsA(node, CoerceViaIO))
		return (Node *) ((CoerceViaIO *) node)->arg;
	return call != NULL && (call->funcid == F_MD5_TEXT || call->funcid == F_TEXT_BOOL)
			   ? linitial(call->args)
			   : NULL;
}

static bool
take_part(Spelling *spelling, Node *node)
{
	foreach_ptr(Expr, part, spelling->missing)
		if (spelling->is_same((Expr *) node, part))
		{
			spelling->missing = list_delete_ptr(spelling->missing, part);
			return true;
		}
	return false;
}

static void spell(Spelling *spelling, Node *node, NullEffect null);

/* Returns false if the node is a value of its own. */
static bool
spell_arguments(Spelling *spelling, Node *node, NullEffect null)
{
	const OpExpr *operation = IsA(node, OpExpr) ? (OpExpr *) node : NULL;
	const FuncExpr *call =
		IsA(node, FuncExpr) && !((FuncExpr *) node)->funcvariadic ? (FuncExpr *) node : NULL;
	const List *choices = IsA(node, CoalesceExpr) ? ((CoalesceExpr *) node)->args : NIL;

	if (converted_value(node) != NULL)
		spell(spelling, converted_value(node), null);
	else if (list_length(choices) == 2 && IsA(lsecond(choices), Const) &&
			 TypeCategory(exprType(node)) == TYPCATEGORY_STRING)
		spell(spelling, linitial(choices),
			  is_separator(lsecond(choices)) ? NULL_IS_SPELLED : NULL_IS_EMPTY);
	else if (operation != NULL &&
			 (operation->opfuncid == F_TEXTCAT || operation->opfuncid == F_TEXTANYCAT ||
			  operation->opfuncid == F_ANYTEXTCAT))
		foreach_ptr(Node, argument, operation->args)
			spell(spelling, argument, NULL_SPREADS);
	else if (call != NULL && call->funcid == F_CONCAT)
		foreach_ptr(Node, argument, call->args)
			spell(spelling, argument, NULL_IS_EMPTY);
	else
		return false;
	return true;
}

static void
spell(Spelling *spelling, Node *node, NullEffect null)
{
	check_stack_depth();
	if (IsA(node, Const))
		spelling->ends_in_value &= !is_separator(node);
	else if (take_part(spelling, node) || !spell_arguments(spelling, node, null))
	{
		spelling->values++;
		spelling->is_ambiguous |=
			spelling->ends_in_value ||
			(null == NULL_IS_EMPTY && TypeCategory(exprType(node)) == TYPCATEGORY_STRING);
		spelling->ends_in_value = true;
		spelling->may_be_null |= null == NULL_SPREADS;
	}
}

bool
surrogates_is_made_of(Expr *expression, const List *parts, SameValue is_same)
{
	Spelling spelling = {list_copy(parts), is_same};

	spell(&spelling, (Node *) expression, NULL_SPREADS);
	return spelling.missing == NIL && !spelling.is_ambiguous &&
		   (spelling.values == 1 || !spelling.may_be_null);
}
