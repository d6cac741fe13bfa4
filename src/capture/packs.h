/*
 * packs.h
 *	  A source's rows as the log holds them for tracked models: many to an entry, in binary.
 *
 * A pack has a header, which gives the number and the type of each column, and then its changes. It
 * means something only to the database that wrote it.  Anywhere else, a tracked model recomputes.
 */
#ifndef INCMODEL_CAPTURE_PACKS_H
#define INCMODEL_CAPTURE_PACKS_H

#include "executor/tuptable.h"
#include "lib/stringinfo.h"

#include "base/spool.h"

typedef struct Packer
{
	StringInfoData header;
	TupleDesc table;
	List *columns; /* indexes */
} Packer;

/* For a source, or one of its partitions.  Names that the table lacks are left out. */
extern Packer *packs_begin(Oid source, TupleDesc table, const List *names);

/* Has an update changed any of the columns? */
extern bool packs_differ(const Packer *packer, TupleTableSlot *old_row, TupleTableSlot *new_row);

/* Adds a change to a pack that starts with the packer's header.  Either row may be NULL. */
extern void packs_add(const Packer *packer, StringInfo pack, TupleTableSlot *old_row,
					  TupleTableSlot *new_row);

/*
 * Adds a pack's rows to two spools that have the source's columns, with NULL in all but the wanted
 * ones (attribute numbers).  Raises if the pack lacks one of those, or has it in another type.
 */
extern void packs_read(Datum pack, const List *wanted, Spool *came, Spool *gone);

#endif
