/*
 * pass.h
 *	  One pass over a model: planning it, and bringing its target up to date.
 */
#ifndef INCMODEL_RUN_PASS_H
#define INCMODEL_RUN_PASS_H

#include "feed/feed.h"

typedef struct Pass Pass;
struct Pass
{
	/* The caller fills these in.  Of the outcome it sets the model and the warnings. */
	const RunPlan *plan; /* as begun; complete once "planned" is called */
	Outcome outcome;
	bool commits_batches;
	void (*planned)(Pass *pass); /* optional; nothing but the pre-hooks has changed anything yet */
	void (*explain)(Pass *pass,
					Reading *reading); /* if set, the pass stops there and changes nothing */
	void *state;

	const char *hook_settings; /* see hooks_run_before() */

	/* The rest is private. */
	WriteJob job;
	List *views; /* those that are in the way, until they are set aside */
	List *set_aside;
	List *saved; /* what hung on an obsolete target */
};

/* A run makes one pass, or that and then one for each batch.  Call it as the model's owner. */
extern void pass_run(Pass *pass);

#endif
