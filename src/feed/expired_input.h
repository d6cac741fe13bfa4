/*
 * expired_input.h
 *	  Keeping the rows that a model computed from upstream rows which have since expired.
 */
#ifndef INCMODEL_FEED_EXPIRED_INPUT_H
#define INCMODEL_FEED_EXPIRED_INPUT_H

#include "base/window_set.h"
#include "feed/following.h"

/* The first point from which all followed upstreams still have every row; or -infinity. */
extern Timestamp expired_input_end(const Feed *feed, Calendar calendar);

/* Refuses the run if even the present window reaches back before that point. */
extern void expired_input_check_present(Feed *feed, Calendar calendar, Timestamp end);

/*
 * The windows of "due", less those that are done and begin before "end".  "entries" is a list of
 * LedgerEntry.
 */
extern WindowSet *expired_input_spare_windows(const WindowSet *due, Timestamp end,
											  const List *entries);

/*
 * For a watermark of that type that rounds its time: the lowest bound at which no stored row is
 * computed again from a part of its rows.  NO_MARK if any bound will do.
 */
extern NullableDatum expired_input_lowest_bound(const Following *following, Oid type);

#endif
