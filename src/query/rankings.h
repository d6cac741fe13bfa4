/*
 * rankings.h
 *	  How the window functions and DISTINCT ON above a table go through its rows.
 */
#ifndef INCMODEL_QUERY_RANKINGS_H
#define INCMODEL_QUERY_RANKINGS_H

#include "query/stamps.h"

/* Does each row's result depend only on rows with no later stamp?  False under a LIMIT. */
extern bool rankings_look_only_behind(const List *occurrences, const Stamp *stamp);

/* Do they all only number the rows or pick one, the latest stamp first? */
extern bool rankings_put_latest_first(const List *occurrences, const Stamp *stamp);

/* The same in whatever order. */
extern bool rankings_only_pick(const Occurrence *occurrence);

#endif
