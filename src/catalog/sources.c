/*
 * sources.c
 *	  What source() resolves to.
 */
#include "postgres.h"

#include "catalog/roles.h"
#include "catalog/sources.h"
#include "catalog/statement.h"

static List *
read_sources(uint64 count)
{
	List *sources = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Source *source = palloc(sizeof(Source));

		*source = (Source){
			result_oid(row, "owner"),
			result_text(row, "relation"),
			result_text(row, "event_time"),
			result_bool(row, "has_rival"),
			result_jsonb(row, "config"),
			psprintf("%s.%s", result_text(row, "source_name"), result_text(row, "table_name"))};
		sources = lappend(sources, source);
	}
	return sources;
}

List *
catalog_find_sources(const char *source_name, const char *table_name)
{
	static Statement find = {
		"SELECT * FROM incmodel.source "
		"WHERE lower(source_name) = lower($1) AND lower(table_name) = lower($2) "
		"ORDER BY (source_name, table_name) <> ($1, $2), source_name, table_name, owner"};

	return read_sources(
		STATEMENT_EXECUTE(&find, argument_text(source_name), argument_text(table_name)));
}

List *
catalog_list_sources(void)
{
	static Statement list = {
		"SELECT * FROM incmodel.source ORDER BY source_name, table_name, owner"};

	return read_sources(statement_execute(&list, InvalidSnapshot, NULL, 0));
}

void
catalog_store_source(const char *source_name, const char *table_name, const Source *source)
{
	static Statement remove = {
		"DELETE FROM incmodel.source WHERE source_name = $1 AND table_name = $2 AND owner = $3"};
	static Statement store = {
		"INSERT INTO incmodel.source (source_name, table_name, owner, relation, event_time, config) VALUES ($1, $2, $3, $4, $5, $6)"};

	catalog_lock_entries(source->owner);
	STATEMENT_EXECUTE(&remove, argument_text(source_name), argument_text(table_name),
					  argument_oid(source->owner));
	if (source->relation != NULL)
		STATEMENT_EXECUTE(&store, argument_text(source_name), argument_text(table_name),
						  argument_oid(source->owner), argument_text(source->relation),
						  argument_text(source->event_time), argument_jsonb(source->config));
}
