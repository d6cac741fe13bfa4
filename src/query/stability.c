/*
 * stability.c
 *	  Whether a query's result can change while its tables do not.
 *
 * The server calls a function stable if it reads the clock, a table, or a setting.  Only the last
 * is harmless, since a model's settings are fixed; so those functions are listed here.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "query/clock.h"
#include "query/conditions.h"
#include "query/definitions.h"
#include "query/stability.h"
#include "query/text_search.h"

#define READS_THE_CLOCK "the query reads the clock or the session"

static const char *const readers_of_settings[] = {
	"anytextcat",
	"array_to_json",
	"array_to_string",
	"concat",
	"concat_ws",
	"convert",
	"convert_from",
	"convert_to",
	"date",
	"date_add",
	"date_part",
	"date_subtract",
	"date_trunc",
	"extract",
	"format",
	"generate_series",
	"json_agg",
	"json_build_array",
	"json_build_object",
	"json_object_agg",
	"json_populate_record",
	"json_populate_recordset",
	"json_to_record",
	"json_to_recordset",
	"jsonb_agg",
	"jsonb_build_array",
	"jsonb_build_object",
	"jsonb_object_agg",
	"jsonb_populate_record",
	"jsonb_populate_recordset",
	"jsonb_to_record",
	"jsonb_to_recordset",
	"length",
	"make_timestamptz",
	"money",
	"numeric",
	"overlaps",
	"quote_literal",
	"quote_nullable",
	"row_to_json",
	"textanycat",
	"time",
	"timestamp",
	"timestamptz",
	"to_char",
	"to_date",
	"to_json",
	"to_jsonb",
	"to_number",
	"to_timestamp",
};

typedef struct Check
{
	Stability result;
	ClockWatch clock;
	List *stamps; /* TargetEntry */
	Node *node;	  /* the one whose functions are being looked at */
} Check;

static bool
is_catalog_reference(Oid type)
{
	return type < FirstNormalObjectId && getBaseType(type) != OIDOID &&
		   get_typlen(type) == sizeof(Oid) && strncmp(format_type_be(type), "reg", 3) == 0;
}

/* Built-in operators and conversions through text read nothing but settings, or a name's OID. */
static bool
reads_only_settings(Oid function, const Node *call)
{
	const char *name = get_func_name(function);

	if (function >= FirstNormalObjectId)
		return false;
	if (IsA(call, CoerceViaIO))
		return !is_catalog_reference(exprType(call)) &&
			   !is_catalog_reference(exprType((Node *) ((const CoerceViaIO *) call)->arg));
	if (!IsA(call, FuncExpr) && !IsA(call, Aggref) && !IsA(call, WindowFunc))
		return true;
	for (size_t i = 0; i < lengthof(readers_of_settings); i++)
		if (strcmp(name, readers_of_settings[i]) == 0)
			return true;
	return false;
}

static bool
is_users_cast(const FuncExpr *call)
{
	if (call->funcformat != COERCE_EXPLICIT_CAST && call->funcformat != COERCE_IMPLICIT_CAST)
		return false;
	return GetSysCacheOid2(CASTSOURCETARGET, Anum_pg_cast_oid,
						   ObjectIdGetDatum(getBaseType(exprType(linitial(call->args)))),
						   ObjectIdGetDatum(call->funcresulttype)) >= FirstNormalObjectId;
}

/* The query's text does not name its function, and it can be made anew from any other. */
static bool
is_users_operator_or_cast(const Node *node)
{
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
		return ((const OpExpr *) node)->opno >= FirstNormalObjectId;
	if (IsA(node, ScalarArrayOpExpr))
		return ((const ScalarArrayOpExpr *) node)->opno >= FirstNormalObjectId;
	return IsA(node, FuncExpr) && is_users_cast((const FuncExpr *) node);
}

static bool check_function(Oid function, void *state);

/* CREATE AGGREGATE calls it immutable, whatever it is made of. */
static bool
check_aggregate(Oid aggregate, Check *check)
{
	if (clock_starts_aggregate(aggregate))
	{
		check->result.obstacle = READS_THE_CLOCK;
		return true;
	}
	foreach_oid(oid, definitions_aggregate_parts(aggregate))
		if (check_function(oid, check))
			return true;
	return false;
}

static bool
check_function(Oid function, void *state)
{
	Check *check = state;
	char volatility = func_volatile(function);

	if (is_users_operator_or_cast(check->node))
		check->result.user_functions = lappend_oid(check->result.user_functions, function);
	else if (function >= FirstNormalObjectId)
		check->result.user_functions =
			list_append_unique_oid(check->result.user_functions, function);
	if (function >= FirstNormalObjectId && get_func_prokind(function) == PROKIND_AGGREGATE)
		return check_aggregate(function, check);
	if (volatility == PROVOLATILE_IMMUTABLE ||
		(volatility == PROVOLATILE_STABLE && reads_only_settings(function, check->node)))
		return false;
	check->result.obstacle =
		psprintf("the query calls %s(), which is not immutable", get_func_name(function));
	return true;
}

static const char *
obstacle_in_node(Node *node, ClockWatch *clock)
{
	if (IsA(node, SQLValueFunction) || clock_may_be_spelled(clock, node))
		return READS_THE_CLOCK;
	if (IsA(node, Var) && ((Var *) node)->varattno < 0)
		return "the query reads a system column";
	if (IsA(node, RangeTblEntry) && ((RangeTblEntry *) node)->tablesample != NULL)
		return "the query takes a sample";
	if (IsA(node, RangeTblEntry) && ((RangeTblEntry *) node)->securityQuals != NIL)
		return "row security applies to the query";
	return NULL;
}

/* Those that the node brings into the query.  A source's own are watched by its capture. */
static List *
types_named_by(Node *node)
{
	switch (nodeTag(node))
	{
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_CoerceToDomain:
		case T_CoerceViaIO:
		case T_Const:
		case T_ConvertRowtypeExpr:
		case T_FuncExpr:
		case T_RelabelType:
		case T_RowExpr:
			return list_make1_oid(exprType(node));
		case T_RangeTblFunction:
			return ((RangeTblFunction *) node)->funccoltypes;
		case T_TableFunc:
			return ((TableFunc *) node)->coltypes;
		default:
			return compat_is_json_query(node) ? list_make1_oid(exprType(node)) : NIL;
	}
}

static void
note_types(Node *node, Stability *result)
{
	foreach_oid(oid, types_named_by(node))
		if (oid >= FirstNormalObjectId)
			result->user_types = list_append_unique_oid(result->user_types, oid);
}

static bool
find_obstacle(Node *node, Check *check)
{
	if (node == NULL || list_member_ptr(check->stamps, node))
		return false;
	check->node = node;
	note_types(node, &check->result);
	if (text_search_is_named_by(node))
		check->result.search_names = list_append_unique(check->result.search_names, node);
	check->result.obstacle = obstacle_in_node(node, &check->clock);
	if (check->result.obstacle != NULL || check_functions_in_node(node, check_function, check))
		return true;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_obstacle, check, QTW_EXAMINE_RTES_BEFORE);
	return !IsA(node, RangeTblEntry) && expression_tree_walker(node, find_obstacle, check);
}

bool
stability_of_expression(Node *expression)
{
	return !find_obstacle(expression, &(Check){0});
}

/* A date says what the row is as of, rather than when it was loaded. */
static bool
is_the_clock(Node *expression)
{
	const FuncExpr *call = (const FuncExpr *) expression;

	if (exprType(expression) != TIMESTAMPTZOID && exprType(expression) != TIMESTAMPOID)
		return false;
	if (!IsA(expression, FuncExpr))
		return IsA(expression, SQLValueFunction);
	if (call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST)
		return is_the_clock(linitial(call->args));
	return call->funcid == F_NOW || call->funcid == F_CLOCK_TIMESTAMP ||
		   call->funcid == F_STATEMENT_TIMESTAMP || call->funcid == F_TRANSACTION_TIMESTAMP;
}

/* The subquery whose column this is, if the query has no other source and no other use for it. */
static Query *
passed_on_from(Query *query, const Var *var)
{
	RangeTblEntry *from = rt_fetch(var->varno, query->rtable);
	int uses = 0;
	ListCell *cell;

	if (var->varlevelsup != 0 || var->varattno <= 0 || from->rtekind != RTE_SUBQUERY ||
		query->setOperations != NULL || list_length(query->jointree->fromlist) != 1 ||
		!IsA(linitial(query->jointree->fromlist), RangeTblRef))
		return NULL;
	foreach(cell,
			pull_vars_of_level(
				(Node *) list_make3(query->targetList, query->jointree, query->havingQual), 0))
		uses += ((Var *) lfirst(cell))->varattno == var->varattno ||
				((Var *) lfirst(cell))->varattno == 0;
	return uses == 1 ? from->subquery : NULL;
}

static TargetEntry *
find_stamp(Query *query, TargetEntry *entry, bool is_listed)
{
	Query *source;

	if (entry->ressortgroupref != 0)
		return NULL;
	if (!IsA(entry->expr, Var))
		return is_listed || is_the_clock((Node *) entry->expr) ? entry : NULL;
	source = passed_on_from(query, (Var *) entry->expr);
	return source != NULL
			   ? find_stamp(source,
							get_tle_by_resno(source->targetList, ((Var *) entry->expr)->varattno),
							is_listed)
			   : NULL;
}

TargetEntry *
stability_find_output(Query *query, int column)
{
	return find_stamp(query, get_tle_by_resno(query->targetList, (AttrNumber) (column + 1)), true);
}

void
stability_disguise(TargetEntry *entry)
{
	const Node *value = (Node *) entry->expr;
	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *never = makeNode(CaseWhen);
	never->expr = conditions_is_null((Expr *) makeFuncExpr(F_NOW, TIMESTAMPTZOID, NIL, InvalidOid,
														   InvalidOid, COERCE_EXPLICIT_CALL));
	never->result = copyObject(entry->expr);
	choice->casetype = exprType(value);
	choice->casecollid = exprCollation(value);
	choice->args = list_make1(never);
	choice->defresult = entry->expr;
	entry->expr = (Expr *) choice;
}

Stability
stability_of_query(Query *query, const List *stamps)
{
	Check check = {0};
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		TargetEntry *stamp =
			find_stamp(query, lfirst(cell), list_member_int(stamps, foreach_current_index(cell)));

		if (stamp != NULL && !expression_returns_set((Node *) stamp->expr))
			check.stamps = lappend(check.stamps, stamp);
	}
	(void) find_obstacle((Node *) query, &check);
	check.result.parses_times = check.clock.parses_times;
	return check.result;
}
