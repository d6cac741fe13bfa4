/*
 * write.h
 *	  Bringing a query's rows into the target.
 */
#ifndef INCMODEL_WRITE_WRITE_H
#define INCMODEL_WRITE_WRITE_H

#include "base/sql.h"
#include "catalog/runs.h"
#include "write/job.h"

/* Hands the query's rows to "sink", under a parallel plan only if "parallel". */
typedef void (*RowSource)(void *source, bool parallel, RowCallback sink, void *sink_state);

typedef struct Staged Staged;

/* A way to bring the rows into the target.  README.md in this folder compares them. */
typedef struct Writer
{
	const char *name;
	bool makes_storage; /* which can be tested before the target is touched */

	/* The two steps that write_stage() and write_apply() describe. */
	void (*stage)(Staged *staged, RowSource produce, void *source);
	void (*apply)(Staged *staged);
} Writer;

/* Sets job->writer.  Returns why it is the SQL writer, or NULL if it is not. */
extern const char *write_choose_writer(WriteJob *job, Relation target, bool concurrently);

/* Has the pushdown writer take the place of that one.  pushdown.h says when it can. */
extern void write_push_down(WriteJob *job);
extern bool write_is_pushed_down(const WriteJob *job);

/*
 * Writing has two steps, on a target that is locked but not open.  The first runs the query, and
 * for a backfill the full one too, and blocks no reader.  The second changes the target.
 */
extern Staged *write_stage(const WriteJob *job, RowSource produce, RowSource produce_all,
						   void *source);
extern RowCounts write_apply(Staged *staged);

/*
 * If write_keep_rows() came before write_stage(), write_kept_rows() gives the written rows after
 * write_apply().  Otherwise it gives NULL.
 */
extern void write_keep_rows(WriteJob *job);
extern const WrittenRows *write_kept_rows(const Staged *staged);

/* Frees the kept rows, and drops any work table. */
extern void write_end(const Staged *staged);

/* Between the two steps, the table that the swap writer has loaded. */
extern Oid write_new_storage(const Staged *staged);

#endif
