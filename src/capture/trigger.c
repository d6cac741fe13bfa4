/*
 * trigger.c
 *	  What a source's triggers do in the writer's transaction.
 *
 * This runs for any role, at any isolation level, and must not fail, unless the writer itself runs
 * a stream: whatever cannot be logged is noted as a gap.  Anyone can put the function on a table of
 * their own, so the catalog has the last word on whose changes count.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/index.h"
#include "base/list.h"
#include "capture/commits.h"
#include "capture/late_changes.h"
#include "capture/outbox.h"
#include "capture/overflow.h"
#include "capture/trigger.h"
#include "capture/values.h"
#include "catalog/logged.h"
#include "target/triggers.h"

/* What is worked out once for each row trigger. */
typedef struct Logger
{
	Oid trigger;
	Oid relation;
	bool is_valid;
	MemoryContext context;
	Capture capture;
	bool logs_commit;
	RowEncoder *encoder; /* for streams, or NULL */
	Packer *packer;		 /* for tracked models, or NULL */
} Logger;

/* A TRUNCATE that is under way, and whose deletes are logged. */
typedef struct Truncation
{
	const Logger *logger;
	Oid storage;
	bool may_keep_storage; /* as it does if that is new in this transaction */
	MemoryContextCallback ending;
	dlist_node link;
} Truncation;

static HTAB *loggers = NULL;
static dlist_head truncations = DLIST_STATIC_INIT(truncations);

char *
trigger_name(int32 capture_id, bool for_truncate)
{
	return psprintf(CAPTURE_TRIGGER_PREFIX "%s%d", for_truncate ? "truncate_" : "", capture_id);
}

/* NULL if the table does not have it. */
static const Trigger *
trigger_find(Relation table, int32 capture_id, bool for_truncate)
{
	const char *name = trigger_name(capture_id, for_truncate);

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		if (strcmp(table->trigdesc->triggers[i].tgname, name) == 0)
			return &table->trigdesc->triggers[i];
	return NULL;
}

void
trigger_log_gap(int32 capture_id, const char *reason)
{
	changelog_append(&(Change){capture_id, CHANGE_GAP, values_pair(reason, NULL)});
}

void
trigger_log_whole(int32 capture_id)
{
	changelog_append(&(Change){capture_id, CHANGE_WHOLE});
}

static void
invalidate_loggers(Datum unused, Oid relation)
{
	HASH_SEQ_STATUS status;
	Logger *logger;

	hash_seq_init(&status, loggers);
	while ((logger = hash_seq_search(&status)) != NULL)
		if (logger->relation == relation || !OidIsValid(relation))
			logger->is_valid = false;
}

/* A session that writes to a new partition every hour would otherwise keep them all. */
static void
evict_loggers(void)
{
	HASH_SEQ_STATUS status;
	Logger *logger;

	hash_seq_init(&status, loggers);
	while ((logger = hash_seq_search(&status)) != NULL)
	{
		if (logger->is_valid || SearchSysCacheExists1(RELOID, ObjectIdGetDatum(logger->relation)))
			continue;
		if (logger->context != NULL)
			MemoryContextDelete(logger->context);
		(void) hash_search(loggers, &logger->trigger, HASH_REMOVE, NULL);
	}
}

static Logger *
find_logger(Oid trigger)
{
	Logger *logger;

	if (loggers == NULL)
	{
		HASHCTL table = {.keysize = sizeof(Oid), .entrysize = sizeof(Logger)};

		loggers = hash_create("incmodel loggers", 16, &table, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(invalidate_loggers, 0);
	}
	logger = hash_search(loggers, &trigger, HASH_FIND, NULL);
	if (logger != NULL)
		return logger;
	evict_loggers();
	logger = hash_search(loggers, &trigger, HASH_ENTER, NULL);
	*logger = (Logger){trigger};
	return logger;
}

static int32
capture_of(const Trigger *trigger)
{
	return trigger->tgnargs > 0 ? (int32) strtol(trigger->tgargs[0], NULL, 10) : 0;
}

/* The server has copied the trigger from there to the partitions. */
static Oid
source_of(Relation table, const Trigger *trigger)
{
	Oid source = RelationGetRelid(table);

	foreach_oid(ancestor, trigger->tgisclone ? get_partition_ancestors(source) : NIL)
		if (OidIsValid(get_trigger_oid(ancestor, trigger->tgname, true)))
			source = ancestor;
	return source;
}

/* NULL if the trigger is not to log.  The table's lock keeps it valid for as long as it is used. */
static Logger *
logger_of(Relation table, const Trigger *trigger)
{
	Logger *logger = find_logger(trigger->tgoid);
	int32 capture_id = capture_of(trigger);
	MemoryContext previous;
	Logged logged;

	if (logger->is_valid)
		return logger;

	/* A parallel restore may give a partition this trigger before its rows, but not that one. */
	if (trigger_find(table, capture_id, true) == NULL)
		return NULL;

	/* Runs do not rely on the log of any other kind of table. */
	if (table->rd_rel->relam != HEAP_TABLE_AM_OID ||
		strcmp(trigger->tgname, trigger_name(capture_id, false)) != 0 ||
		!changelog_accepts(capture_id, RelationGetRelid(table)))
		return NULL;

	if (logger->context == NULL)
		logger->context =
			AllocSetContextCreate(CacheMemoryContext, "incmodel logger", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(logger->context);
	previous = MemoryContextSwitchTo(logger->context);
	logged = logged_find(capture_id);
	logger->relation = RelationGetRelid(table);
	logger->capture = (Capture){capture_id, source_of(table, trigger)};
	logger->logs_commit = logged.has_text && index_any_is_deferrable(table);
	logger->encoder = logged.has_text
						  ? values_begin_encoding(RelationGetDescr(table), logged.text_columns,
												  logged.has_all_as_text)
						  : NULL;
	logger->packer = logged.has_packs ? packs_begin(logger->capture.source, RelationGetDescr(table),
													logged.packed_columns)
									  : NULL;
	logger->is_valid = true;
	MemoryContextSwitchTo(previous);
	return logger;
}

static HeapTupleHeader
header_of(TupleTableSlot *row)
{
	return ExecFetchSlotHeapTuple(row, false, NULL)->t_data;
}

/* A trigger may fire after later commands, so only the row can tell which one made it. */
static int32
creating_command(TupleTableSlot *row)
{
	HeapTupleHeader header = header_of(row);

	if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(header)))
		return NO_COMMAND;
	if (!HeapTupleHeaderXminFrozen(header))
		return (int32) HeapTupleHeaderGetCmin(header);

	/* After COPY FREEZE, a delete overwrites the command with its own. */
	return (int32) HeapTupleHeaderGetRawCommandId(header) -
		   ((header->t_infomask & HEAP_XMAX_INVALID) == 0);
}

static int32
old_row_command(TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	HeapTupleHeader header = header_of(old_row != NULL ? old_row : new_row);

	if (HeapTupleHeaderXminFrozen(header) &&
		TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(header)))
		return FREEZING_COMMAND;
	return old_row != NULL ? creating_command(old_row) : NO_COMMAND;
}

static void
log_as_text(const Logger *logger, TupleTableSlot *old_row, TupleTableSlot *new_row, int32 command)
{
	Change change = {
		.capture_id = logger->capture.id,
		.kind = change_kind_of(old_row != NULL, new_row != NULL),
		.command = command,
		.old_row_command = old_row_command(old_row, new_row),
	};

	late_changes_check(&change, logger->relation);
	if (logger->logs_commit)
		commits_request(logger->capture.id, logger->relation);
	if (values_encode(logger->encoder, old_row, new_row, &change))
		changelog_append(&change);
	else
		trigger_log_gap(logger->capture.id, "a row was too large to log");
}

static void
log_in_pack(const Logger *logger, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	const Packer *packer = logger->packer;

	if (old_row != NULL && new_row != NULL && !packs_differ(packer, old_row, new_row))
		return;
	if (Max(values_size(old_row, packer->columns), values_size(new_row, packer->columns)) >
		VALUES_MAX_ROW_BYTES)
		overflow_log(logger->capture.id, PG_INT64_MAX);
	else
		outbox_add(logger->capture, packer, old_row, new_row);
}

static void
end_truncation(void *truncation)
{
	dlist_delete(&((Truncation *) truncation)->link);
}

/* The trigger's memory lasts for as long as the statement. */
static void
begin_truncation(const Logger *logger, Relation table)
{
	Truncation *truncation = palloc(sizeof(Truncation));
	HeapTuple class = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));

	*truncation = (Truncation){
		.logger = logger,
		.storage = table->rd_rel->relfilenode,
		.may_keep_storage =
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(class->t_data)),
		.ending = {end_truncation, truncation},
	};
	dlist_push_head(&truncations, &truncation->link);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &truncation->ending);
}

/*
 * Another BEFORE TRUNCATE trigger may change rows after ours has logged them as deleted.  The
 * TRUNCATE leaves nothing of that, so nothing is logged.  An AFTER trigger's changes do count, and
 * only the table's new storage tells the two apart.
 */
static bool
awaits_truncation(const Logger *logger, Relation table)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &truncations)
	{
		const Truncation *truncation = dlist_container(Truncation, link, iterator.cur);

		if (truncation->logger != logger || truncation->storage != table->rd_rel->relfilenode)
			continue;
		if (truncation->may_keep_storage)
			trigger_log_gap(logger->capture.id, "a trigger changed it during a TRUNCATE");
		return true;
	}
	return false;
}

/* A stream gets a DELETE for each row.  The table is locked against all other writers. */
static void
log_truncation(const Logger *logger, Relation table)
{
	MemoryContext context;
	TableScanDesc scan;
	TupleTableSlot *row;

	trigger_log_whole(logger->capture.id);
	if (logger->encoder == NULL)
		return;

	begin_truncation(logger, table);
	context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel truncation", ALLOCSET_DEFAULT_SIZES);
	scan = table_beginscan_strat(table, SnapshotSelf, 0, NULL, true, false);
	row = table_slot_create(table, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext previous = MemoryContextSwitchTo(context);

		CHECK_FOR_INTERRUPTS();
		log_as_text(logger, row, NULL, (int32) GetCurrentCommandId(true));
		MemoryContextSwitchTo(previous);
		MemoryContextReset(context);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	MemoryContextDelete(context);
}

static void
log_event(const Logger *logger, const TriggerData *event)
{
	bool is_insert = TRIGGER_FIRED_BY_INSERT(event->tg_event);
	TupleTableSlot *old_row = is_insert ? NULL : event->tg_trigslot;
	TupleTableSlot *new_row = is_insert									 ? event->tg_trigslot
							  : TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newslot
																		 : NULL;

	if (logger->packer != NULL)
		log_in_pack(logger, old_row, new_row);
	if (logger->encoder != NULL)
		log_as_text(logger, old_row, new_row,
					new_row != NULL ? creating_command(new_row)
									: (int32) HeapTupleHeaderGetCmax(header_of(old_row)));
}

void
trigger_fire(const TriggerData *event)
{
	Relation table = event->tg_relation;
	const Trigger *trigger = event->tg_trigger;
	const Logger *logger;

	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event))
	{
		if (strcmp(trigger->tgname, trigger_name(capture_of(trigger), true)) != 0)
			return;
		trigger = trigger_find(table, capture_of(trigger), false);
	}
	else if (!TRIGGER_FIRED_FOR_ROW(event->tg_event) || !TRIGGER_FIRED_AFTER(event->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.log_change() must be fired after each row"));
	logger = trigger != NULL ? logger_of(table, trigger) : NULL;

	if (logger == NULL || awaits_truncation(logger, table))
		return;
	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event))
		log_truncation(logger, table);
	else
		log_event(logger, event);
}

void
trigger_log_written(Relation table, TupleTableSlot *old_row, TupleTableSlot *new_row,
					CommandId command)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];
		const Logger *logger = triggers_is_for_capture(trigger) && TRIGGER_FOR_ROW(trigger->tgtype)
								   ? logger_of(table, trigger)
								   : NULL;

		if (logger != NULL && logger->packer != NULL)
			log_in_pack(logger, old_row, new_row);
		if (logger != NULL && logger->encoder != NULL)
			log_as_text(logger, old_row, new_row, (int32) command);
	}
}

bool
trigger_has_rows_to_log(Oid source)
{
	foreach_oid(oid, find_all_inheritors(source, NoLock, NULL))
	{
		Relation member = try_table_open(oid, AccessShareLock);
		bool is_in_use = member != NULL && member->rd_refcnt > 1;

		if (member != NULL)
			table_close(member, NoLock);
		if (is_in_use && AfterTriggerPendingOnRel(oid))
			return true;
	}
	return false;
}
