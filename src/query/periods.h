/*
 * periods.h
 *	  Slice keys that round a time column down, such as its date or its month.
 *
 * Most depend on the time zone, so that they cannot be indexed.  But the column can.
 */
#ifndef INCMODEL_QUERY_PERIODS_H
#define INCMODEL_QUERY_PERIODS_H

#include "query/slice_keys.h"

/* The column that this key rounds, or NULL if it is another kind of key. */
extern Var *periods_column(const Expr *key);

/* A condition on that column which every row with one of these keys meets, or NULL. */
extern Expr *periods_filter(KeySet *keys, const Expr *key);

#endif
