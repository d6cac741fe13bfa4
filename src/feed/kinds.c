/*
 * kinds.c
 *	  The kinds of feed, and which of them a model has.
 */
#include "postgres.h"

#include "catalog/batches.h"
#include "feed/consumers.h"
#include "feed/following.h"
#include "feed/history.h"
#include "feed/kinds.h"
#include "feed/slices.h"
#include "feed/stream.h"
#include "feed/watermark.h"
#include "feed/whole.h"
#include "feed/windows.h"
#include "stage/storage.h"
#include "target/watch.h"

/* The options allow only one of these at a time. */
const FeedRoutine *
feed_choose(const ModelOptions *options, TemplateUse use, const RunRequest *request)
{
	if (options->is_seed)
		return &seed_feed;
	if (options->watermark != NULL)
		return &watermark_feed;
	if (options->strategy == STRATEGY_MICROBATCH)
		return &windows_feed;
	if (use.stream)
		return &stream_feed;
	if (options->track_changes && !request->only_reads)
		return &slices_feed;
	if (use.is_incremental && !options->is_snapshot &&
		options->materialized == MATERIALIZED_INCREMENTAL && !options->track_changes)
		return &branch_feed;
	return &whole_feed;
}

bool
feed_needs_analysis(const RunPlan *plan)
{
	return plan->renderer->use.watermark || windows_may_choose_branch(plan);
}

void
feed_prepare(const RunPlan *plan, Outcome *outcome)
{
	if (plan->model->progress.tracked_as != NULL && plan->feed_routine != &slices_feed)
	{
		watch_end(plan->model->target);
		storage_drop_all(plan->model->id);
	}
	outcome->has_changed_capture = consumers_join(outcome->consumers, false);
	outcome->has_captured = true;
	history_note_snapshot(plan, &outcome->model->progress);
	if (plan->mode != RUN_INCREMENTAL)
		catalog_delete_batches(plan->model->id, false);
	following_store(plan);
	if (plan->feed->spares_expired)
		warnings_add(
			outcome->warnings,
			"some rows are not computed again, because an upstream model's retention has removed part of their input",
			"They keep their stored values. If rows can come that late, give the upstream a longer retention.");
	if (plan->feed_routine->prepare != NULL)
		plan->feed_routine->prepare(plan, outcome);
}
