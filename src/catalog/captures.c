/*
 * captures.c
 *	  Which tables' changes are logged, and which models consume them.
 */
#include "postgres.h"

#include "catalog/captures.h"
#include "catalog/statement.h"

/*
 * A dump leaves out the models of dropped roles, whose consumers must not hold the log back.  The
 * constant stands in for its column until ALTER EXTENSION UPDATE has added that.
 */
#define SELECT_CONSUMERS                                                                           \
	"SELECT c.*, source, false AS reads_packs FROM incmodel.consumer c "                           \
	"JOIN incmodel.capture USING (capture_id) JOIN incmodel.definition USING (model_id) "

static Capture
read_capture(uint64 row)
{
	return (Capture){result_int32(row, "capture_id"), result_oid(row, "source")};
}

static List *
read_captures(uint64 count)
{
	List *captures = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Capture *capture = palloc(sizeof(Capture));

		*capture = read_capture(row);
		captures = lappend(captures, capture);
	}
	return captures;
}

bool
catalog_has_captures(void)
{
	static Statement any = {"SELECT FROM incmodel.capture LIMIT 1"};

	return statement_execute(&any, InvalidSnapshot, NULL, 0) > 0;
}

Capture
catalog_find_capture(Oid source)
{
	static Statement find = {"SELECT * FROM incmodel.capture WHERE source = $1"};

	return STATEMENT_EXECUTE(&find, argument_oid(source)) > 0 ? read_capture(0)
															  : (Capture){0, source};
}

Capture
catalog_insert_capture(Oid source)
{
	static Statement insert = {"INSERT INTO incmodel.capture (source) VALUES ($1) RETURNING *"};

	STATEMENT_EXECUTE(&insert, argument_oid(source));
	return read_capture(0);
}

void
catalog_delete_capture(int32 id)
{
	static Statement remove = {
		"WITH m AS (DELETE FROM incmodel.capture_member WHERE capture_id = $1), "
		"c AS (DELETE FROM incmodel.consumer WHERE capture_id = $1) "
		"DELETE FROM incmodel.capture WHERE capture_id = $1"};

	STATEMENT_EXECUTE(&remove, argument_int(id));
}

List *
catalog_find_captures(const List *relations)
{
	static Statement find = {
		"SELECT * FROM incmodel.capture WHERE capture_id IN (SELECT capture_id "
		"FROM incmodel.capture_member WHERE relation = ANY ($1)) ORDER BY 1"};

	return read_captures(STATEMENT_EXECUTE(&find, argument_oids(relations)));
}

List *
catalog_list_captures(void)
{
	static Statement list = {"SELECT * FROM incmodel.capture ORDER BY 1"};

	return read_captures(statement_execute(&list, InvalidSnapshot, NULL, 0));
}

List *
catalog_forget_dropped_members(void)
{
	static Statement forget = {
		"WITH m AS (DELETE FROM incmodel.capture_member WHERE relation = ANY (ARRAY("
		"SELECT objid FROM pg_event_trigger_dropped_objects() "
		"WHERE classid = 'pg_class'::regclass AND objsubid = 0)) RETURNING capture_id) "
		"SELECT * FROM incmodel.capture WHERE capture_id IN (TABLE m) ORDER BY 1"};

	return read_captures(statement_execute(&forget, InvalidSnapshot, NULL, 0));
}

static List *
find_dropped_parts(Statement *find)
{
	uint64 count = statement_execute(find, InvalidSnapshot, NULL, 0);
	List *parts = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		DroppedPart *part = palloc(sizeof(DroppedPart));

		*part = (DroppedPart){result_oid(row, "relation"), result_text(row, "name")};
		parts = lappend(parts, part);
	}
	return parts;
}

List *
catalog_find_dropped_triggers(void)
{
	static Statement find = {
		"SELECT to_regclass(format('%I.%I', address_names[1], address_names[2])) AS relation, address_names[3] AS name "
		"FROM pg_event_trigger_dropped_objects() WHERE object_type = 'trigger' AND original "
		"AND starts_with(address_names[3], '" CAPTURE_TRIGGER_PREFIX "')"};

	return find_dropped_parts(&find);
}

List *
catalog_find_cascaded_columns(void)
{
	static Statement find = {
		"SELECT objid AS relation, address_names[3] AS name FROM pg_event_trigger_dropped_objects() "
		"WHERE object_type IN ('table column', 'composite type column') AND NOT original"};

	return find_dropped_parts(&find);
}

List *
catalog_load_members(int32 capture_id)
{
	static Statement load = {"SELECT relation FROM incmodel.capture_member WHERE capture_id = $1"};
	uint64 count = STATEMENT_EXECUTE(&load, argument_int(capture_id));
	List *members = NIL;

	for (uint64 row = 0; row < count; row++)
		members = lappend_oid(members, result_oid(row, "relation"));
	return members;
}

void
catalog_change_members(int32 capture_id, const List *added, const List *removed)
{
	static Statement change = {
		"WITH d AS (DELETE FROM incmodel.capture_member WHERE capture_id = $1 AND relation = ANY ($3)) "
		"INSERT INTO incmodel.capture_member SELECT unnest($2), $1"};

	STATEMENT_EXECUTE(&change, argument_int(capture_id), argument_oids(added),
					  argument_oids(removed));
}

static List *
read_consumers(uint64 count)
{
	List *consumers = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Consumer *consumer = palloc(sizeof(Consumer));
		int bounds;

		*consumer = (Consumer){
			.model_id = result_int32(row, "model_id"),
			.capture = read_capture(row),
			.columns = result_texts(row, "columns"),
			.is_stream = result_bool(row, "is_stream"),
			.reads_packs = result_bool(row, "reads_packs"),
			.has_started = result_bool(row, "has_started"),
			.position.last = result_int64(row, "position"),
			.position.holes = (ChangeRange *) result_ints(row, "holes", &bounds),
			.swept_to = result_int64(row, "swept_to"),
		};
		consumer->position.hole_count = bounds / 2;
		consumers = lappend(consumers, consumer);
	}
	return consumers;
}

List *
catalog_consumers_of_model(int32 model_id)
{
	static Statement load = {SELECT_CONSUMERS "WHERE model_id = $1 ORDER BY source"};

	return read_consumers(STATEMENT_EXECUTE(&load, argument_int(model_id)));
}

List *
catalog_consumers_of_capture(int32 capture_id)
{
	static Statement load = {SELECT_CONSUMERS "WHERE capture_id = $1"};

	return read_consumers(STATEMENT_EXECUTE(&load, argument_int(capture_id)));
}

void
catalog_store_consumer(const Consumer *consumer)
{
	static Statement store = {
		"INSERT INTO incmodel.consumer VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "
		"ON CONFLICT (model_id, capture_id) DO UPDATE SET columns = $3, is_stream = $4, "
		"has_started = $5, position = $6, holes = $7, swept_to = $8, reads_packs = $9"};
	const Position *position = &consumer->position;

	STATEMENT_EXECUTE(&store, argument_int(consumer->model_id), argument_int(consumer->capture.id),
					  argument_texts(consumer->columns), argument_bool(consumer->is_stream),
					  argument_bool(consumer->has_started), argument_int(position->last),
					  argument_ints((const int64 *) position->holes, 2 * position->hole_count),
					  argument_int(consumer->swept_to), argument_bool(consumer->reads_packs));
}

void
catalog_delete_consumer(const Consumer *consumer)
{
	static Statement remove = {
		"DELETE FROM incmodel.consumer WHERE model_id = $1 AND capture_id = $2"};

	STATEMENT_EXECUTE(&remove, argument_int(consumer->model_id),
					  argument_int(consumer->capture.id));
}
