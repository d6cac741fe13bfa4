/*
 * logged.h
 *	  What a capture logs, which is what its consumers read.
 */
#ifndef INCMODEL_CATALOG_LOGGED_H
#define INCMODEL_CATALOG_LOGGED_H

#include "catalog/captures.h"

/* The lists hold the names of columns. */
typedef struct Logged
{
	bool has_text;
	bool has_all_as_text;
	List *text_columns;
	bool has_packs;
	List *packed_columns;
} Logged;

/*
 * As the consumers are now, whatever the isolation level.  It needs no SPI, and takes no predicate
 * lock.
 */
extern Logged logged_find(int32 capture_id);

/* Does that have all that the consumer reads? */
extern bool logged_serves(const Logged *logged, const Consumer *consumer);

#endif
