/*
 * deployments.c
 *	  What a deployment has besides its models.
 */
#include "postgres.h"

#include "base/list.h"
#include "catalog/deployments.h"
#include "catalog/statement.h"

static List *
read_entries(uint64 count)
{
	List *entries = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Deployed *entry = palloc(sizeof(Deployed));

		*entry = (Deployed){result_text(row, "package"), result_text(row, "name"),
							result_text(row, "body")};
		entries = lappend(entries, entry);
	}
	return entries;
}

List *
catalog_load_deployed(const char *schema, const char *kind, const char *name)
{
	static Statement all = {
		"SELECT * FROM incmodel.deployed WHERE schema_name = $1 AND kind = $2 ORDER BY name, package"};
	static Statement named = {
		"SELECT * FROM incmodel.deployed WHERE schema_name = $1 AND kind = $2 AND name = $3 ORDER BY package"};

	return read_entries(name == NULL
							? STATEMENT_EXECUTE(&all, argument_text(schema), argument_text(kind))
							: STATEMENT_EXECUTE(&named, argument_text(schema), argument_text(kind),
												argument_text(name)));
}

void
catalog_store_deployed(const char *schema, const char *kind, const List *entries)
{
	static Statement remove = {
		"DELETE FROM incmodel.deployed WHERE schema_name = $1 AND kind = $2 "
		"AND NOT EXISTS (SELECT FROM unnest($3, $4, $5) e (n, p, b) WHERE (n, p, b) = (name, package, body))"};
	static Statement store = {
		"INSERT INTO incmodel.deployed SELECT $1, $2, e.* FROM unnest($3, $4, $5) e ON CONFLICT DO NOTHING"};
	List *names = NIL;
	List *packages = NIL;
	List *bodies = NIL;

	foreach_ptr(const Deployed, entry, entries)
	{
		names = lappend(names, unconstify(char *, entry->name));
		packages = lappend(packages, unconstify(char *, entry->package));
		bodies = lappend(bodies, unconstify(char *, entry->body));
	}
	STATEMENT_EXECUTE(&remove, argument_text(schema), argument_text(kind), argument_texts(names),
					  argument_texts(packages), argument_texts(bodies));
	STATEMENT_EXECUTE(&store, argument_text(schema), argument_text(kind), argument_texts(names),
					  argument_texts(packages), argument_texts(bodies));
}

List *
catalog_load_nodes(const char *schema)
{
	static Statement load = {
		"SELECT ''::text AS package, model_name AS name, node AS body FROM incmodel.definition WHERE schema_name = $1 AND node IS NOT NULL ORDER BY 2"};

	return read_entries(STATEMENT_EXECUTE(&load, argument_text(schema)));
}

void
catalog_forget_deployment(const char *schema)
{
	static Statement forget = {
		"DELETE FROM incmodel.deployed WHERE schema_name = $1 "
		"AND NOT EXISTS (SELECT FROM incmodel.definition WHERE schema_name = $1 AND node IS NOT NULL)"};

	STATEMENT_EXECUTE(&forget, argument_text(schema));
}
