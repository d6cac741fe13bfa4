/*
 * group_set.h
 *	  A set of groups of a model's rows, and reading the rows that belong to them.
 *
 * A group is the rows that agree in some columns, in the target's types, or that fall into one of
 * the target's partitions by time.
 */
#ifndef INCMODEL_FEED_GROUP_SET_H
#define INCMODEL_FEED_GROUP_SET_H

#include "base/window_set.h"
#include "feed/feed.h"
#include "query/slicing.h"
#include "write/cast.h"

typedef struct GroupSet
{
	const Reading *reading;
	const List *columns; /* indexes into the layout */
	WindowSet *windows;	 /* if the groups are partitions by time */

	/* Otherwise their values, perhaps repeated */
	Spool *keys;
	List *patterns; /* see write/key.h */
	MemoryContext context;
} GroupSet;

/* The columns of the groups that the strategy replaces. */
extern List *group_set_columns_of(const WritePolicy *policy);

/* Empty sets: of groups by these columns, or with NIL of those that the strategy replaces. */
extern GroupSet *group_set_create(const Reading *reading, const List *columns);
extern void group_set_end(GroupSet *set);
extern bool group_set_is_empty(const GroupSet *set);

/* A RowCallback for rows that start with the group's values. */
extern void group_set_add(TupleTableSlot *values, void *set);

/* A select list that makes such rows of the columns of SOURCE_ALIAS, which are "from". */
extern const char *group_set_select_list(const RunPlan *plan, const List *columns, TupleDesc from);

/* A sink for the query's rows, which adds their groups and passes them on to any "next". */
extern RowSink group_set_collect(GroupSet *set, RowSink next);

/* Adds the partitions of option "partitions". */
extern void group_set_add_listed(GroupSet *set);

/*
 * Adds the "values" of a table's rows that meet a condition, which may be NULL.  See query/scan.h.
 */
extern void group_set_add_scan(GroupSet *set, const Occurrence *occurrence, const List *values,
							   Expr *condition);

/* Takes out the groups of another set by the same columns, and ends that.  Not for windows. */
extern void group_set_subtract(GroupSet *set, GroupSet *other);

/*
 * Reads the rows of "from" that are in one of the groups, and meet any SQL condition.  That and the
 * select list know it as SOURCE_ALIAS.
 */
extern void group_set_read(const GroupSet *set, const Select *from, const char *select_list,
						   const char *condition, RowSink sink);

/* The target as such a "from". */
extern const Select *group_set_target(const RunPlan *plan);

#endif
