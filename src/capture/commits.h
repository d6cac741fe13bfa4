/*
 * commits.h
 *	  Logging the end of a transaction that has written a source with a deferrable key.
 */
#ifndef INCMODEL_CAPTURE_COMMITS_H
#define INCMODEL_CAPTURE_COMMITS_H

/* Has this transaction log a CHANGE_COMMIT before it commits or is prepared. */
extern void commits_request(int32 capture_id, Oid relation);
extern bool commits_is_requested(int32 capture_id);

#endif
