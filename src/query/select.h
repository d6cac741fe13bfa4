/*
 * select.h
 *	  Parsing and analysing a model's SQL.
 */
#ifndef INCMODEL_QUERY_SELECT_H
#define INCMODEL_QUERY_SELECT_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"
#include "utils/queryenvironment.h"

#include "query/inputs.h"

typedef struct Select
{
	const char *sql;  /* without any closing semicolon, so that it can be a subquery */
	const char *text; /* the whole of it, into which the trees' locations point */
	Query *analyzed;
	Query *query; /* rewritten: views are expanded, and every input is locked */
	TupleDesc columns;
	QueryEnvironment *environment;
	struct PlannedStmt *plan; /* if execute_cost() has made it */
	bool is_edited;			  /* "query" is no longer what the SQL says */
} Select;

/*
 * Raises unless "sql" is exactly one read-only SELECT.  Looks at no table, and returns the SELECT
 * without any closing semicolon.
 */
extern const char *select_check_syntax(const char *sql);

/* The same check, then analysis.  "spool" is a relation that the SQL may name, or NULL. */
extern Select *select_analyze(const char *sql, EphemeralNamedRelation spool);

/* "is_distributed" says that it reads a table that Citus manages. */
extern Select *select_analyze_filtered(const char *sql, const InputFilter *filter,
									   bool is_distributed);

/* A copy whose "query" may be edited. */
extern Select *select_copy(const Select *select);

/* Analyses SQL that has select_as_subquery(inner, alias) in it, and keeps any edits of that. */
extern Select *select_analyze_around(const char *sql, const Select *inner, const char *alias,
									 EphemeralNamedRelation spool);

/* Does it read a table that Citus manages? */
extern bool select_is_distributed(const Select *select);

/* Raises unless the output can be a table's columns. */
extern void select_check_columns(const Select *select);

/* The SELECT as an item of a FROM list. */
extern char *select_as_subquery(const Select *select, const char *alias);

/* Checks an option's SQL condition, and returns it in parentheses. */
extern char *select_condition(const char *condition, const char *option);

/*
 * Could a checked condition read a table, by a subquery or by a user's function that is not
 * immutable?
 */
extern bool select_condition_may_read(const char *condition);

/* Does a checked condition have a column qualified by "alias"? */
extern bool select_condition_mentions(const char *condition, const char *alias);

#endif
