/*
 * outbox.c
 *	  The packs that a transaction is filling, and has yet to log.
 *
 * A pack belongs to the subtransaction that made its changes, and is logged when it is full or that
 * commits.  A reader may need it sooner, in a subtransaction that could roll back without those
 * changes.  The pack is then kept, to be logged again if so.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "capture/outbox.h"
#include "capture/overflow.h"
#include "catalog/changelog.h"

/* An entry of up to this much is not toasted. */
#define FULL_BYTES 1700

typedef struct OpenPack
{
	Capture capture;
	SubTransactionId made_in;
	SubTransactionId logged_in; /* or InvalidSubTransactionId */
	int32 rows;
	StringInfoData bytes;
} OpenPack;

/* In TopTransactionContext */
static List *open_packs = NIL;

static bool is_committing = false;

static void
log_pack(OpenPack *pack)
{
	Change change = {pack->capture.id, CHANGE_PACK, .packed_rows = pack->rows,
					 .pack = PointerGetDatum(pack->bytes.data)};

	SET_VARSIZE(pack->bytes.data, pack->bytes.len);
	changelog_append(&change);
	overflow_note(pack->capture, change.packed_rows, change.id);
	pack->logged_in = GetCurrentSubTransactionId();
}

/*
 * Those that no rollback can part from their entry any more, and those that were made in "aborted".
 */
static void
forget_packs(SubTransactionId aborted)
{
	ListCell *cell;

	foreach(cell, open_packs)
	{
		OpenPack *pack = lfirst(cell);

		if (pack->logged_in != pack->made_in && pack->made_in != aborted)
			continue;
		open_packs = foreach_delete_current(open_packs, cell);
		pfree(pack->bytes.data);
		pfree(pack);
	}
}

/*
 * Those that were made in this subtransaction or a later one.  The extension may have been dropped
 * since.
 */
static void
log_packs(SubTransactionId first)
{
	MemoryContext context;
	MemoryContext previous;

	if (open_packs == NIL || ((OpenPack *) llast(open_packs))->made_in < first ||
		!changelog_exists())
		return;
	context = AllocSetContextCreate(CurrentMemoryContext, "incmodel packs", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr(OpenPack, pack, open_packs)
		if (pack->made_in >= first && pack->logged_in == InvalidSubTransactionId)
			log_pack(pack);
	PopActiveSnapshot();
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	forget_packs(InvalidSubTransactionId);
}

void
outbox_flush(void)
{
	log_packs(TopSubTransactionId);
	CommandCounterIncrement();
}

static void
at_transaction_event(XactEvent event, void *unused)
{
	is_committing = event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE;
	if (is_committing)
	{
		log_packs(TopSubTransactionId);
		overflow_check();
	}
	open_packs = NIL;
	overflow_forget();
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
						void *unused)
{
	if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
		log_packs(own);
	if (event != SUBXACT_EVENT_COMMIT_SUB && event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach_ptr(OpenPack, pack, open_packs)
		if (pack->logged_in == own)
			pack->logged_in = event == SUBXACT_EVENT_COMMIT_SUB ? parent : InvalidSubTransactionId;
	forget_packs(own);
}

static void
watch_transactions(void)
{
	static bool is_registered = false;

	if (is_registered)
		return;
	RegisterXactCallback(at_transaction_event, NULL);
	RegisterSubXactCallback(at_subtransaction_event, NULL);
	is_registered = true;
}

void
outbox_note_consumed(Capture capture, int64 rows, int64 last_id)
{
	watch_transactions();
	overflow_note(capture, rows, last_id);
}

static OpenPack *
open_pack(Capture capture, const Packer *packer)
{
	const StringInfoData *header = &packer->header;
	SubTransactionId current = GetCurrentSubTransactionId();
	MemoryContext previous;
	OpenPack *pack;

	foreach_ptr(OpenPack, known, open_packs)
		if (known->capture.id == capture.id && known->made_in == current &&
			known->logged_in == InvalidSubTransactionId && known->bytes.len >= header->len &&
			memcmp(VARDATA(known->bytes.data), VARDATA(header->data), header->len - VARHDRSZ) == 0)
			return known;

	watch_transactions();
	previous = MemoryContextSwitchTo(TopTransactionContext);
	pack = palloc(sizeof(OpenPack));
	*pack = (OpenPack){capture, current};
	initStringInfo(&pack->bytes);
	appendBinaryStringInfo(&pack->bytes, header->data, header->len);
	open_packs = lappend(open_packs, pack);
	MemoryContextSwitchTo(previous);
	return pack;
}

void
outbox_add(Capture capture, const Packer *packer, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	OpenPack *pack = open_pack(capture, packer);

	packs_add(packer, &pack->bytes, old_row, new_row);
	pack->rows++;

	/* Another extension may write a source after this one's turn at the commit. */
	if (pack->bytes.len < FULL_BYTES && !is_committing)
		return;
	log_pack(pack);
	forget_packs(InvalidSubTransactionId);
}
