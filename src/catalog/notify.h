/*
 * notify.h
 *	  Telling those who listen on channel "incmodel" that a run has ended.
 */
#ifndef INCMODEL_CATALOG_NOTIFY_H
#define INCMODEL_CATALOG_NOTIFY_H

/* At the commit, unless the run's record is rolled back. */
extern void notify_of_run(int64 run_id);

#endif
