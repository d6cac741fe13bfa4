/*
 * versions.h
 *	  Writing a snapshot: ending the versions that no longer hold, and adding new ones.
 */
#ifndef INCMODEL_WRITE_VERSIONS_H
#define INCMODEL_WRITE_VERSIONS_H

#include "write/candidates.h"

/*
 * The candidates are the source's rows; all of them, or those that the policy's condition speaks
 * for.
 */
extern void versions_write(const WriteJob *job, Candidates *candidates, RowCounts *counts);

/* SQL on DEST_ALIAS for a key's latest version, unless that has ended or marks a deleted row. */
extern char *versions_present(const WriteJob *job);

#endif
