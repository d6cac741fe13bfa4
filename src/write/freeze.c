/*
 * freeze.c
 *	  Making a rewritten table's rows visible to every snapshot.
 *
 * ALTER TABLE copies the rows under its own transaction ID and drops the originals, so an older
 * snapshot finds the table empty.  Marking the copies frozen, as COPY FREEZE would have written
 * them, mends that without a second rewrite.  If the subtransaction aborts, the storage goes too.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "write/freeze.h"

static bool
is_untouched_insert(HeapTupleHeader tuple)
{
	return ((tuple->t_infomask & HEAP_XMAX_INVALID) != 0 ||
			HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask)) &&
		   TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(tuple));
}

/* Freezing any version of an updated row would break the chain between them. */
static void
check_no_row_was_updated(Page page)
{
	OffsetNumber last = PageGetMaxOffsetNumber(page);

	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);

		if (ItemIdIsNormal(item) &&
			(((HeapTupleHeader) PageGetItem(page, item))->t_infomask & HEAP_UPDATED) != 0)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replace all rows for a change of type while a trigger updates them"),
				errdetail("Older snapshots would see an empty table."),
				errhint("Disable the trigger for this run."));
	}
}

static void
freeze_page(Relation table, Buffer buffer)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);

	Assert(CheckRelationLockedByMe(table, AccessExclusiveLock, false));
	if (last == InvalidOffsetNumber)
		return;

	check_no_row_was_updated(page);

	START_CRIT_SECTION();
	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);

		if (ItemIdIsNormal(item) && is_untouched_insert((HeapTupleHeader) PageGetItem(page, item)))
			HeapTupleHeaderSetXminFrozen((HeapTupleHeader) PageGetItem(page, item));
	}
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(table))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
}

void
freeze_new_storage(Oid table_id)
{
	Relation table = table_open(table_id, AccessExclusiveLock);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKWRITE);
	BlockNumber blocks = RelationGetNumberOfBlocks(table);

	if (table->rd_rel->relam != HEAP_TABLE_AM_OID)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot rewrite a target that is not a heap table"),
				errhint("Change its columns with ALTER TABLE."));

	for (BlockNumber block = 0; block < blocks; block++)
	{
		Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

		CHECK_FOR_INTERRUPTS();
		LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
		freeze_page(table, buffer);
		UnlockReleaseBuffer(buffer);
	}
	FreeAccessStrategy(strategy);

	if (OidIsValid(table->rd_rel->reltoastrelid))
		freeze_new_storage(table->rd_rel->reltoastrelid);
	table_close(table, NoLock);
}
