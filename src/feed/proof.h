/*
 * proof.h
 *	  Proving that a watermark finds every row that changes, or refusing the run.
 */
#ifndef INCMODEL_FEED_PROOF_H
#define INCMODEL_FEED_PROOF_H

#include "feed/increment.h"

/* Notes any refusal in the feed.  Call it once the groups and the row key are planned. */
extern void proof_check(const RunPlan *plan, Increment *increment);

/* What has been proved, or why nothing need be. */
extern const char *proof_explain(const RunPlan *plan, const Increment *increment);

#endif
