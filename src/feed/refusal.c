/*
 * refusal.c
 *	  Refusing a run that could leave a wrong table.
 */
#include "postgres.h"

#include "feed/refusal.h"

void
refusal_note(Feed *feed, int sqlerrcode, const char *message, const char *detail, const char *hint)
{
	if (feed->refusal.message == NULL)
		feed->refusal = (Refusal){sqlerrcode, message, detail, hint};
}

void
refusal_raise(const Feed *feed)
{
	const Refusal *refusal = &feed->refusal;

	if (refusal->message != NULL)
		ereport(ERROR, errcode(refusal->sqlerrcode), errmsg("%s", refusal->message),
				refusal->detail != NULL ? errdetail("%s", refusal->detail) : 0,
				errhint("%s", refusal->hint));
}
