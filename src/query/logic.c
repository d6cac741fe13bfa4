/*
 * logic.c
 *	  Hashes of how a query computes each column, and of how it chooses its rows.
 *
 * A column of a subquery, a WITH query or a view has the hash of what computes it, so moving an
 * expression from one to another changes nothing, and neither does a column that nothing reads.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "query/conditions.h"
#include "query/definitions.h"
#include "query/logic.h"
#include "query/scope.h"
#include "query/spelling.h"

#define ROWS (-1)

typedef struct PartKey
{
	const Query *query;
	int32 column; /* or ROWS; 0 for the whole row */
	int32 drops_cast;
} PartKey;

typedef struct Part
{
	PartKey key;
	uint64 hash;
} Part;

typedef struct Hasher
{
	const char *sql;
	const Variation *varying;
	LogicInputs *inputs;
	HTAB *parts;
	List *views; /* their OIDs, and next their queries */
	List *view_queries;
	bool is_in_view;
	List *outside; /* the names of what it has met there */
	List *outside_logic;
	const QueryScope *scope;
	StringInfo out;
} Hasher;

static uint64 hash_part(Hasher *hasher, const QueryScope *outer, Query *query, int column,
						bool drops_cast);
static bool describe(Node *node, Hasher *hasher);

uint64
logic_hash_text(const char *text)
{
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), 0);
}

static char *
as_text(uint64 hash)
{
	return psprintf("#" UINT64_FORMAT, hash);
}

static uint64
from_outside(Hasher *hasher, const char *name, uint64 hash)
{
	if (hasher->is_in_view || text_list_contains(hasher->outside, name))
		return hash;
	hasher->outside = lappend(hasher->outside, pstrdup(name));
	hasher->outside_logic = lappend(hasher->outside_logic, psprintf(UINT64_FORMAT " " UINT64_FORMAT,
																	logic_hash_text(name), hash));
	return hash;
}

static const char *
table_name(Hasher *hasher, Oid table)
{
	LogicInputs *inputs = hasher->inputs;

	foreach_oid(known, inputs->tables)
		if (known == table)
			return list_nth(inputs->table_names, foreach_current_index(known));
	inputs->tables = lappend_oid(inputs->tables, table);
	/* Each session has another schema for its temporary tables. */
	inputs->table_names =
		lappend(inputs->table_names, get_rel_name(table) == NULL ? ""
									 : isAnyTempNamespace(get_rel_namespace(table))
										 ? get_rel_name(table)
										 : sql_relation_name(table));
	return llast(inputs->table_names);
}

/* Columns */

static Query *
view_query(Hasher *hasher, Oid view)
{
	Relation relation;

	foreach_oid(known, hasher->views)
		if (known == view)
			return list_nth(hasher->view_queries, foreach_current_index(known));
	relation = relation_open(view, AccessShareLock);
	hasher->views = lappend_oid(hasher->views, view);
	hasher->view_queries =
		lappend(hasher->view_queries, copyObject(linitial(relation->rd_rules->rules[0]->actions)));
	relation_close(relation, NoLock);
	return llast(hasher->view_queries);
}

static const char *
all_column_names(const RangeTblEntry *from)
{
	List *names = NIL;

	foreach_ptr(String, name, from->eref->colnames)
		if (strVal(name)[0] != '\0')
			names = lappend(names, strVal(name));
	return psprintf("(%s)", text_join(names, ", "));
}

static uint64
hash_of_relation(Hasher *hasher, const RangeTblEntry *from, int column, bool drops_cast)
{
	const char *name = column == ROWS ? LOGIC_ROWS
					   : column == 0  ? all_column_names(from)
									  : get_attname(from->relid, (AttrNumber) column, false);
	bool has_query = from->relkind == RELKIND_VIEW || from->relkind == RELKIND_MATVIEW;
	const char *label;

	if (from->relid == hasher->inputs->own_target)
		return logic_hash_text(psprintf("this %s", name));
	label = psprintf("%s %s",
					 has_query ? sql_relation_name(from->relid) : table_name(hasher, from->relid),
					 name);
	if (has_query)
	{
		Hasher before = *hasher;
		uint64 hash;

		hasher->varying = NULL;
		hasher->is_in_view = true;
		hash = hash_part(hasher, NULL, view_query(hasher, from->relid), column, drops_cast);
		hasher->varying = before.varying;
		hasher->is_in_view = before.is_in_view;
		return from_outside(hasher, label, hash);
	}
	foreach_ptr(const LogicInput, input, hasher->inputs->models)
		foreach_ptr(const char, known, input->relation == from->relid ? input->names : NIL)
			if (strcmp(known, name) == 0)
				return from_outside(hasher, label, input->hashes[foreach_current_index(known)]);
	return from_outside(hasher, label, logic_hash_text(label));
}

static uint64
hash_of_node(Hasher *hasher, const QueryScope *scope, void *node)
{
	Hasher before = *hasher;
	StringInfoData out;
	uint64 hash;

	initStringInfo(&out);
	hasher->out = &out;
	hasher->scope = scope;
	(void) describe(node, hasher);
	hasher->out = before.out;
	hasher->scope = before.scope;
	hash = logic_hash_text(out.data);
	pfree(out.data);
	return hash;
}

/* Of a column of a FROM item, or of its ROWS. */
static uint64
hash_of_entry(Hasher *hasher, const QueryScope *scope, const RangeTblEntry *from, int column,
			  bool drops_cast)
{
	const QueryScope *defined_in;
	List *lists = NIL;

	if (from->rtekind == RTE_RELATION)
		return hash_of_relation(hasher, from, column, drops_cast);
	if (from->rtekind == RTE_SUBQUERY)
		return hash_part(hasher, scope, from->subquery, column, drops_cast);
	if (from->rtekind == RTE_CTE && !from->self_reference)
	{
		Query *query = scope_find_cte(scope, from, &defined_in);

		return hash_part(hasher, defined_in, query, column, drops_cast);
	}
	if (from->rtekind == RTE_VALUES && column == ROWS)
		return list_length(from->values_lists);
	foreach_ptr(List, row, from->values_lists)
		lists = lappend(lists, column > 0 ? list_nth(row, column - 1) : row);

	/* A stream's columns change their places with its source's, and are known by their names. */
	return hash_combine64(
		hash_of_node(hasher, scope, list_make3(from->functions, from->tablefunc, lists)),
		column > 0 && from->rtekind == RTE_FUNCTION &&
				linitial_node(RangeTblFunction, from->functions)->funccolnames != NIL
			? logic_hash_text(strVal(list_nth(from->eref->colnames, column - 1)))
		: from->rtekind == RTE_VALUES ? 0
									  : (uint64) column);
}

static uint64 hash_of_value(Hasher *hasher, const QueryScope *scope, Node *node, bool drops_cast);

static uint64
hash_of_var(Hasher *hasher, const QueryScope *scope, const Var *var, bool drops_cast)
{
	const RangeTblEntry *from;
	List *values;
	uint64 hash;
	int position = 0;

	scope = scope_ascend(scope, var->varlevelsup);
	from = rt_fetch(var->varno, scope->query->rtable);
	values = from->rtekind == RTE_JOIN ? from->joinaliasvars : compat_group_expressions(from);
	if (values != NIL)
		return hash_of_value(
			hasher, scope,
			var->varattno > 0 ? list_nth(values, var->varattno - 1) : (Node *) values, drops_cast);

	/* A system column is told from ROWS, and two FROM items of the same table from each other. */
	hash = var->varattno < 0 ? (uint64) var->varattno
							 : hash_of_entry(hasher, scope, from, var->varattno, drops_cast);
	for (int i = 1; i < var->varno; i++)
		position += rt_fetch(i, scope->query->rtable)->inFromCl &&
					rt_fetch(i, scope->query->rtable)->rtekind != RTE_JOIN;
	return position > 0 ? hash_combine64(hash, position) : hash;
}

static uint64
hash_of_value(Hasher *hasher, const QueryScope *scope, Node *node, bool drops_cast)
{
	Node *operand;

	check_stack_depth();
	node = spelling_without_implicit_casts(node);
	if (drops_cast && (operand = spelling_cast_operand(node)) != NULL)
		return hash_of_value(hasher, scope, operand, false);
	if (node != NULL && IsA(node, Var))
		return hash_of_var(hasher, scope, (Var *) node, drops_cast);
	return hash_of_node(hasher, scope, node);
}

/* Expressions */

static void
describe_clauses(Hasher *hasher, const char *label, const List *clauses, List *targets)
{
	appendStringInfo(hasher->out, " %s", label);
	foreach_ptr(SortGroupClause, clause, clauses)
	{
		appendStringInfo(hasher->out, " %s%d",
						 OidIsValid(clause->sortop) ? get_opname(clause->sortop) : "",
						 clause->nulls_first);
		(void) describe(get_sortgroupclause_expr(clause, targets), hasher);
	}
}

static void
describe_window(Hasher *hasher, Index reference)
{
	const Query *query = hasher->scope->query;

	foreach_ptr(const WindowClause, window, query->windowClause)
	{
		if (window->winref != reference)
			continue;
		describe_clauses(hasher, "partition", window->partitionClause, query->targetList);
		describe_clauses(hasher, "order", window->orderClause, query->targetList);
		appendStringInfo(hasher->out, " frame %d",
						 window->frameOptions & ~(FRAMEOPTION_NONDEFAULT | FRAMEOPTION_BETWEEN));
		(void) describe((Node *) list_make2(window->startOffset, window->endOffset), hasher);
	}
}

static uint64
hash_of_function(Oid function)
{
	uint64 sum = 0;

	foreach_oid(callee, definitions_callees(function))
		if (spelling_of_function(callee)[0] != '\0')
			sum += logic_hash_text(spelling_of_function(callee));
	return sum;
}

/* A user's function counts with its body, and one that depends on settings with the time zone. */
static bool
describe_function(Oid function, void *state)
{
	Hasher *hasher = state;

	if (function >= FirstNormalObjectId)
		appendStringInfoString(hasher->out, as_text(from_outside(hasher, get_func_name(function),
																 hash_of_function(function))));
	else if (func_volatile(function) == PROVOLATILE_STABLE && get_func_nargs(function) > 0)
		appendStringInfoString(
			hasher->out,
			as_text(from_outside(hasher, "TimeZone",
								 logic_hash_text(GetConfigOption("TimeZone", false, false)))));
	return false;
}

static bool
describe(Node *node, Hasher *hasher)
{
	node = spelling_without_implicit_casts(node);
	if (node == NULL)
		appendStringInfoChar(hasher->out, '_');
	else if (IsA(node, Var))
		appendStringInfoString(hasher->out,
							   as_text(hash_of_var(hasher, hasher->scope, (Var *) node, false)));
	else if (IsA(node, Query))
		appendStringInfo(hasher->out, "%s%s",
						 as_text(hash_part(hasher, hasher->scope, (Query *) node, ROWS, false)),
						 as_text(hash_part(hasher, hasher->scope, (Query *) node, 0, false)));
	else if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXISTS_SUBLINK)
		appendStringInfo(hasher->out, "exists%s",
						 as_text(hash_part(hasher, hasher->scope,
										   (Query *) ((SubLink *) node)->subselect, ROWS, false)));
	else if (IsA(node, Const) && exprType(node) == REGCLASSOID && !((Const *) node)->constisnull)
	{
		const char *name = table_name(hasher, DatumGetObjectId(((Const *) node)->constvalue));

		appendStringInfoString(hasher->out,
							   as_text(from_outside(hasher, name, logic_hash_text(name))));
	}
	else if (IsA(node, Const))
		appendStringInfoString(hasher->out,
							   spelling_of_constant((Const *) node, hasher->sql, hasher->varying));
	else if (!IsA(node, ScalarArrayOpExpr) ||
			 !spelling_lists_unwritten((ScalarArrayOpExpr *) node, hasher->sql, hasher->varying))
	{
		appendStringInfo(hasher->out, "(%s ", spelling_of_node(node));
		if (IsA(node, FuncExpr) || IsA(node, Aggref))
			(void) check_functions_in_node(node, describe_function, hasher);
		if (IsA(node, WindowFunc))
			describe_window(hasher, ((WindowFunc *) node)->winref);
		if (IsA(node, Aggref))
			describe_clauses(hasher, "order", ((Aggref *) node)->aggorder, ((Aggref *) node)->args);
		(void) expression_tree_walker(node, describe, hasher);
		appendStringInfoChar(hasher->out, ')');
	}
	return false;
}

/* Rows */

/* The sum does not depend on their order.  0 stands for none, and a constant true is none. */
static uint64
hash_of_conditions(Hasher *hasher, const QueryScope *scope, Node *qualification)
{
	uint64 sum = 0;

	foreach_ptr(Node, condition, conditions_split(qualification))
		if (!conditions_is_vacuous(condition))
			sum += hash_of_node(hasher, scope, condition);
	return sum;
}

static uint64
with(uint64 hash, const char *label, uint64 part)
{
	return part != 0 ? hash_combine64(hash, hash_combine64(logic_hash_text(label), part)) : hash;
}

static uint64
hash_of_item(Hasher *hasher, const QueryScope *scope, const Node *item)
{
	const JoinExpr *join = (const JoinExpr *) item;
	const SetOperationStmt *operation = (const SetOperationStmt *) item;
	const RangeTblEntry *from;

	check_stack_depth();
	if (IsA(item, JoinExpr))
		return with(with(hash_of_item(hasher, scope, join->larg),
						 psprintf("join %d", join->jointype),
						 hash_of_item(hasher, scope, join->rarg)),
					"on", hash_of_conditions(hasher, scope, join->quals));
	if (IsA(item, SetOperationStmt))
		return with(with(hash_of_item(hasher, scope, operation->larg),
						 psprintf("set %d %d", operation->op, operation->all),
						 hash_of_item(hasher, scope, operation->rarg)),
					"of",
					operation->op == SETOP_UNION && operation->all
						? 0
						: hash_part(hasher, scope->outer, scope->query, 0, false));
	from = rt_fetch(((const RangeTblRef *) item)->rtindex, scope->query->rtable);
	return with(hash_of_entry(hasher, scope, from, ROWS, false), "sample",
				from->tablesample != NULL ? hash_of_node(hasher, scope, from->tablesample) : 0);
}

static uint64
hash_of_clauses(Hasher *hasher, const QueryScope *scope, const List *clauses, bool is_ordered)
{
	uint64 hash = 0;

	foreach_ptr(SortGroupClause, clause, clauses)
	{
		uint64 part = hash_of_value(
			hasher, scope, get_sortgroupclause_expr(clause, scope->query->targetList), false);

		hash = is_ordered
				   ? with(hash, psprintf("%s%d", get_opname(clause->sortop), clause->nulls_first),
						  part)
				   : hash + part;
	}
	return hash;
}

static uint64
hash_of_grouping_set(Hasher *hasher, const QueryScope *scope, const GroupingSet *set)
{
	uint64 hash = logic_hash_text(psprintf("sets %d", set->kind));
	ListCell *cell;

	foreach(cell, set->content)
		hash = with(hash, "member",
					set->kind != GROUPING_SET_SIMPLE
						? hash_of_grouping_set(hasher, scope, lfirst(cell))
						: hash_of_value(hasher, scope,
										(Node *) get_sortgroupref_tle(lfirst_int(cell),
																	  scope->query->targetList)
											->expr,
										false));
	return hash;
}

static uint64
hash_of_rows(Hasher *hasher, const QueryScope *scope)
{
	const Query *query = scope->query;
	bool is_limited = query->limitCount != NULL || query->limitOffset != NULL;
	uint64 hash =
		query->setOperations != NULL ? hash_of_item(hasher, scope, query->setOperations) : 0;

	foreach_ptr(const Node, item, query->jointree->fromlist)
		hash = hash == 0 ? hash_of_item(hasher, scope, item)
						 : with(hash, "cross", hash_of_item(hasher, scope, item));
	hash = with(hash, "where", hash_of_conditions(hasher, scope, query->jointree->quals));
	hash =
		with(hash, "group",
			 query->groupClause != NIL ? hash_of_clauses(hasher, scope, query->groupClause, false)
									   : query->hasAggs);
	foreach_ptr(const GroupingSet, set, query->groupingSets)
		hash = with(hash, "sets", hash_of_grouping_set(hasher, scope, set));
	hash = with(hash, "having", hash_of_conditions(hasher, scope, query->havingQual));
	foreach_ptr(const TargetEntry, entry, query->hasTargetSRFs ? query->targetList : NIL)
		hash = with(hash, "set",
					expression_returns_set((Node *) entry->expr)
						? hash_of_value(hasher, scope, (Node *) entry->expr, true)
						: 0);
	hash = with(hash, "distinct", hash_of_clauses(hasher, scope, query->distinctClause, false));
	hash = with(hash, "order",
				is_limited || query->hasDistinctOn
					? hash_of_clauses(hasher, scope, query->sortClause, true)
					: 0);
	return with(hash, "limit",
				is_limited
					? hash_of_node(hasher, scope, list_make2(query->limitCount, query->limitOffset))
					: 0);
}

static uint64
hash_of_output(Hasher *hasher, const QueryScope *scope, int column, bool drops_cast)
{
	const Query *query = scope->query;
	uint64 hash = 0;

	if (query->setOperations != NULL)
	{
		foreach_ptr(const RangeTblEntry, branch, query->rtable)
			if (branch->rtekind == RTE_SUBQUERY)
				hash = with(hash, "branch",
							hash_part(hasher, scope, branch->subquery, column, drops_cast));
		return hash;
	}
	if (column > 0)
		return hash_of_value(
			hasher, scope, (Node *) get_tle_by_resno(query->targetList, (AttrNumber) column)->expr,
			drops_cast);
	foreach_ptr(const TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			hash = with(hash, "column", hash_of_value(hasher, scope, (Node *) entry->expr, false));
	return hash;
}

/* Each part is worked out once, however often it is read. */
static uint64
hash_part(Hasher *hasher, const QueryScope *outer, Query *query, int column, bool drops_cast)
{
	PartKey key = {query, column, drops_cast};
	QueryScope scope = {query, outer};
	bool is_known;
	Part *part = hash_search(hasher->parts, &key, HASH_ENTER, &is_known);

	CHECK_FOR_INTERRUPTS();
	if (!is_known)
	{
		part->hash = 0;
		part->hash = column == ROWS ? hash_of_rows(hasher, &scope)
									: hash_of_output(hasher, &scope, column, drops_cast);
	}
	return part->hash;
}

static HTAB *
create_parts(void)
{
	HASHCTL table = {
		.keysize = sizeof(PartKey), .entrysize = sizeof(Part), .hcxt = CurrentMemoryContext};

	return hash_create("incmodel logic", 32, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

Logic
logic_of_select(const Select *select, LogicInputs *inputs, const Variation *varying)
{
	Hasher hasher = {select->text, varying, inputs, create_parts()};
	Logic logic = {hash_part(&hasher, NULL, select->analyzed, ROWS, false),
				   palloc(sizeof(uint64) * select->columns->natts)};

	for (int i = 0; i < select->columns->natts; i++)
		logic.columns[i] = hash_part(&hasher, NULL, select->analyzed, i + 1, true);
	logic.outside = hasher.outside_logic;
	hash_destroy(hasher.parts);
	return logic;
}

uint64
logic_of_rows(Query *query, const char *sql)
{
	return hash_part(&(Hasher){.sql = sql, .inputs = &(LogicInputs){NIL}, .parts = create_parts()},
					 NULL, query, ROWS, false);
}
