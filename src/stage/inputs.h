/*
 * inputs.h
 *	  The tables and stages that a stage's query reads.
 *
 * A plan is made before any stage has a table, so its queries name a stage as a tuplestore.
 */
#ifndef INCMODEL_STAGE_INPUTS_H
#define INCMODEL_STAGE_INPUTS_H

#include "utils/queryenvironment.h"

#include "stage/stage.h"

/* What the SQL of inputs_parse() calls its one input. */
#define STAGE_INPUT "incmodel_input"

/* A FROM item for a stage. */
extern RangeTblEntry *inputs_entry_for(const Stage *stage);

/* SELECT * from a stage. */
extern Query *inputs_all_of(const Stage *stage);

/* The rows of several stages, with the first columns, which they have in common. */
extern Query *inputs_union_of(const List *stages, int width);

/* The stage that a FROM item or an occurrence is, or NULL. */
extern Stage *inputs_stage_of_entry(const StagePlan *plan, const RangeTblEntry *from);
extern Stage *inputs_stage_of(const StagePlan *plan, const Occurrence *occurrence);

/* For a message. */
extern char *inputs_name(const StagePlan *plan, const Occurrence *occurrence);

/* NULL if the plan does not read it. */
extern StageSource *inputs_source(const StagePlan *plan, Oid relation);

/* Does one of a list of Occurrence read a table? */
extern bool inputs_have_source(const List *occurrences);

/* Calls the function for each FROM item that is a table or a stage, at any level. */
typedef void (*InputVisitor)(Query *query, RangeTblEntry *from, void *state);
extern void inputs_for_each(Query *query, InputVisitor visit, void *state);

/* Makes a FROM item read a tuplestore of that name, or a table on which nobody has a privilege. */
extern void inputs_read_spool(RangeTblEntry *from, const char *name, TupleDesc columns,
							  double rows);
extern void inputs_read_hidden(Query *query, RangeTblEntry *from, Oid table);

/*
 * Analyses a SELECT from STAGE_INPUT, which has these columns and, unless it is NULL, the rows of
 * "inner".
 */
extern Query *inputs_parse(const char *sql, TupleDesc columns, Query *inner);

#endif
