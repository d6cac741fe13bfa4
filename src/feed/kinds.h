/*
 * kinds.h
 *	  The kinds of feed, and which of them a model has.
 */
#ifndef INCMODEL_FEED_KINDS_H
#define INCMODEL_FEED_KINDS_H

#include "feed/feed.h"

extern const FeedRoutine *feed_choose(const ModelOptions *options, TemplateUse use,
									  const RunRequest *request);

/* Must the SELECT be analysed before its text is known? */
extern bool feed_needs_analysis(const RunPlan *plan);

/* Calls the feed's "prepare", and clears away what the model's earlier feeds have left. */
extern void feed_prepare(const RunPlan *plan, Outcome *outcome);

#endif
