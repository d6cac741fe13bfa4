/*
 * lineage.c
 *	  Where a query's output columns come from.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/text.h"
#include "query/clock.h"
#include "query/definitions.h"
#include "query/lineage.h"
#include "query/scope.h"
#include "query/stream_shape.h"

typedef struct Visit
{
	const Query *query;
	AttrNumber column;
	bool is_copied;
	bool is_in_condition;
} Visit;

typedef struct Tracing
{
	Lineage lineage;
	List *visits; /* ends recursive CTEs, and keeps shared ones from being traced again and again */
	const QueryScope *scope;
	bool is_copied;
	bool follows_conditions;
	bool is_in_condition;
} Tracing;

static bool trace(Node *node, void *state);

static void
trace_in_scope(Tracing *tracing, const QueryScope *scope, void *expression)
{
	const QueryScope *previous = tracing->scope;

	tracing->scope = scope;
	(void) trace(expression, tracing);
	tracing->scope = previous;
}

static bool
is_first_visit(Tracing *tracing, const Query *query, AttrNumber column)
{
	Visit *visit;
	ListCell *cell;

	foreach(cell, tracing->visits)
	{
		visit = lfirst(cell);
		if (visit->query == query && visit->column == column &&
			visit->is_copied == tracing->is_copied &&
			visit->is_in_condition == tracing->is_in_condition)
			return false;
	}
	visit = palloc(sizeof(Visit));
	*visit = (Visit){query, column, tracing->is_copied, tracing->is_in_condition};
	tracing->visits = lappend(tracing->visits, visit);
	return true;
}

#define NO_OUTPUT (-1)

static void trace_output(Tracing *tracing, const QueryScope *outer, Query *query,
						 AttrNumber column);

/* What decides which rows there are, in this query and in those that it selects from. */
static void
trace_conditions(Tracing *tracing, const QueryScope *scope)
{
	Query *query = scope->query;
	Tracing before = *tracing;
	ListCell *cell;

	tracing->is_copied = false;
	tracing->is_in_condition = true;
	trace_in_scope(tracing, scope,
				   list_make3(query->jointree, query->havingQual,
							  get_sortgrouplist_exprs(
								  list_concat_copy(query->groupClause,
												   query->hasDistinctOn ? query->sortClause : NIL),
								  query->targetList)));
	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
			trace_output(tracing, scope, lfirst_node(RangeTblEntry, cell)->subquery, NO_OUTPUT);
	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_FUNCTION)
			trace_in_scope(tracing, scope, lfirst_node(RangeTblEntry, cell)->functions);
	foreach(cell, query->cteList)
		trace_output(tracing, scope, (Query *) lfirst_node(CommonTableExpr, cell)->ctequery,
					 NO_OUTPUT);
	tracing->is_copied = before.is_copied;
	tracing->is_in_condition = before.is_in_condition;
}

/* Column 0 stands for all of them, here and below. */
static void
trace_output(Tracing *tracing, const QueryScope *outer, Query *query, AttrNumber column)
{
	QueryScope scope = {query, outer};
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!is_first_visit(tracing, query, column))
		return;

	if (tracing->follows_conditions && column <= 0)
		trace_conditions(tracing, &scope);
	if (query->setOperations != NULL)
	{
		foreach(cell, query->rtable)
			if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
				trace_output(tracing, &scope, lfirst_node(RangeTblEntry, cell)->subquery, column);
		return;
	}
	foreach_ptr(TargetEntry, entry, query->targetList)
		if (!entry->resjunk && (column == 0 || entry->resno == column))
			trace_in_scope(tracing, &scope, entry->expr);
}

static void
trace_listed(Tracing *tracing, const QueryScope *scope, List *expressions, AttrNumber column)
{
	trace_in_scope(tracing, scope, column > 0 ? list_nth(expressions, column - 1) : expressions);
}

/* The call of incmodel.changes() that is this entry, or NULL. */
static const FuncExpr *
stream_call(const RangeTblEntry *from)
{
	const Node *call = from->rtekind == RTE_FUNCTION
						   ? linitial_node(RangeTblFunction, from->functions)->funcexpr
						   : NULL;

	return call != NULL && IsA(call, FuncExpr) &&
				   text_equal(get_func_name(((const FuncExpr *) call)->funcid), STREAM_FUNCTION) &&
				   get_func_namespace(((const FuncExpr *) call)->funcid) ==
					   get_namespace_oid("incmodel", false)
			   ? (const FuncExpr *) call
			   : NULL;
}

Oid
lineage_stream_source(const RangeTblEntry *from)
{
	const Node *source = stream_call(from) != NULL ? linitial(stream_call(from)->args) : NULL;

	return source != NULL && IsA(source, Const)
			   ? DatumGetObjectId(((const Const *) source)->constvalue)
			   : InvalidOid;
}

static void
trace_stream(Tracing *tracing, const RangeTblEntry *from, AttrNumber column)
{
	const Node *source = linitial(stream_call(from)->args);
	const List *names = linitial_node(RangeTblFunction, from->functions)->funccolnames;
	ListCell *cell;

	/* A first build would describe the same row as another change. */
	if (column == 0 || column > list_length(names) - STREAM_EXTRA_COLUMNS)
		tracing->lineage.volatility = Max(tracing->lineage.volatility, VOLATILITY_LIKELY);
	foreach(cell, IsA(source, Const) ? names : NIL)
	{
		StreamInput *input;

		if (column != 0 && column != foreach_current_index(cell) + 1)
			continue;
		input = palloc(sizeof(StreamInput));
		*input = (StreamInput){DatumGetObjectId(((const Const *) source)->constvalue),
							   strVal(lfirst(cell)), tracing->is_copied && column != 0,
							   tracing->is_in_condition};
		tracing->lineage.stream_inputs = lappend(tracing->lineage.stream_inputs, input);
	}
}

static void
trace_var(Tracing *tracing, const Var *var)
{
	const QueryScope *scope = scope_ascend(tracing->scope, var->varlevelsup);
	RangeTblEntry *from = rt_fetch(var->varno, scope->query->rtable);
	ListCell *cell;

	if (from->rtekind == RTE_RELATION)
	{
		LineageInput *input = palloc(sizeof(LineageInput));

		*input = (LineageInput){from->relid, var->varattno, tracing->is_copied};
		tracing->lineage.inputs = lappend(tracing->lineage.inputs, input);
	}
	else if (from->rtekind == RTE_SUBQUERY)
		trace_output(tracing, scope, from->subquery, var->varattno);
	else if (from->rtekind == RTE_CTE)
	{
		const QueryScope *defined_in;
		Query *cte = scope_find_cte(scope, from, &defined_in);

		trace_output(tracing, defined_in, cte, var->varattno);
	}
	else if (from->rtekind == RTE_JOIN)
		trace_listed(tracing, scope, from->joinaliasvars, var->varattno);
	else if (from->rtekind == RTE_VALUES)
	{
		foreach(cell, from->values_lists)
			trace_listed(tracing, scope, lfirst(cell), var->varattno);
	}
	else if (stream_call(from) != NULL)
		trace_stream(tracing, from, var->varattno);
	else if (from->rtekind == RTE_FUNCTION)
		trace_in_scope(tracing, scope, from->functions);
	else if (from->rtekind == RTE_TABLEFUNC)
		trace_in_scope(tracing, scope, from->tablefunc);
	else if (list_length(compat_group_expressions(from)) > 0)
		trace_listed(tracing, scope, compat_group_expressions(from), var->varattno);
}

static void
trace_window(Tracing *tracing, Index reference)
{
	const Query *query = tracing->scope->query;

	foreach_ptr(const WindowClause, window, query->windowClause)
		if (window->winref == reference)
			(void) trace((Node *) get_sortgrouplist_exprs(
							 list_concat_copy(window->partitionClause, window->orderClause),
							 query->targetList),
						 tracing);
}

/*
 * The server calls now() stable and so it calls date_trunc(), which is no use here.  What tells
 * them apart is that now() takes no argument: whatever it returns does not come from the row.
 */
static bool
note_volatility(Oid function, void *state)
{
	Lineage *lineage = state;
	char declared = func_volatile(function);
	bool has_arguments = get_func_nargs(function) > 0;

	if (declared == PROVOLATILE_VOLATILE || (declared == PROVOLATILE_STABLE && !has_arguments) ||
		function == F_AGE_TIMESTAMP || function == F_AGE_TIMESTAMPTZ)
	{
		Volatility of_users_function = has_arguments ? VOLATILITY_POSSIBLE : VOLATILITY_LIKELY;
		Volatility found = function < FirstNormalObjectId ? VOLATILITY_CERTAIN : of_users_function;

		lineage->volatility = Max(lineage->volatility, found);
		lineage->reads_clock |= function < FirstNormalObjectId &&
								(TypeCategory(get_func_rettype(function)) == TYPCATEGORY_DATETIME ||
								 get_func_rettype(function) == INTERVALOID);
	}
	if (function >= FirstNormalObjectId && declared != PROVOLATILE_IMMUTABLE)
	{
		FunctionReads reads = definitions_guess_reads(function);

		lineage->reads_clock |= reads.clock;
		if (reads.table)
			lineage->table_reader = function;
	}
	return false;
}

bool
lineage_is_min_or_max(const Aggref *call)
{
	const char *name = get_func_name(call->aggfnoid);

	return list_length(call->args) == 1 && (strcmp(name, "max") == 0 || strcmp(name, "min") == 0);
}

/* Is the node's value always one of its arguments' values? */
static bool
copies_a_value(Node *node)
{
	if (IsA(node, Aggref))
		return lineage_is_min_or_max((Aggref *) node);
	if (IsA(node, FuncExpr))
		return ((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CAST ||
			   ((FuncExpr *) node)->funcformat == COERCE_IMPLICIT_CAST;
	return IsA(node, Var) || IsA(node, List) || IsA(node, TargetEntry) || IsA(node, RelabelType) ||
		   IsA(node, CoerceToDomain) || IsA(node, CoalesceExpr) || IsA(node, MinMaxExpr);
}

/* max() and the others can pick a key's last change, which needs no earlier one. */
static bool
is_total(const Aggref *call)
{
	const char *name = get_func_name(call->aggfnoid);

	return text_equal(name, "sum") || text_equal(name, "count") || text_equal(name, "avg") ||
		   text_equal(name, "min");
}

static bool
reads_only_streams(Query *query)
{
	return lineage_tables(&(Select){.query = query}) == NIL;
}

static bool
trace(Node *node, void *state)
{
	Tracing *tracing = state;
	Lineage before = tracing->lineage;
	int stream_input_count = list_length(before.stream_inputs);
	bool was_copied = tracing->is_copied;

	if (node == NULL)
		return false;
	tracing->is_copied &= copies_a_value(node);

	if (IsA(node, Var))
		trace_var(tracing, (Var *) node);
	else if (IsA(node, Query))
	{
		QueryScope scope = {(Query *) node, tracing->scope};

		trace_output(tracing, tracing->scope, scope.query, 0);
		trace_in_scope(tracing, &scope, scope.query->jointree);
	}
	else if (IsA(node, SQLValueFunction))
	{
		tracing->lineage.volatility = VOLATILITY_CERTAIN;
		tracing->lineage.reads_clock |= TypeCategory(exprType(node)) == TYPCATEGORY_DATETIME;
	}
	else
	{
		tracing->lineage.reads_clock |= clock_is_cast_from_word(node);
		(void) check_functions_in_node(node, note_volatility, &tracing->lineage);
		(void) expression_tree_walker(node, trace, state);
	}

	tracing->lineage.combines_rows |= IsA(node, Aggref) || IsA(node, WindowFunc);
	if (IsA(node, Aggref) && is_total((Aggref *) node))
		tracing->lineage.totals_stream |=
			((Aggref *) node)->aggstar
				? reads_only_streams(tracing->scope->query)
				: list_length(tracing->lineage.stream_inputs) > stream_input_count;
	if (IsA(node, WindowFunc))
		trace_window(tracing, ((WindowFunc *) node)->winref);

	/* generate_series(..., current_date) grows with time, but its rows stay what they were. */
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcretset)
	{
		tracing->lineage.volatility = before.volatility;
		tracing->lineage.reads_clock = before.reads_clock;
	}
	tracing->is_copied = was_copied;
	return false;
}

Lineage
lineage_of_column(const Select *select, int index)
{
	Tracing tracing = {.is_copied = true};

	trace_output(&tracing, NULL, select->query, (AttrNumber) (index + 1));
	return tracing.lineage;
}

Lineage
lineage_of_conditions(const Select *select)
{
	Tracing tracing = {.follows_conditions = true};

	trace_output(&tracing, NULL, select->query, NO_OUTPUT);
	return tracing.lineage;
}

List *
lineage_stream_inputs(const Select *select)
{
	Tracing tracing = {.is_copied = true, .follows_conditions = true};

	trace_output(&tracing, NULL, select->query, 0);
	return tracing.lineage.stream_inputs;
}

typedef struct Sources
{
	List *tables;
	List *streams;
} Sources;

static bool
collect_sources(Node *node, Sources *sources)
{
	const RangeTblEntry *from = (const RangeTblEntry *) node;
	const FuncExpr *call;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_sources, sources, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, collect_sources, sources);

	call = stream_call(from);
	if (from->rtekind == RTE_RELATION && from->relkind != RELKIND_VIEW)
		sources->tables = list_append_unique_oid(sources->tables, from->relid);
	else if (call != NULL && IsA(linitial(call->args), Const))
		sources->streams = list_append_unique_oid(
			sources->streams, DatumGetObjectId(linitial_node(Const, call->args)->constvalue));
	return false;
}

static Sources
sources_of(Query *query)
{
	Sources sources = {NIL, NIL};

	(void) collect_sources((Node *) query, &sources);
	return sources;
}

List *
lineage_tables(const Select *select)
{
	return sources_of(select->query).tables;
}

List *
lineage_named_tables(const Select *select)
{
	return sources_of(select->analyzed).tables;
}

List *
lineage_streams(const Select *select)
{
	return sources_of(select->query).streams;
}
