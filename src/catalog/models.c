/*
 * models.c
 *	  Stored definitions and their progress.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/text.h"
#include "catalog/models.h"
#include "catalog/statement.h"
#include "catalog/version.h"

#define IS_EPHEMERAL "config ->> 'materialized' = 'ephemeral'"
/* Triggers find models before ALTER EXTENSION UPDATE too, when there is no column for a node. */
#define FROM_CONFIG                                                                                \
	"config ->> 'event_time' AS event_time, " IS_EPHEMERAL                                         \
	" AS is_ephemeral, settings ? 'deployed' AS is_deployed "
#define SELECT_IDENTITY                                                                                 \
	"SELECT model_id, schema_name, model_name, owner, target, target_schema, target_name, " FROM_CONFIG \
	"FROM incmodel.definition "
#define OIDS_AS_NUMBERS                                                                            \
	"grantees::oid[]::int8[] AS grantee_ids, mark_sources::oid[]::int8[] AS source_ids, "          \
	"logic_tables::oid[]::int8[] AS table_ids"

/*
 * A transaction with many runs leaves as many versions of a model's progress.  An index has equal
 * keys in the order of the heap, so a backward scan meets the latest first, and can stop there.
 */
#define PROGRESS_OF(id)                                                                            \
	"incmodel.progress WHERE model_id BETWEEN " id " AND " id " ORDER BY model_id DESC LIMIT 1"

static Model *
read_identity(uint64 row)
{
	Model *model = palloc0(sizeof(Model));

	model->id = result_int32(row, "model_id");
	model->schema = result_text(row, "schema_name");
	model->name = result_text(row, "model_name");
	model->owner = result_oid(row, "owner");
	model->target = result_oid(row, "target");
	model->target_schema = result_text(row, "target_schema");
	model->target_name = result_text(row, "target_name");
	model->event_time = result_text(row, "event_time");
	model->is_ephemeral = result_bool(row, "is_ephemeral");
	model->is_deployed = result_bool(row, "is_deployed");
	return model;
}

static List *
read_identities(uint64 count)
{
	List *models = NIL;

	for (uint64 row = 0; row < count; row++)
		models = lappend(models, read_identity(row));
	return models;
}

static List *
result_ids(uint64 row, const char *column)
{
	int count;
	const int64 *values = result_ints(row, column, &count);
	List *ids = NIL;

	for (int i = 0; i < count; i++)
		ids = lappend_int(ids, (int) values[i]);
	return ids;
}

static List *
result_oids(uint64 row, const char *column)
{
	List *oids = NIL;

	foreach_int(id, result_ids(row, column))
		oids = lappend_oid(oids, (Oid) id);
	return oids;
}

static Argument
argument_ids(const List *ids)
{
	int64 *values = palloc(sizeof(int64) * list_length(ids));

	for (int i = 0; i < list_length(ids); i++)
		values[i] = list_nth_int(ids, i);
	return argument_ints(values, list_length(ids));
}

static List *
result_grants(uint64 row)
{
	List *grants = NIL;
	ListCell *privilege;
	ListCell *grantee;
	List *privileges = result_texts(row, "grants");
	List *grantees = result_ids(row, "grantee_ids");

	forboth(privilege, privileges, grantee, grantees)
	{
		MadeGrant *grant = palloc(sizeof(MadeGrant));

		*grant = (MadeGrant){lfirst(privilege), (Oid) lfirst_int(grantee)};
		grants = lappend(grants, grant);
	}
	return grants;
}

static Progress
read_progress(uint64 row)
{
	return (Progress){
		.built_as = result_text(row, "built_as"),
		.built_key = result_texts(row, "built_key"),
		.built_grouping = result_texts(row, "built_slicing"),
		.earliest_event = result_text(row, "earliest_event"),
		.complete_columns = result_texts(row, "complete_columns"),
		.constraints = result_texts(row, "constraints"),
		.grants = result_grants(row),
		.granted_as = result_text(row, "granted_as"),
		.hook_objects = result_texts(row, "hook_objects"),
		.identity_columns = result_texts(row, "identity_columns"),
		.inputs = result_ids(row, "inputs"),
		.view_sql = result_text(row, "view_sql"),
		.view_definition = result_text(row, "view_definition"),
		.keys_are_unique = result_bool(row, "keys_are_unique"),
		.adopted = result_bool(row, "adopted"),
		.mark_column = result_text(row, "mark_column"),
		.mark = result_text(row, "mark"),
		.pending_mark = result_text(row, "pending_mark"),
		.pending_at = result_time(row, "pending_at"),
		.horizon = result_time(row, "horizon"),
		.refreshed_at = result_time(row, "refreshed_at"),
		.tracked_as = result_text(row, "tracked_as"),
		.last_change_id = result_int64(row, "last_change_id"),
		.has_rows = result_bool(row, "has_rows"),
		.holds = result_text(row, "holds"),
		.unfilled_columns = result_texts(row, "unfilled_columns"),
		.retention = result_text(row, "retention"),
		.retention_column = result_text(row, "retention_column"),
		.logic = result_texts(row, "logic"),
		.logic_digest = result_texts(row, "logic_digest"),
		.logic_tables = result_oids(row, "table_ids"),
		.logic_table_names = result_texts(row, "logic_table_names"),
		.opaque_inputs = result_ids(row, "opaque_inputs"),
		.mark_sources = result_oids(row, "source_ids"),
		.source_marks = result_texts(row, "source_marks"),
		.mark_witness = result_texts(row, "mark_witness"),
		.lowest_stamp = result_text(row, "lowest_stamp"),
		.revision = result_int64(row, "revision"),
		.followers = result_ids(row, "followers"),
	};
}

List *
catalog_find_models(const char *name)
{
	static Statement find = {SELECT_IDENTITY "WHERE model_name = $1 ORDER BY schema_name"};

	return read_identities(STATEMENT_EXECUTE(&find, argument_text(name)));
}

List *
catalog_find_models_ignoring_case(const char *name)
{
	static Statement find = {SELECT_IDENTITY
							 "WHERE lower(model_name COLLATE \"default\") = lower($1) "
							 "ORDER BY schema_name, model_name"};

	return read_identities(STATEMENT_EXECUTE(&find, argument_text(name)));
}

List *
catalog_find_models_by_target(Oid target)
{
	static Statement find = {SELECT_IDENTITY "WHERE target = $1"};

	return read_identities(STATEMENT_EXECUTE(&find, argument_oid(target)));
}

List *
catalog_find_unbuilt_models(const char *target_schema, const char *target_name)
{
	static Statement find = {
		SELECT_IDENTITY
		"WHERE target IS NULL AND target_schema = $1 AND target_name = $2 AND NOT " IS_EPHEMERAL};

	return read_identities(
		STATEMENT_EXECUTE(&find, argument_text(target_schema), argument_text(target_name)));
}

List *
catalog_list_models(void)
{
	static Statement list = {SELECT_IDENTITY "ORDER BY model_id"};

	return read_identities(statement_execute(&list, InvalidSnapshot, NULL, 0));
}

Model *
catalog_find_model_by_id(int32 id)
{
	static Statement find = {SELECT_IDENTITY "WHERE model_id = $1"};

	return STATEMENT_EXECUTE(&find, argument_int(id)) > 0 ? read_identity(0) : NULL;
}

Model *
catalog_load_model(int32 id)
{
	static Statement load = {
		"SELECT *, " FROM_CONFIG ", " OIDS_AS_NUMBERS ", "
		"changed_at > last_success_at AS is_edited, "
		"EXISTS (SELECT FROM incmodel.consumer WHERE model_id = $1) AS is_consumer "
		"FROM incmodel.definition d, (SELECT * FROM " PROGRESS_OF(
			"$1") ") p WHERE d.model_id = $1"};
	Model *model;

	if (STATEMENT_EXECUTE(&load, argument_int(id)) == 0)
		return NULL;
	model = read_identity(0);
	model->query = result_text(0, "query");
	model->node = result_text(0, "node");
	model->arguments = result_jsonb(0, "arguments");
	model->config = result_jsonb(0, "config");
	model->settings = result_jsonb(0, "settings");
	model->progress = read_progress(0);
	model->succeeded_at = result_time(0, "last_success_at");
	model->is_edited = result_bool(0, "is_edited");
	model->is_consumer = result_bool(0, "is_consumer");
	return model;
}

List *
catalog_load_upstreams(const List *targets)
{
	static Statement find = {"SELECT FROM incmodel.definition WHERE target = ANY ($1)"};
	static Statement load = {"SELECT model_name, target, p.*, " OIDS_AS_NUMBERS
							 " FROM incmodel.definition d, LATERAL (SELECT * FROM " PROGRESS_OF(
								 "d.model_id") ") p "
											   "WHERE target = ANY ($1) ORDER BY p.model_id"};
	uint64 count = targets == NIL ? 0 : STATEMENT_EXECUTE(&find, argument_oids(targets));
	List *upstreams = NIL;

	/*
	 * Merely starting the wide statement takes several times as long as finding that there is none.
	 */
	if (count > 0)
		count = STATEMENT_EXECUTE(&load, argument_oids(targets));
	for (uint64 row = 0; row < count; row++)
	{
		Upstream *upstream = palloc(sizeof(Upstream));

		upstream->id = result_int32(row, "model_id");
		upstream->name = result_text(row, "model_name");
		upstream->target = result_oid(row, "target");
		upstream->progress = read_progress(row);
		upstreams = lappend(upstreams, upstream);
	}
	return upstreams;
}

/* Identifies the row versions that a snapshot sees of one model. */
static char *
model_version(int32 id, Snapshot snapshot)
{
	static Statement version = {"SELECT d.xmin || '/'::text || p.xmin AS version "
								"FROM incmodel.definition d JOIN incmodel.progress p "
								"USING (model_id) WHERE model_id = $1"};
	Argument argument = argument_int(id);

	if (statement_execute(&version, snapshot, &argument, 1) == 0)
		return NULL;
	return result_text(0, "version");
}

bool
catalog_model_is_newer_than_snapshot(int32 id)
{
	char *seen = model_version(id, GetTransactionSnapshot());

	return !text_equal(seen, model_version(id, InvalidSnapshot));
}

void
catalog_insert_model(Model *model)
{
	static Statement insert = {
		"WITH d AS (INSERT INTO incmodel.definition (schema_name, model_name, owner, query, "
		"arguments, config, settings, target_schema, target_name, node, changed_at) "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, now()) RETURNING model_id) "
		"INSERT INTO incmodel.progress (model_id) SELECT model_id FROM d RETURNING model_id"};

	STATEMENT_EXECUTE(&insert, argument_text(model->schema), argument_text(model->name),
					  argument_oid(model->owner), argument_text(model->query),
					  argument_jsonb(model->arguments), argument_jsonb(model->config),
					  argument_jsonb(model->settings), argument_text(model->target_schema),
					  argument_text(model->target_name), argument_text(model->node));
	model->id = result_int32(0, "model_id");
}

void
catalog_update_definition(const Model *model, bool is_edit)
{
	static Statement update = {
		"UPDATE incmodel.definition "
		"SET query = $2, arguments = $3, config = $4, settings = $5, target_schema = $6, target_name = $7, node = $9, "
		"changed_at = CASE WHEN $8 THEN clock_timestamp() ELSE changed_at END WHERE model_id = $1 "
		"AND (query, arguments, config, settings, target_schema, target_name, node) IS DISTINCT FROM ($2, $3, $4, $5, $6, $7, $9)"};

	STATEMENT_EXECUTE(&update, argument_int(model->id), argument_text(model->query),
					  argument_jsonb(model->arguments), argument_jsonb(model->config),
					  argument_jsonb(model->settings), argument_text(model->target_schema),
					  argument_text(model->target_name), argument_bool(is_edit),
					  argument_text(model->node));
}

void
catalog_touch_definition(int32 id)
{
	static Statement update = {
		"UPDATE incmodel.definition SET changed_at = clock_timestamp() WHERE model_id = $1"};

	STATEMENT_EXECUTE(&update, argument_int(id));
}

void
catalog_delete_model(int32 id)
{
	static Statement delete_model = {
		"WITH d AS (DELETE FROM incmodel.definition WHERE model_id = $1), "
		"b AS (DELETE FROM incmodel.batch_ledger WHERE model_id = $1), "
		"e AS (DELETE FROM incmodel.edit WHERE model_id = $1), "
		"f AS (DELETE FROM incmodel.follower WHERE $1 IN (model_id, upstream_id)), "
		"r AS (DELETE FROM incmodel.rewind WHERE $1 IN (model_id, upstream_id)) "
		"DELETE FROM incmodel.progress WHERE model_id = $1"};

	STATEMENT_EXECUTE(&delete_model, argument_int(id));
}

static bool
try_update_progress(const Model *model, ProgressUpdate cause)
{
	static Statement update = {
		"WITH d AS (UPDATE incmodel.definition SET target = $2, owner = $3 "
		"WHERE model_id = $1 AND (target::oid, owner::oid) IS DISTINCT FROM ($2, $3)) "
		"UPDATE incmodel.progress SET built_as = $4, built_key = $5, view_definition = $6, "
		"adopted = $7, mark_column = $8, mark = $9, pending_mark = $10, pending_at = $11, "
		"horizon = $12, complete_columns = $14, constraints = $15, view_sql = $16, built_slicing = $17, earliest_event = $18, "
		"keys_are_unique = $19, grants = $20, refreshed_at = $21, inputs = $22, tracked_as = $23, "
		"last_change_id = $24, has_rows = $25, grantees = $26, granted_as = $27, hook_objects = $28, identity_columns = $29, holds = $30, "
		"logic = $31, logic_digest = $32, opaque_inputs = $33, mark_sources = $34, source_marks = $35, "
		"mark_witness = $36, followers = $37, unfilled_columns = $38, logic_tables = $39, "
		"logic_table_names = $40, retention = $41, retention_column = $42, lowest_stamp = $44, "
		"revision = (revision + $43) % 2000000000, "
		"last_success_at = CASE WHEN $13 THEN clock_timestamp() ELSE last_success_at END "
		"WHERE ctid = (SELECT ctid FROM " PROGRESS_OF("$1") ")"};
	const Progress *progress = &model->progress;
	List *privileges = NIL;
	List *grantees = NIL;
	ListCell *cell;

	foreach(cell, progress->grants)
	{
		privileges =
			lappend(privileges, unconstify(char *, ((MadeGrant *) lfirst(cell))->privilege));
		grantees = lappend_oid(grantees, ((MadeGrant *) lfirst(cell))->grantee);
	}
	return STATEMENT_EXECUTE(
			   &update, argument_int(model->id), argument_oid(model->target),
			   argument_oid(model->owner), argument_text(progress->built_as),
			   argument_texts(progress->built_key), argument_text(progress->view_definition),
			   argument_bool(progress->adopted), argument_text(progress->mark_column),
			   argument_text(progress->mark), argument_text(progress->pending_mark),
			   argument_time(progress->pending_at), argument_time(progress->horizon),
			   argument_bool(cause == UPDATE_BY_SUCCESS),
			   argument_texts(progress->complete_columns), argument_texts(progress->constraints),
			   argument_text(progress->view_sql), argument_texts(progress->built_grouping),
			   argument_text(progress->earliest_event), argument_bool(progress->keys_are_unique),
			   argument_texts(privileges), argument_time(progress->refreshed_at),
			   argument_ids(progress->inputs), argument_text(progress->tracked_as),
			   argument_int(progress->last_change_id), argument_bool(progress->has_rows),
			   argument_oids(grantees), argument_text(progress->granted_as),
			   argument_texts(progress->hook_objects), argument_texts(progress->identity_columns),
			   argument_text(progress->holds), argument_texts(progress->logic),
			   argument_texts(progress->logic_digest), argument_ids(progress->opaque_inputs),
			   argument_oids(progress->mark_sources), argument_texts(progress->source_marks),
			   argument_texts(progress->mark_witness), argument_ids(progress->followers),
			   argument_texts(progress->unfilled_columns), argument_oids(progress->logic_tables),
			   argument_texts(progress->logic_table_names), argument_text(progress->retention),
			   argument_text(progress->retention_column), argument_int(cause != UPDATE_BY_COMMAND),
			   argument_text(progress->lowest_stamp)) > 0;
}

/* The row moves if DROP OWNED updates it at the same moment. */
void
catalog_update_progress(const Model *model, ProgressUpdate cause)
{
	while (!try_update_progress(model, cause) && catalog_load_model(model->id) != NULL)
		CHECK_FOR_INTERRUPTS();
}

void
catalog_replace_target(Oid former, Oid target)
{
	static Statement replace = {"UPDATE incmodel.definition SET target = $2 WHERE target = $1"};

	STATEMENT_EXECUTE(&replace, argument_oid(former), argument_oid(target));
}

void
catalog_insert_orphan(Oid target)
{
	static Statement insert = {"INSERT INTO incmodel.orphan VALUES ($1) ON CONFLICT DO NOTHING"};

	STATEMENT_EXECUTE(&insert, argument_oid(target));
}

bool
catalog_is_orphan(Oid relation)
{
	static Statement find = {"SELECT FROM incmodel.orphan WHERE relation = $1"};

	return STATEMENT_EXECUTE(&find, argument_oid(relation)) > 0;
}

void
catalog_remember_owners(void)
{
	/* Every DROP comes here, and none may wait for a model; a row's holder stores the owner too. */
	static Statement remember = {
		"UPDATE incmodel.definition d SET owner = changed.relowner FROM ("
		"SELECT model_id, relowner FROM incmodel.definition m JOIN pg_class c ON c.oid = m.target "
		"WHERE m.owner <> relowner FOR UPDATE OF m SKIP LOCKED) changed "
		"WHERE d.model_id = changed.model_id"};

	statement_execute(&remember, InvalidSnapshot, NULL, 0);
}

#define DROPPED_RELATIONS                                                                          \
	"ANY (ARRAY(SELECT objid FROM pg_event_trigger_dropped_objects() WHERE classid = 'pg_class'::regclass AND objsubid = 0))"

void
catalog_forget_dropped_targets(void)
{
	static Statement forget = {
		"WITH d AS (UPDATE incmodel.definition SET target = NULL WHERE target = " DROPPED_RELATIONS
		" RETURNING model_id), "
		"b AS (DELETE FROM incmodel.batch_ledger WHERE model_id IN (SELECT model_id FROM d)) "
		"UPDATE incmodel.progress SET mark = NULL WHERE model_id IN (SELECT model_id FROM d)"};
	static Statement forget_orphans = {
		"DELETE FROM incmodel.orphan WHERE relation = " DROPPED_RELATIONS};

	statement_execute(&forget, InvalidSnapshot, NULL, 0);
	if (catalog_is_current())
		statement_execute(&forget_orphans, InvalidSnapshot, NULL, 0);
}
