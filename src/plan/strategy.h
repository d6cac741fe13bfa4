/*
 * strategy.h
 *	  How the candidate rows meet the stored ones.
 */
#ifndef INCMODEL_PLAN_STRATEGY_H
#define INCMODEL_PLAN_STRATEGY_H

#include "plan/plan.h"

typedef struct StrategyRoutine
{
	/* Fills in the job's policy, which already has any unique_key, and may ask for indexes. */
	void (*plan)(const RunPlan *plan, WriteJob *job);
	bool merges;				/* a key's stored row is updated, so the target has each key once */
	bool allows_duplicate_keys; /* among the candidates */
	bool keeps_versions;		/* so a changed query changes no stored row */
} StrategyRoutine;

/* The model's own; for a table model, the one below. */
extern const StrategyRoutine *strategy_of(const ModelOptions *options);

/* A rebuild's, which overrides the model's: the candidates are all the rows. */
extern const StrategyRoutine strategy_replace;

/* Option incremental_predicates, each checked and in parentheses. */
extern List *strategy_predicates(const ModelOptions *options);

#endif
