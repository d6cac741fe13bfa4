/*
 * spelling.c
 *	  What one node of an expression does, as text that names no OID.
 *
 * The server's deparser will not do: its output changes between versions, and with a source's
 * types.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "query/clock.h"
#include "query/spelling.h"

static Node *
operand_and_form(Node *node, CoercionForm *form)
{
	switch (node != NULL ? nodeTag(node) : T_Invalid)
	{
		case T_FuncExpr:
			*form = ((FuncExpr *) node)->funcformat;
			return *form == COERCE_EXPLICIT_CAST || *form == COERCE_IMPLICIT_CAST
					   ? linitial(((FuncExpr *) node)->args)
					   : NULL;
		case T_RelabelType:
			*form = ((RelabelType *) node)->relabelformat;
			return (Node *) ((RelabelType *) node)->arg;
		case T_CoerceViaIO:
			*form = ((CoerceViaIO *) node)->coerceformat;
			return (Node *) ((CoerceViaIO *) node)->arg;
		case T_ArrayCoerceExpr:
			*form = ((ArrayCoerceExpr *) node)->coerceformat;
			return (Node *) ((ArrayCoerceExpr *) node)->arg;
		case T_CoerceToDomain:
			*form = ((CoerceToDomain *) node)->coercionformat;
			return (Node *) ((CoerceToDomain *) node)->arg;
		default:
			return NULL;
	}
}

Node *
spelling_cast_operand(Node *node)
{
	CoercionForm form;

	return operand_and_form(node, &form);
}

Node *
spelling_without_implicit_casts(Node *node)
{
	CoercionForm form;
	Node *operand;

	while ((operand = operand_and_form(node, &form)) != NULL && form == COERCE_IMPLICIT_CAST)
		node = operand;
	return node;
}

static const char *
operator_names(const List *operators)
{
	List *names = NIL;

	foreach_oid(operator_id, operators)
		names = lappend(names, get_opname(operator_id));
	return text_join(names, " ");
}

/*
 * The numbers of node types change between versions, so the name is taken from the node's text.
 * These few hold others, and are left out because versions differ in where they put them.
 */
static const char *
spelling_of_unlisted(const Node *node)
{
	const char *text;

	if (IsA(node, List) || IsA(node, TargetEntry) || IsA(node, CaseExpr) || IsA(node, CaseWhen))
		return "";
	text = nodeToString(node);
	return pnstrdup(text, strcspn(text, " "));
}

static const char *
spelling_of_call(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_FuncExpr:
			return get_func_name(((const FuncExpr *) node)->funcid);
		case T_WindowFunc:
			return get_func_name(((const WindowFunc *) node)->winfnoid);
		case T_Aggref:
			return psprintf("%s %d", get_func_name(((const Aggref *) node)->aggfnoid),
							((const Aggref *) node)->aggdistinct != NIL);
		case T_OpExpr:
			return get_opname(((const OpExpr *) node)->opno);
		case T_ScalarArrayOpExpr:
			return psprintf("%s %d", get_opname(((const ScalarArrayOpExpr *) node)->opno),
							((const ScalarArrayOpExpr *) node)->useOr);
		case T_RowCompareExpr:
			return operator_names(((const RowCompareExpr *) node)->opnos);
		default:
			return spelling_of_unlisted(node);
	}
}

const char *
spelling_of_node(const Node *node)
{
	if (spelling_cast_operand(unconstify(Node *, node)) != NULL)
		return format_type_with_typemod(exprType(node), exprTypmod(node));
	switch (nodeTag(node))
	{
		case T_BoolExpr:
			return psprintf("bool %d", ((const BoolExpr *) node)->boolop);
		case T_NullTest:
			return psprintf("null %d", ((const NullTest *) node)->nulltesttype);
		case T_BooleanTest:
			return psprintf("is %d", ((const BooleanTest *) node)->booltesttype);
		case T_MinMaxExpr:
			return psprintf("extreme %d", ((const MinMaxExpr *) node)->op);
		case T_SubLink:
			return psprintf("subquery %d", ((const SubLink *) node)->subLinkType);
		case T_SQLValueFunction:
			return psprintf("value %d", ((const SQLValueFunction *) node)->op);
		case T_FieldSelect:
			return psprintf("field %d", ((const FieldSelect *) node)->fieldnum);
		case T_CollateExpr:
			return get_collation_name(((const CollateExpr *) node)->collOid);
		case T_NamedArgExpr:
			return ((const NamedArgExpr *) node)->name;
		case T_DistinctExpr:
			return "distinct";
		case T_NullIfExpr:
			return "nullif";
		case T_CoalesceExpr:
			return "coalesce";
		case T_ArrayExpr:
			return "array";
		default:
			return spelling_of_call(node);
	}
}

typedef struct FunctionBody
{
	Oid function;
	const char *text;
} FunctionBody;

static void
print_body(void *state)
{
	FunctionBody *body = state;

	body->text = TextDatumGetCString(
		DirectFunctionCall1(pg_get_function_sqlbody, ObjectIdGetDatum(body->function)));
}

/* The caches hear of a DROP only a moment after it has committed, so this asks the catalog. */
static bool
function_exists(Oid function)
{
	Relation catalog = table_open(ProcedureRelationId, AccessShareLock);
	bool exists = get_catalog_object_by_oid(catalog, Anum_pg_proc_oid, function) != NULL;

	table_close(catalog, AccessShareLock);
	return exists;
}

/* The function is not locked, and one that is dropped meanwhile cannot be printed. */
static const char *
spell_body(Oid function)
{
	FunctionBody body = {function, ""};
	ErrorData *error = attempt_to_learn(print_body, &body);

	if (error != NULL && function_exists(function))
		ReThrowError(error);
	return body.text;
}

/* What is written in C keeps its meaning when its extension is updated. */
const char *
spelling_of_function(Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	bool isnull;

	if (!HeapTupleIsValid(tuple) || OidIsValid(getExtensionOfObject(ProcedureRelationId, function)))
		return "";
	if (!heap_attisnull(tuple, Anum_pg_proc_prosqlbody, NULL))
		return spell_body(function);
	return TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull));
}

/* As it stands in the statement, without any quotes. */
static const char *
token_at(const char *sql, int location)
{
	const char *start = sql + location;

	if (*start == '\'')
		return pnstrdup(start + 1, strcspn(start + 1, "'"));
	start += strspn(start, "- ");
	return pnstrdup(start, strspn(start, "0123456789."));
}

static bool
varies(const Const *constant, const char *sql, const Variation *varying)
{
	const char *token =
		varying != NULL && constant->location >= 0 ? token_at(sql, constant->location) : "";

	return token[0] != '\0' && !text_has_word(varying->written, token) &&
		   (varying->answers == NULL || text_has_word(varying->answers, token));
}

const char *
spelling_of_constant(const Const *constant, const char *sql, const Variation *varying)
{
	if (constant->constisnull)
		return "null";
	if (varies(constant, sql, varying))
		return "?";

	/* The parser has made a time of a word such as 'today', and will make another tomorrow. */
	if (TypeCategory(constant->consttype) == TYPCATEGORY_DATETIME && constant->location >= 0 &&
		clock_has_word(token_at(sql, constant->location)))
		return token_at(sql, constant->location);
	return quote_literal_cstr(sql_value_text(constant->consttype, constant->constvalue));
}

bool
spelling_lists_unwritten(const ScalarArrayOpExpr *call, const char *sql, const Variation *varying)
{
	const Node *list = spelling_without_implicit_casts(lsecond(call->args));

	foreach_ptr(Node, element, IsA(list, ArrayExpr) ? ((const ArrayExpr *) list)->elements : NIL)
		if (IsA(element, Const) && varies((Const *) element, sql, varying))
			return true;
	return false;
}
