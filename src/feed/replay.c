/*
 * replay.c
 *	  A backlog's changes as the rows of a stream, in an order that a copy can follow.
 *
 * The log's order will not do.  Triggers fire once a statement is over, row by row, so one row's
 * new key can come before another gives that key up; and a statement that another trigger runs is
 * logged before the one that caused it.  So changes are put in this order:
 *
 * 1. By transaction, each as of its last change.  One that changes a row after another has waited
 *	  for that one's commit, and so ends later.  With a deferrable key, the commit itself is logged
 *	  as that last change.  The run's own transaction is last of all.
 * 2. By command.  What a nested command deletes counts for the command around it: a BEFORE trigger
 *	  may have been making room.  Where a key is deferrable, and so may be doubled for a while, a
 *	  row is deleted as early as can be.
 * 3. The deletes of older rows; then, pair by pair, the rows that came and went while the command
 *	  ran; then the other inserts.
 *
 * No order helps a mirror if a row took a deferred key and gave it up again, while its first holder
 * stayed.  So there a mirror is not shown the rows that a transaction has both made and deleted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/index.h"
#include "base/list.h"
#include "base/role.h"
#include "base/spool.h"
#include "base/sql.h"
#include "capture/commits.h"
#include "capture/values.h"
#include "feed/replay.h"
#include "query/stream_shape.h"

#define LOGGED "incmodel_logged"

/* What follows the stream's columns while its rows are put in order. */
enum
{
	ORDERING_TRANSACTION = STREAM_EXTRA_COLUMNS,
	ORDERING_COMMAND,
	ORDERING_MADE_BY,
	ORDERING_IMAGE /* only if there may be pairs */
};

typedef struct Unpacking
{
	const Backlog *backlog;
	RowDecoder *decoder;
	TupleDesc table;
	List *columns; /* of the source */
	Spool *logged;
	Datum *source_values;
	bool *source_nulls;
	bool has_met_own;
} Unpacking;

/*
 * What tells the row just decoded from others that its command made.  The logged text will not do:
 * it varies with the writer's settings and the columns' names.  Nor do defaults it has got since.
 */
static Datum
image_of_row(Unpacking *unpacking, const Change *change, bool is_old)
{
	int32 made_by = change->old_row_command;

	foreach_ptr(const FilledColumn, filled,
				is_old && made_by >= 0 ? unpacking->backlog->filled_columns : NIL)
	{
		int number = SPI_fnumber(unpacking->table, filled->name);

		if (filled->transaction == change->transaction && filled->command > made_by && number > 0)
			unpacking->source_nulls[number - 1] = true;
	}
	return PointerGetDatum(
		heap_form_tuple(unpacking->table, unpacking->source_values, unpacking->source_nulls)
			->t_data);
}

static void
unpack_row(Unpacking *unpacking, const Change *change, bool is_old)
{
	int32 made_by =
		is_old || change_is_frozen_insert(change) ? change->old_row_command : change->command;
	int width = unpacking->logged->desc->natts;
	Datum *values = palloc(sizeof(Datum) * width);
	bool *nulls = palloc0(sizeof(bool) * width);
	Datum *extra = values + list_length(unpacking->columns);

	values_decode(unpacking->decoder, change, is_old ? change->old_row : change->new_row,
				  unpacking->source_values, unpacking->source_nulls);
	foreach_int(column, unpacking->columns)
	{
		values[foreach_current_index(column)] = unpacking->source_values[column];
		nulls[foreach_current_index(column)] = unpacking->source_nulls[column];
	}
	extra[STREAM_CHANGE_TYPE] = CStringGetTextDatum(is_old ? "DELETE" : "INSERT");
	extra[STREAM_IS_UPDATE] = BoolGetDatum(change->kind == CHANGE_UPDATE);
	extra[STREAM_CHANGE_ID] = Int64GetDatum(change->id);
	extra[STREAM_CHANGED_AT] = TimestampTzGetDatum(change->changed_at);
	extra[ORDERING_TRANSACTION] = Int64GetDatum(change->transaction);
	extra[ORDERING_COMMAND] = Int64GetDatum(change->command);
	extra[ORDERING_MADE_BY] = Int64GetDatum(made_by);
	if (unpacking->backlog->has_own_deletions)
		extra[ORDERING_IMAGE] = image_of_row(unpacking, change, is_old);
	spool_put_values(unpacking->logged, values, nulls);
}

/* A row with no _change_type, which only puts its transaction in its place. */
static void
add_commit(Unpacking *unpacking, int64 transaction, int64 id)
{
	int width = unpacking->logged->desc->natts;
	int extra = list_length(unpacking->columns);
	Datum *values = palloc0(sizeof(Datum) * width);
	bool *nulls = palloc(sizeof(bool) * width);

	for (int i = 0; i < width; i++)
		nulls[i] = i != extra + STREAM_CHANGE_ID && i != extra + ORDERING_TRANSACTION;
	values[extra + STREAM_CHANGE_ID] = Int64GetDatum(id);
	values[extra + ORDERING_TRANSACTION] = Int64GetDatum(transaction);
	spool_put_values(unpacking->logged, values, nulls);
}

static void
unpack_change(const Change *change, void *state)
{
	Unpacking *unpacking = state;

	if (change->kind == CHANGE_COMMIT)
		add_commit(unpacking, change->transaction, change->id);
	if (change->is_own && !unpacking->has_met_own)
		add_commit(unpacking, change->transaction, PG_INT64_MAX);
	unpacking->has_met_own |= change->is_own;

	if (change->old_row != 0)
		unpack_row(unpacking, change, true);
	if (change->new_row != 0)
		unpack_row(unpacking, change, false);
}

static void
hint_at_refresh(void *source)
{
	int category = ERRCODE_TO_CATEGORY(geterrcode());

	errcontext("reading the logged changes of %s", (const char *) source);
	if (category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_INSUFFICIENT_RESOURCES &&
		category != ERRCODE_SYSTEM_ERROR &&
		geterrcode() != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
		errhint("A pending value no longer fits its column's type. Use incmodel_full_refresh.");
}

static Spool *
unpack(const Backlog *backlog, TupleDesc columns, DecodedColumns decoded)
{
	TupleDesc table = sql_table_columns(backlog->consumer->capture.source);
	ErrorContextCallback callback = {error_context_stack, hint_at_refresh,
									 sql_relation_name(backlog->consumer->capture.source)};
	Unpacking unpacking = {.backlog = backlog,
						   .table = table,
						   .columns = stream_source_columns(table),
						   .source_values = palloc0(sizeof(Datum) * table->natts),
						   .source_nulls = palloc(sizeof(bool) * table->natts)};

	columns = sql_with_column(columns, "_incmodel_transaction", INT8OID);
	columns = sql_with_column(columns, "_incmodel_command", INT8OID);
	columns = sql_with_column(columns, "_incmodel_made_by", INT8OID);
	if (backlog->has_own_deletions)
		columns = sql_with_column(columns, "_incmodel_image", BYTEAOID);
	unpacking.logged = spool_begin(columns);
	unpacking.decoder = values_begin_decoding(table, decoded, backlog->column_events);
	error_context_stack = &callback;
	backlog_for_each_row(backlog, unpack_change, &unpacking);
	error_context_stack = callback.previous;
	return unpacking.logged;
}

static bool
has_deferrable_key(Oid source)
{
	foreach_oid(oid, find_all_inheritors(source, NoLock, NULL))
	{
		Relation member = table_open(oid, NoLock);
		bool has_one = index_any_is_deferrable(member);

		table_close(member, NoLock);
		if (has_one)
			return true;
	}
	return false;
}

void
replay_check_keys_are_settled(Oid source)
{
	foreach_oid(member, find_all_inheritors(source, NoLock, NULL))
		if (AfterTriggerPendingOnRel(member) && has_deferrable_key(source))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("%s has checks or triggers pending, and so may hold a key twice",
					   sql_relation_name(source)),
				errhint(
					"Run the model after the commit, or after SET CONSTRAINTS ALL IMMEDIATE, and not from an AFTER trigger on its source."));
}

/* The key may have been dropped since the changes were made, or added. */
static bool
may_have_doubled_keys(const Backlog *backlog)
{
	const Capture *capture = &backlog->consumer->capture;

	return backlog->has_commits || commits_is_requested(capture->id) ||
		   has_deferrable_key(capture->source);
}

/* Every row, with where its transaction ends and the outermost command that was running. */
#define WITH_SURROUNDINGS                                                                          \
	"SELECT *, max(_change_id) OVER later AS _incmodel_end, "                                      \
	"min(_incmodel_command) OVER later AS _incmodel_running FROM " LOGGED                          \
	" WINDOW later AS (PARTITION BY _incmodel_transaction ORDER BY _change_id DESC)"

/* Of the equal rows that one command made, the nth DELETE goes with the nth INSERT. */
#define WITH_PAIRS                                                                                  \
	"SELECT *, count(*) OVER pair = 2 AS _incmodel_is_paired, "                                     \
	"max(_incmodel_command) FILTER (WHERE _change_type = 'INSERT') OVER pair AS _incmodel_came, "   \
	"max(_incmodel_command) FILTER (WHERE _change_type = 'DELETE') OVER pair AS _incmodel_went, "   \
	"max(_incmodel_running) FILTER (WHERE _change_type = 'DELETE') OVER pair AS _incmodel_around, " \
	"min(_change_id) OVER pair AS _incmodel_pair "                                                  \
	"FROM (SELECT *, row_number() OVER (PARTITION BY _incmodel_transaction, _incmodel_made_by, "    \
	"_incmodel_image, _change_type ORDER BY _change_id) AS _incmodel_number "                       \
	"FROM (" WITH_SURROUNDINGS ") l) l WINDOW pair AS "                                             \
	"(PARTITION BY _incmodel_transaction, _incmodel_made_by, _incmodel_image, _incmodel_number)"

#define CAME_AND_WENT "_incmodel_came >= _incmodel_around AND _incmodel_came < _incmodel_went"

/* The rows without a pair.  DDL in between can make a row's DELETE unlike its INSERT. */
#define WITHOUT_PAIRS                                                                                \
	"SELECT *, min(_incmodel_command) FILTER (WHERE _change_type = 'INSERT') OVER made < "           \
	"max(_incmodel_command) FILTER (WHERE _change_type = 'DELETE') OVER made AS _incmodel_is_stray " \
	"FROM (" WITH_PAIRS ") l WHERE NOT _incmodel_is_paired "                                         \
	"WINDOW made AS (PARTITION BY _incmodel_transaction, _incmodel_made_by)"

/* SQL for the command that a change counts for, unless its row came and went within one. */
static const char *
command_of_change(bool may_double, bool drops_pairs)
{
	const char *deletion = "_incmodel_running";

	/*
	 * Where a key may be doubled, a DELETE goes right after the command that made its row.  A
	 * frozen row has lost that command, so its DELETE stays with the command that was running.
	 * Once the pairs are dropped, every DELETE is of an earlier transaction's row, and goes first.
	 */
	if (drops_pairs)
		deletion = "0";
	else if (may_double)
		deletion =
			psprintf("CASE _incmodel_made_by WHEN %d THEN _incmodel_running END", FREEZING_COMMAND);
	return psprintf("CASE _change_type WHEN 'INSERT' THEN _incmodel_command "
					"ELSE greatest(%s, _incmodel_made_by + 1) END",
					deletion);
}

static const char *
ordering_query(const Backlog *backlog, TupleDesc columns, bool may_double, bool drops_pairs)
{
	const char *selected = sql_columns(NULL, columns, sql_first_columns(columns->natts));
	const char *command = command_of_change(may_double, drops_pairs);

	if (!backlog->has_own_deletions || drops_pairs)
		return psprintf("SELECT %s%s FROM (%s) l WHERE _change_type IS NOT NULL "
						"ORDER BY _incmodel_end, %s, _change_type, _change_id",
						selected, backlog->has_own_deletions ? ", _incmodel_is_stray" : "",
						backlog->has_own_deletions ? WITHOUT_PAIRS : WITH_SURROUNDINGS, command);
	return psprintf(
		"SELECT %s FROM (" WITH_PAIRS ") l WHERE _change_type IS NOT NULL ORDER BY _incmodel_end, "
		"CASE WHEN " CAME_AND_WENT " THEN _incmodel_around ELSE %s END, "
		"CASE WHEN " CAME_AND_WENT
		" THEN _incmodel_went WHEN _change_type = 'DELETE' THEN -1 END NULLS LAST, "
		"CASE WHEN " CAME_AND_WENT " THEN _incmodel_pair ELSE _change_id END, _change_type DESC",
		selected, command);
}

typedef struct Delivery
{
	Oid source;
	int width; /* of the stream, after which a row may have _incmodel_is_stray */
	RowCallback callback;
	void *state;
} Delivery;

static void
deliver(TupleTableSlot *row, void *state)
{
	const Delivery *delivery = state;
	int width = delivery->width;

	slot_getallattrs(row);
	if (row->tts_nvalid > width && !row->tts_isnull[width] && DatumGetBool(row->tts_values[width]))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot follow the deferrable key of %s", sql_relation_name(delivery->source)),
			errdetail(
				"One transaction made rows and changed them, and DDL or a second COPY FREEZE keeps the two from being matched."),
			errhint("Use incmodel_full_refresh."));
	delivery->callback(row, delivery->state);
}

void
replay_changes(const Backlog *backlog, TupleDesc columns, DecodedColumns decoded,
			   bool is_for_mirror, RowCallback callback, void *state)
{
	Delivery delivery = {backlog->consumer->capture.source, columns->natts, callback, state};
	bool may_double = may_have_doubled_keys(backlog);
	const char *query = ordering_query(backlog, columns, may_double, may_double && is_for_mirror);
	Spool *logged = unpack(backlog, columns, decoded);
	RoleSwitch previous = role_enter_catalog(GetUserId());

	execute_select(select_analyze(query, spool_as_relation(logged, LOGGED)), backlog->snapshot,
				   false, deliver, &delivery);
	role_leave(previous);
	spool_end(logged);
}
