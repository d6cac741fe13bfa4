/*
 * refusal.h
 *	  Refusing a run that could leave a wrong table.
 *
 * A plan only notes the refusal, so that incmodel_explain can show it with the rest.
 */
#ifndef INCMODEL_FEED_REFUSAL_H
#define INCMODEL_FEED_REFUSAL_H

#include "feed/feed.h"

/* The first one counts.  "detail" may be NULL. */
extern void refusal_note(Feed *feed, int sqlerrcode, const char *message, const char *detail,
						 const char *hint);

/* Raises it, if there is one. */
extern void refusal_raise(const Feed *feed);

/* Is that SQLSTATE always a refusal, and never a fault in the query or its data? */
static inline bool
refusal_has_code(int sqlerrcode)
{
	return sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
		   sqlerrcode == ERRCODE_INVALID_OBJECT_DEFINITION;
}

#endif
