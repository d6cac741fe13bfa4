/*
 * deltas.c
 *	  The changes of a run's sources and stages, and queries on them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "parser/parsetree.h"

#include "base/list.h"
#include "query/execute.h"
#include "stage/deltas.h"
#include "stage/inputs.h"
#include "stage/storage.h"

#define SHOWN_SQL "-- a part of a tracked model"

static Delta *
create_delta(TupleDesc columns)
{
	Delta *delta = palloc(sizeof(Delta));

	*delta = (Delta){spool_begin(columns), spool_begin(columns)};
	return delta;
}

void
deltas_begin(Refresh *refresh)
{
	refresh->source_deltas = refresh->stage_deltas = NIL;
	foreach_ptr(const StageSource, source, refresh->plan->sources)
		refresh->source_deltas =
			lappend(refresh->source_deltas, create_delta(sql_table_columns(source->relation)));
	foreach_ptr(const Stage, stage, refresh->plan->stages)
		refresh->stage_deltas = lappend(refresh->stage_deltas, create_delta(stage->columns));
}

void
deltas_end(Refresh *refresh)
{
	foreach_ptr(Delta, delta, list_concat(refresh->source_deltas, refresh->stage_deltas))
	{
		spool_end(delta->came);
		spool_end(delta->gone);
	}
	refresh->source_deltas = refresh->stage_deltas = NIL;
}

Delta *
deltas_of_stage(const Refresh *refresh, const Stage *stage)
{
	return list_nth(refresh->stage_deltas, stage->number - 1);
}

static Delta *
delta_of_entry(const Refresh *refresh, const RangeTblEntry *from)
{
	foreach_ptr(const StageSource, source, refresh->plan->sources)
		if (source->relation == from->relid)
			return list_nth(refresh->source_deltas, foreach_current_index(source));
	return deltas_of_stage(refresh, inputs_stage_of_entry(refresh->plan, from));
}

Delta *
deltas_of(const Refresh *refresh, const Occurrence *occurrence)
{
	return delta_of_entry(refresh, rt_fetch(occurrence->entry, occurrence->query->rtable));
}

bool
deltas_reach(const Refresh *refresh, const Stage *stage)
{
	foreach_ptr(const Occurrence, occurrence, stage->occurrences)
		if (deltas_size(deltas_of(refresh, occurrence)) > 0)
			return true;
	return false;
}

static void
read_table(Query *query, RangeTblEntry *from, void *state)
{
	const Refresh *refresh = state;
	const Stage *stage = inputs_stage_of_entry(refresh->plan, from);

	if (stage != NULL)
		inputs_read_hidden(query, from, storage_find(refresh->model_id, stage->number));
}

Select *
deltas_bind(const Refresh *refresh, Query *query)
{
	Select *select = palloc(sizeof(Select));

	inputs_for_each(query, read_table, unconstify(Refresh *, refresh));
	*select = (Select){.sql = SHOWN_SQL, .query = query};
	return select;
}

typedef struct Evaluation
{
	const Refresh *refresh;
	bool of_gone;
	QueryEnvironment *environment;
	int count;
} Evaluation;

static void
read_delta(Query *query, RangeTblEntry *from, void *state)
{
	Evaluation *evaluation = state;
	const Delta *delta = delta_of_entry(evaluation->refresh, from);
	Spool *rows = evaluation->of_gone ? delta->gone : delta->came;
	const char *name = psprintf("incmodel_delta_%d", ++evaluation->count);

	register_ENR(evaluation->environment, spool_as_relation(rows, name));
	inputs_read_spool(from, name, rows->desc, (double) rows->count);
}

void
deltas_evaluate(const Refresh *refresh, const Query *query, bool of_gone, RowCallback callback,
				void *state)
{
	Select select = {.sql = SHOWN_SQL,
					 .query = copyObject(unconstify(Query *, query)),
					 .environment = create_queryEnv()};

	if (refresh->rebuilds && of_gone)
		return;
	if (refresh->rebuilds)
		(void) deltas_bind(refresh, select.query);
	else
		inputs_for_each(select.query, read_delta,
						&(Evaluation){refresh, of_gone, select.environment});
	execute_select(&select, refresh->snapshot, refresh->rebuilds, callback, state);
}

/* No source is written meanwhile, so it sees no more of those than before. */
void
deltas_see_writes(const Refresh *refresh)
{
	refresh->snapshot->curcid = GetCurrentCommandId(false);
}
