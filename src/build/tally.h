/*
 * tally.h
 *	  Telling the caller how a build goes, and how it went.
 */
#ifndef INCMODEL_BUILD_TALLY_H
#define INCMODEL_BUILD_TALLY_H

#include "run/run.h"

typedef struct Tally
{
	int total;
	MemoryContext context;
	int built;
	int skipped;
	List *failed; /* their names */
	ErrorData *first_error;
	RowCounts rows;
} Tally;

/* For a run that is over. */
extern void tally_run(Tally *tally, RunResult result, bool is_test);

/* Sums up, and raises if a model failed. */
extern void tally_close(const Tally *tally);

/* For a model that was counted as built, and has then failed a test. */
extern void tally_late_failure(Tally *tally, RunResult result);

#endif
