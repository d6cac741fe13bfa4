/*
 * deltas.h
 *	  The changes of a run's sources and stages, and queries on them.
 */
#ifndef INCMODEL_STAGE_DELTAS_H
#define INCMODEL_STAGE_DELTAS_H

#include "utils/snapshot.h"

#include "base/spool.h"
#include "base/sql.h"
#include "query/select.h"
#include "stage/stage.h"

/* An update is in both. A row that came and went is too. */
typedef struct Delta
{
	Spool *came;
	Spool *gone;
} Delta;

/* One run's way through the stages. */
typedef struct Refresh
{
	const StagePlan *plan;
	int32 model_id;
	Snapshot snapshot;
	bool has_remote_target;
	bool rebuilds;		 /* the stages are empty, and nobody reads a delta */
	List *source_deltas; /* parallel to the plan's sources */
	List *stage_deltas;	 /* and to its stages */
} Refresh;

/* Gives each source and stage an empty delta. */
extern void deltas_begin(Refresh *refresh);
extern void deltas_end(Refresh *refresh);

extern Delta *deltas_of(const Refresh *refresh, const Occurrence *occurrence);
extern Delta *deltas_of_stage(const Refresh *refresh, const Stage *stage);

static inline int64
deltas_size(const Delta *delta)
{
	return Max(delta->came->count, delta->gone->count);
}

/* Has any input of the stage changed? */
extern bool deltas_reach(const Refresh *refresh, const Stage *stage);

/* Makes a query read the stages' tables, and so fit to be executed. */
extern Select *deltas_bind(const Refresh *refresh, Query *query);

/*
 * Evaluates a query that goes row by row on what came, or what is gone; in a rebuild, all rows
 * came.
 */
extern void deltas_evaluate(const Refresh *refresh, const Query *query, bool of_gone,
							RowCallback callback, void *state);

/* Lets the snapshot see what has been written to a stage. */
extern void deltas_see_writes(const Refresh *refresh);

#endif
