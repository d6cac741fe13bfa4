/*
 * facts.h
 *	  What kind of relation a target is.
 */
#ifndef INCMODEL_TARGET_FACTS_H
#define INCMODEL_TARGET_FACTS_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

typedef struct TargetFacts
{
	TupleDesc columns;
	bool is_partitioned;
	AttrNumber range_column; /* that it is partitioned by ranges of, if any */
	bool has_foreign_partitions;
	bool is_in_citus;
	AttrNumber distribution_column;
} TargetFacts;

/* The target must be locked, and they hold while it is.  All are zero for InvalidOid. */
extern TargetFacts target_facts(Oid target);

#endif
