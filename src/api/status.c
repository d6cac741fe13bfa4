/*
 * status.c
 *	  The functions that say what the models are doing, what is wrong and what reads what.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "base/activity.h"
#include "base/list.h"
#include "base/sql.h"
#include "build/diagram.h"
#include "build/graph.h"
#include "catalog/version.h"
#include "command/problems.h"
#include "command/source_age.h"
#include "model/access.h"

PG_FUNCTION_INFO_V1(incmodel_runs_under_way);
PG_FUNCTION_INFO_V1(incmodel_edges);
PG_FUNCTION_INFO_V1(incmodel_find_problems);
PG_FUNCTION_INFO_V1(incmodel_freshness);
PG_FUNCTION_INFO_V1(incmodel_graph);

#define MAX_COLUMNS 8

static NullableDatum
text_value(const char *text)
{
	return (NullableDatum){text != NULL ? CStringGetTextDatum(text) : (Datum) 0, text == NULL};
}

static NullableDatum
time_value(TimestampTz time)
{
	return (NullableDatum){TimestampTzGetDatum(time), TIMESTAMP_IS_NOBEGIN(time)};
}

static void
begin_rows(FunctionCallInfo fcinfo)
{
	catalog_check_version();
	InitMaterializedSRF(fcinfo, 0);
	sql_connect();
}

static void
add_row(FunctionCallInfo fcinfo, const NullableDatum *row)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	for (int i = 0; i < result->setDesc->natts; i++)
	{
		values[i] = row[i].value;
		nulls[i] = row[i].isnull;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static Datum
end_rows(void)
{
	SPI_finish();
	return (Datum) 0;
}

static void
add_activity(int pid, const Activity *shown, void *fcinfo)
{
	const Model *model = catalog_find_model_by_id((int32) shown->model_id);

	if (model != NULL && access_may_see_status(model))
		add_row(fcinfo,
				(NullableDatum[]){
					{Int32GetDatum(pid)},
					{Int32GetDatum(model->id)},
					time_value(shown->started_at),
					text_value(activity_phase_name((Phase) shown->phase)),
					{Int64GetDatum(shown->rows_read)},
					{Int64GetDatum(shown->rows_written)},
					{Int32GetDatum((int32) shown->batches_done), shown->batches_total == 0},
					{Int32GetDatum((int32) shown->batches_total), shown->batches_total == 0}});
}

Datum
incmodel_runs_under_way(PG_FUNCTION_ARGS)
{
	begin_rows(fcinfo);
	activity_for_each(add_activity, fcinfo);
	return end_rows();
}

Datum
incmodel_edges(PG_FUNCTION_ARGS)
{
	const Graph *graph;

	begin_rows(fcinfo);
	graph = graph_load(NULL);
	for (int i = 0; i < graph->count; i++)
		foreach_ptr(const Edge, edge, graph_visible_edges_of(graph, &graph->nodes[i]))
			add_row(fcinfo,
					(NullableDatum[]){
						text_value(edge->model->name), text_value(edge->depends_on.name),
						text_value(edge->model->schema), text_value(edge->depends_on.schema),
						text_value(edge->input != NULL ? "model" : "source")});
	return end_rows();
}

Datum
incmodel_find_problems(PG_FUNCTION_ARGS)
{
	begin_rows(fcinfo);
	foreach_ptr(const Problem, problem, problems_find())
		add_row(fcinfo, (NullableDatum[]){{Int32GetDatum(problem->model_id)},
										  text_value(problem->source),
										  text_value(problem->kind),
										  time_value(problem->since),
										  text_value(problem->detail),
										  text_value(problem->hint)});
	return end_rows();
}

Datum
incmodel_freshness(PG_FUNCTION_ARGS)
{
	begin_rows(fcinfo);
	foreach_ptr(const SourceAge, age, source_age_measure_all())
	{
		bool is_known = !TIMESTAMP_NOT_FINITE(age->loaded_at);

		add_row(fcinfo,
				(NullableDatum[]){
					text_value(age->source),
					time_value(age->loaded_at),
					{is_known ? DirectFunctionCall2(
									timestamp_mi,
									TimestampTzGetDatum(GetCurrentStatementStartTimestamp()),
									TimestampTzGetDatum(age->loaded_at))
							  : (Datum) 0,
					 !is_known},
					text_value(age->status)});
	}
	return end_rows();
}

Datum
incmodel_graph(PG_FUNCTION_ARGS)
{
	MemoryContext context = CurrentMemoryContext;
	const char *diagram;

	catalog_check_version();
	sql_connect();
	diagram = MemoryContextStrdup(
		context, diagram_draw(PG_ARGISNULL(0) ? "*" : text_to_cstring(PG_GETARG_TEXT_PP(0))));
	SPI_finish();
	PG_RETURN_TEXT_P(cstring_to_text(diagram));
}
