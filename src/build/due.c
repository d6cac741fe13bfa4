/*
 * due.c
 *	  Choosing the models whose refresh_interval has passed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "base/calendar.h"
#include "base/list.h"
#include "build/due.h"
#include "model/access.h"

/* A job that fires once per interval must not find it short by a moment, and wait for another. */
#define SLACK_SHARE 20
#define MAX_SLACK (5 * USECS_PER_SEC)

static bool
is_eligible(const Graph *graph, GraphNode *node)
{
	return access_is_allowed(node->model, ACCESS_RUN) &&
		   graph_explore(graph, node)->outline.is_enabled;
}

static bool
is_due(const Outline *outline, TimestampTz now)
{
	TimestampTz due_at;

	if (outline->refresh_interval == NULL || TIMESTAMP_IS_NOBEGIN(outline->refreshed_at))
		return outline->refresh_interval != NULL;
	due_at = DatumGetTimestampTz(DirectFunctionCall2(timestamptz_pl_interval,
													 TimestampTzGetDatum(outline->refreshed_at),
													 calendar_interval(outline->refresh_interval)));
	return now >= due_at - Min((due_at - outline->refreshed_at) / SLACK_SHARE, MAX_SLACK);
}

/* A view's rows change without a run, so its tests are due whenever a model that reads it is. */
static void
add_tested_views(const Graph *graph, const GraphNode *reader, Bitmapset **seen, Bitmapset **due)
{
	check_stack_depth();
	foreach_ptr(GraphNode, input, reader->inputs)
	{
		if (bms_is_member(input->index, *seen) || !graph_explore(graph, input)->outline.is_view)
			continue;
		*seen = bms_add_member(*seen, input->index);
		if (input->outline.has_tests && is_eligible(graph, input))
			*due = bms_add_member(*due, input->index);
		add_tested_views(graph, input, seen, due);
	}
}

Bitmapset *
due_models(const Graph *graph, TimestampTz now)
{
	Bitmapset *due = NULL;
	Bitmapset *views = NULL;

	for (GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (is_eligible(graph, node) && is_due(&node->outline, now))
		{
			due = bms_add_member(due, node->index);
			add_tested_views(graph, node, &views, &due);
		}
	return due;
}
