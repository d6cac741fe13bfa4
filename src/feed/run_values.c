/*
 * run_values.c
 *	  What a rendered SELECT owes to the run that rendered it: to its start time, its id and its
 *	  vars.
 *
 * The template is rendered again without them, and the two queries are compared.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/text.h"
#include "feed/run_values.h"
#include "model/columns.h"
#include "query/logic.h"
#include "render/datetimes.h"

typedef struct Rendering
{
	const RunPlan *plan;
	Renderer *renderer;
	bool is_incremental;
	const char *watermark;
	const Select *select;
} Rendering;

static void
render(void *state)
{
	Rendering *rendering = state;
	const char *sql =
		render_select(rendering->renderer, rendering->is_incremental, rendering->watermark);

	rendering->select = strcmp(sql, rendering->plan->feed->sql) == 0 ? rendering->plan->rendered
																	 : select_analyze(sql, NULL);
}

const Select *
run_values_leave_out(const RunPlan *plan, Renderer *apart, bool is_incremental,
					 const char *watermark)
{
	Rendering rendering = {plan, apart, is_incremental, watermark};

	(void) attempt_to_learn(render, &rendering);
	return rendering.select;
}

static Logic
logic_of(const RunPlan *plan, const Select *select, const Variation *varying)
{
	return logic_of_select(select, &(LogicInputs){.own_target = plan->model->target}, varying);
}

static List *
differing_columns(const RunPlan *plan, const Select *other)
{
	TupleDesc columns = plan->rendered->columns;
	Logic own = logic_of(plan, plan->rendered, NULL);
	Logic others = logic_of(plan, other, NULL);
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		int index = columns_find_exact(other->columns, NameStr(TupleDescAttr(columns, i)->attname));

		if (index >= 0 && own.columns[i] != others.columns[index])
			names = lappend(names, NameStr(TupleDescAttr(columns, i)->attname));
	}
	return names;
}

void
run_values_find(const RunPlan *plan, Feed *feed)
{
	const Select *with_vars = plan->rendered;
	const Select *without;

	if (plan->renderer->uses_invocation)
		with_vars = run_values_leave_out(plan, render_apart_from_run(plan->renderer, true),
										 feed->is_incremental_branch, feed->printed_watermark);
	if (with_vars == NULL)
		with_vars = plan->rendered;
	if (with_vars != plan->rendered)
		feed->timeless = with_vars;

	without = plan->request->vars == NULL
				  ? with_vars
				  : run_values_leave_out(plan, render_apart_from_run(plan->renderer, false),
										 feed->is_incremental_branch, feed->printed_watermark);

	/* If the template needs the vars, their values are the constants that its own text lacks. */
	if (without != with_vars)
		feed->is_narrowed_by_vars =
			logic_of(plan, with_vars, NULL).rows !=
			(without != NULL
				 ? logic_of(plan, without, NULL)
				 : logic_of(plan, with_vars,
							&(Variation){psprintf(
								"%s %s", render_definition(plan->renderer),
								feed->printed_watermark != NULL ? feed->printed_watermark : "")}))
				.rows;
	if (without == NULL)
		without = with_vars;
	if (without != NULL && without != plan->rendered)
		feed->printed_columns = differing_columns(plan, without);
}

bool
run_values_is_stamp(const RunPlan *plan, Expr *expression)
{
	const Const *value = (Const *) eval_const_expressions(NULL, (Node *) expression);
	Invocation invocation = plan->renderer->request.invocation;
	const char *text;

	if (!IsA(value, Const) || value->constisnull)
		return false;
	if (value->consttype == TIMESTAMPTZOID || value->consttype == TIMESTAMPOID)
		return DatumGetTimestampTz(value->constvalue) == invocation.started_at;
	text = sql_value_text(value->consttype, value->constvalue);
	return text_equal(text, invocation_id(invocation)) ||
		   text_equal(text, template_value_text(datetimes_in_utc(invocation.started_at)));
}
