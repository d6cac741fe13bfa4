/*
 * execute.h
 *	  Executing and explaining a model's SELECT.
 */
#ifndef INCMODEL_QUERY_EXECUTE_H
#define INCMODEL_QUERY_EXECUTE_H

#include "utils/snapshot.h"

#include "base/sql.h"
#include "query/select.h"

/*
 * Hands each row to "callback".  The transaction is read-only meanwhile, so no function in the
 * query can write.  With "parallel", the callback may do no more than insert into new storage.
 */
extern void execute_select(const Select *select, Snapshot snapshot, bool parallel,
						   RowCallback callback, void *state);

/* The planner's estimate. The plan is kept for the execution, which may then be a parallel one. */
extern Cost execute_cost(Select *select, Snapshot snapshot);

/* EXPLAIN's text.  Only a verbose one shows what is sent to a foreign server. */
extern char *execute_explain(const Select *select, Snapshot snapshot, bool is_verbose);

#endif
