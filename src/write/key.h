/*
 * key.h
 *	  Keys in SQL and in messages.
 *
 * NULL is a key value like any other, but IS NOT DISTINCT FROM can use neither an index nor a hash
 * join.  So keys are grouped by which of their columns are NULL, and each such pattern gets a
 * condition of its own, made of "=" and IS NULL.  Where there would be many, one condition that
 * compares whole records stands for all.  A join can sort by that, but not use an index.
 */
#ifndef INCMODEL_WRITE_KEY_H
#define INCMODEL_WRITE_KEY_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#define KEY_NO_NULLS 0

/* The longest key has this when it is all NULL, which then merely costs an index. */
#define KEY_ANY_NULLS (-1)

/* Adds the row's pattern to an integer list of them, if it is new. */
extern List *key_add_pattern(List *patterns, TupleTableSlot *row, const List *key);

/* The same for a key's columns alone. */
extern List *key_add_nulls(List *patterns, const bool *nulls, int count);

/* "The row of this alias has this pattern." */
extern char *key_pattern_sql(TupleDesc columns, const List *key, int pattern, const char *alias);

/* "The two rows have the same key, of this pattern." */
extern char *key_match_sql(TupleDesc columns, const List *key, int pattern, const char *left,
						   const char *right);

/* "(a, b)=(1, null)" */
extern char *key_describe(TupleTableSlot *row, const List *key);

/* One of those values, cut short if it is long. */
extern char *key_describe_value(TupleTableSlot *row, int index);

#endif
