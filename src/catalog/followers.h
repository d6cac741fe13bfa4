/*
 * followers.h
 *	  Which models take their watermark or event time from which, and what those have written for
 *	  them.
 */
#ifndef INCMODEL_CATALOG_FOLLOWERS_H
#define INCMODEL_CATALOG_FOLLOWERS_H

#include "nodes/pg_list.h"

typedef struct Follower
{
	int32 upstream_id;
	int32 model_id;
	List *columns; /* names in the upstream's target; NIL if any write may concern any row */
	bool by_window;
	int64 seen_revision;
} Follower;

/* Lists of Follower. */
extern List *catalog_followers_of(int32 upstream_id);
extern List *catalog_followed_by(int32 model_id);
extern void catalog_replace_followed(int32 model_id, const List *followers);

/* "reach" is the text of a nummultirange.  It is merged with what the follower has yet to read. */
extern void catalog_add_rewind(const Follower *follower, const char *reach);

/* A range of a rewind's values.  Each end is the text of a number, or NULL if it is open. */
typedef struct Rewind
{
	const char *id;
	int32 upstream_id;
	List *columns;
	const char *low;
	const char *high;
} Rewind;

/* A list of Rewind, as the transaction's snapshot sees them. */
extern List *catalog_load_rewinds(int32 model_id);
extern void catalog_delete_rewinds(int32 model_id, const List *rewinds);

#endif
