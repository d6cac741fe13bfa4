/*
 * leaves.h
 *	  The tables that the direct writer writes to: the target itself, or its partitions.
 */
#ifndef INCMODEL_WRITE_LEAVES_H
#define INCMODEL_WRITE_LEAVES_H

#include "write/candidates.h"
#include "write/heap.h"
#include "write/probe.h"

typedef struct Leaves Leaves;

typedef struct Leaf
{
	Leaves *leaves;
	Oid oid;

	List *alone; /* a list of only this one */

	/* Set up, and locked, on first use */
	Relation table;
	WriteJob job; /* in this table's attribute numbers */
	HeapWriter *heap;
	Probe *probe;
} Leaf;

extern Leaves *leaves_open(const WriteJob *job, RowCounts *counts);
extern void leaves_close(Leaves *leaves);

/* A list of Leaf. */
extern List *leaves_all(const Leaves *leaves);
extern Leaf *leaves_find(Leaves *leaves, Oid oid);

/* Where a candidate belongs.  Raises if no partition takes it. */
extern Leaf *leaves_route(Leaves *leaves, TupleTableSlot *row);

/* A list of the Leaf that may hold a row with the candidate's key. */
extern List *leaves_for_key(Leaves *leaves, const Candidate *candidate);

extern HeapWriter *leaf_heap(Leaf *leaf);
extern Probe *leaf_probe(Leaf *leaf);

/* The snapshot that all the probes share, and a way to renew it, which ends their searches. */
extern Snapshot leaves_snapshot(const Leaves *leaves);
extern void leaves_catch_up(Leaves *leaves);

#endif
