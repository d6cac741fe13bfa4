/*
 * select.c
 *	  Parsing and analysing a model's SQL.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/list.h"
#include "model/columns.h"
#include "query/deparsable.h"
#include "query/dialect.h"
#include "query/lineage.h"
#include "query/select.h"

/* Makes an error point into the SQL that caused it, not into the caller's statement. */
static void
point_into_sql(void *sql)
{
	int position = geterrposition();
	const char *hint = dialect_hint(sql, geterrcode());

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(sql);
	}
	if (hint != NULL)
		errhint("%s", hint);
}

static void
reject_statement(const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the query must be exactly one read-only SELECT"), errdetail("%s", detail),
			errhint("Give only the SELECT that yields the model's rows."));
}

static bool
reject_writes(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, IntoClause))
		reject_statement("It has an INTO clause.");
	if (IsA(node, SelectStmt) && ((SelectStmt *) node)->lockingClause != NIL)
		reject_statement("It locks rows.");
	if (IsA(node, CommonTableExpr) && !IsA(((CommonTableExpr *) node)->ctequery, SelectStmt))
		reject_statement("It has a WITH query that changes data.");
	return raw_expression_tree_walker(node, reject_writes, unused);
}

static RawStmt *
parse_one_select(const char *sql)
{
	List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	RawStmt *statement;

	if (statements == NIL)
		reject_statement("It is empty.");
	if (list_length(statements) > 1)
		reject_statement(psprintf("It has %d statements.", list_length(statements)));
	statement = linitial_node(RawStmt, statements);
	if (!IsA(statement->stmt, SelectStmt))
		reject_statement("It is another kind of statement.");
	(void) reject_writes(statement->stmt, NULL);
	return statement;
}

static const char *
statement_text(const char *sql, const RawStmt *statement)
{
	sql += statement->stmt_location;
	return statement->stmt_len > 0 ? pnstrdup(sql, statement->stmt_len) : sql;
}

const char *
select_check_syntax(const char *sql)
{
	ErrorContextCallback callback = {error_context_stack, point_into_sql, unconstify(char *, sql)};

	error_context_stack = &callback;
	sql = statement_text(sql, parse_one_select(sql));
	error_context_stack = callback.previous;
	return sql;
}

static Select *
analyze(const char *sql, EphemeralNamedRelation spool, const InputFilter *filter,
		bool is_distributed)
{
	ErrorContextCallback callback = {error_context_stack, point_into_sql, unconstify(char *, sql)};
	Select *select = palloc0(sizeof(Select));
	List *unfiltered = NIL;
	RawStmt *statement;

	if (spool != NULL)
	{
		select->environment = create_queryEnv();
		register_ENR(select->environment, spool);
	}

	error_context_stack = &callback;
	statement = parse_one_select(sql);
	select->text = sql;
	select->sql = statement_text(sql, statement);
	if (is_distributed)
		deparsable_isolate_inputs(statement->stmt);
	if (filter != NULL)
		unfiltered = inputs_mark_unfiltered(filter, statement->stmt);
	select->analyzed = parse_analyze_fixedparams(statement, sql, NULL, 0, select->environment);
	error_context_stack = callback.previous;

	if (filter != NULL)
		inputs_filter(filter, select->analyzed, unfiltered);
	if (is_distributed)
		deparsable_hoist_filters(select->analyzed);

	/* Statistics extensions look the statement up in the text that is executed. */
	select->analyzed->stmt_location = 0;
	select->analyzed->stmt_len = 0;

	select->query = linitial_node(Query, QueryRewrite(copyObject(select->analyzed)));
	select->columns = ExecCleanTypeFromTL(select->query->targetList);

	if (InSecurityRestrictedOperation() && isQueryUsingTempRelation(select->query))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the query reads a temporary table of a session that is not its owner's"),
				errhint("Create the missing source as an ordinary table."));
	return select;
}

Select *
select_analyze(const char *sql, EphemeralNamedRelation spool)
{
	return analyze(sql, spool, NULL, false);
}

Select *
select_analyze_filtered(const char *sql, const InputFilter *filter, bool is_distributed)
{
	return analyze(sql, NULL, filter, is_distributed);
}

Select *
select_copy(const Select *select)
{
	Select *copy = palloc(sizeof(Select));

	*copy = *select;
	copy->query = copyObject(select->query);
	copy->is_edited = true;
	return copy;
}

static void
graft(Query *query, const Select *inner, const char *alias)
{
	foreach_ptr(RangeTblEntry, from, query->rtable)
		if (from->rtekind == RTE_SUBQUERY && strcmp(from->eref->aliasname, alias) == 0)
			from->subquery = copyObject(inner->query);
		else if (from->rtekind == RTE_SUBQUERY)
			graft(from->subquery, inner, alias);
}

Select *
select_analyze_around(const char *sql, const Select *inner, const char *alias,
					  EphemeralNamedRelation spool)
{
	Select *select = select_analyze(sql, spool);

	select->is_edited = inner->is_edited;
	if (inner->is_edited)
		graft(select->query, inner, alias);
	return select;
}

bool
select_is_distributed(const Select *select)
{
	return citus_is_installed() && citus_manages_any(lineage_tables(select));
}

void
select_check_columns(const Select *select)
{
	if (select->columns->natts == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the query has no columns"), errhint("Select at least one column."));

	for (int i = 0; i < select->columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(select->columns, i)->attname);

		if (columns_find_exact(select->columns, name) != i)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("the query has two columns named \"%s\"", name),
					errhint("Give one of them another name with AS."));
	}
}

/* Here and below, the line break ends any trailing comment. */
char *
select_as_subquery(const Select *select, const char *alias)
{
	return psprintf("(\n%s\n) AS %s", select->sql, alias);
}

char *
select_condition(const char *condition, const char *option)
{
	ErrorContextCallback callback = {error_context_stack, point_into_sql,
									 unconstify(char *, condition)};
	List *statements;

	/* Parsing it alone proves that it cannot close the parentheses put around it. */
	error_context_stack = &callback;
	statements = raw_parser(condition, RAW_PARSE_PLPGSQL_EXPR);
	error_context_stack = callback.previous;

	if (list_length(castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt)->targetList) !=
		1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for option %s: \"%s\"", option, condition),
				errhint("Give one SQL condition."));
	return psprintf("(%s%s)", condition, strstr(condition, "--") != NULL ? "\n" : "");
}

static bool
mentions_alias(Node *node, void *alias)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
	{
		Node *first = linitial(((ColumnRef *) node)->fields);

		return IsA(first, String) && strcmp(strVal(first), alias) == 0;
	}
	return raw_expression_tree_walker(node, mentions_alias, alias);
}

bool
select_condition_mentions(const char *condition, const char *alias)
{
	RawStmt *statement = linitial(raw_parser(condition, RAW_PARSE_PLPGSQL_EXPR));

	return mentions_alias(statement->stmt, unconstify(char *, alias));
}

static bool
may_read_table(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubLink))
		return true;
	if (IsA(node, FuncCall))
		for (FuncCandidateList function = FuncnameGetCandidates(((FuncCall *) node)->funcname, -1,
																NIL, false, false, false, true);
			 function != NULL; function = function->next)
			if (function->oid >= FirstNormalObjectId &&
				func_volatile(function->oid) != PROVOLATILE_IMMUTABLE)
				return true;
	return raw_expression_tree_walker(node, may_read_table, NULL);
}

bool
select_condition_may_read(const char *condition)
{
	return may_read_table(
		linitial_node(RawStmt, raw_parser(condition, RAW_PARSE_PLPGSQL_EXPR))->stmt, NULL);
}
