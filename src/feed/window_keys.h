/*
 * window_keys.h
 *	  Telling a key that has moved to another window from one that is in two.
 */
#ifndef INCMODEL_FEED_WINDOW_KEYS_H
#define INCMODEL_FEED_WINDOW_KEYS_H

#include "feed/group_set.h"

/* Could a batch take a key from another window that still has it? */
extern bool window_keys_need_check(const RunPlan *plan, int column);

/*
 * Raises if the query still has one of the batch's keys in the other window where the target has
 * it.
 */
extern void window_keys_check(GroupSet *keys, int column, Window batch);

#endif
