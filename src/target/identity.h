/*
 * identity.h
 *	  A target's replica identity, by which a logical subscriber finds the rows that change.
 */
#ifndef INCMODEL_TARGET_IDENTITY_H
#define INCMODEL_TARGET_IDENTITY_H

#include "target/indexes.h"

typedef struct IdentityPolicy
{
	bool allows_null_keys;
	List **made_not_null; /* the names of the columns that were made so for the identity's sake */
} IdentityPolicy;

extern void identity_set_full(Oid table);

/*
 * Gives a new table, or one whose updates or deletes are published, an identity that a subscriber
 * can use.  Raises if a published one can have none.  The table must not be open.
 */
extern void identity_settle(Oid target, bool is_new, const WantedIndexes *indexes,
							IdentityPolicy policy);

/* Lets those columns hold NULL again. */
extern void identity_release(Oid target, IdentityPolicy policy);

#endif
