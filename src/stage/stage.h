/*
 * stage.h
 *	  How the query of a tracked model is split into stages, and how changes find their way
 *	  through them.  README.md in this folder has the method.
 */
#ifndef INCMODEL_STAGE_STAGE_H
#define INCMODEL_STAGE_STAGE_H

#include "query/slicing.h"

/* A table that the model reads. */
typedef struct StageSource
{
	Oid relation;
	List *columns; /* the attribute numbers of those that are read */
	/* The row is read whole, or by a virtual column, so its logged columns cannot stand for it. */
	bool reads_row;
	List *logged; /* the names of those that may serve as keys, or NIL if any may */
} StageSource;

/* The output columns that name a query's slices. */
typedef struct Anchor
{
	List *columns;	   /* indexes */
	bool is_composite; /* they are a unique key, and are looked for together */
} Anchor;

/* A column of another table that the query equates with an expression over this one. */
typedef struct Link
{
	Expr *key;
	Expr *other;
	bool minds_nulls;
} Link;

/* How a changed row of one occurrence leads to the slices that it touches. */
typedef struct Route
{
	const Occurrence *occurrence;
	/*
	 * The keys are expressions over the row.  They are either the values of the anchor's columns,
	 * or those by which rows of the occurrence "via" are looked up, which then count as changed.
	 */
	List *keys;
	const Anchor *anchor;
	const struct Route *via;
	List *links; /* with "via", one for each key */
} Route;

typedef enum AggregateKind
{
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVERAGE,
	AGGREGATE_LOWEST,
	AGGREGATE_HIGHEST,
} AggregateKind;

static inline bool
stage_is_extreme(AggregateKind kind)
{
	return kind == AGGREGATE_LOWEST || kind == AGGREGATE_HIGHEST;
}

typedef struct StageAggregate
{
	AggregateKind kind;
	Oid function;
	const struct Stage
		*values; /* under DISTINCT, the stage that has a row for each key and value */
} StageAggregate;

typedef struct Stage
{
	int number; /* from 1; the target, which comes last, has 0 */
	Query *query;
	TupleDesc columns;
	List *occurrences;

	/*
	 * A summed stage has a row for each group: its keys, and then its aggregates.  Its query gives
	 * the rows that go into those: their keys, and then an argument for each aggregate.
	 */
	bool is_summed;
	int key_count;
	List *aggregates;

	/* Any other has the rows of its query, and is kept by slices. */
	List *anchors;
	/* Each comes after its "via"; an occurrence that has none needs the whole query. */
	List *routes;

	List *indexes;	 /* each a list of column indexes */
	List *low_nulls; /* the columns whose NULLs come first in those */
} Stage;

typedef struct StagePlan
{
	List *sources;
	List *stages; /* each reads only sources and earlier stages */
	Stage *target;
} StagePlan;

#endif
