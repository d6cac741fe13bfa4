/*
 * defaults.c
 *	  The default options that roles have stored.
 */
#include "postgres.h"

#include "catalog/defaults.h"
#include "catalog/roles.h"
#include "catalog/statement.h"

List *
catalog_load_defaults(Oid owner)
{
	static Statement load = {"SELECT * FROM incmodel.defaults WHERE owner = $1"};
	uint64 count = STATEMENT_EXECUTE(&load, argument_oid(owner));
	List *all = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		StoredDefaults *stored = palloc(sizeof(StoredDefaults));

		*stored = (StoredDefaults){result_text(row, "schema_name"), result_jsonb(row, "config")};
		if (result_bool(row, "has_rival"))
			catalog_refuse_rivals(stored->schema[0] != '\0'
									  ? psprintf("the defaults for schema %s", stored->schema)
									  : "the defaults",
								  "incmodel_set_defaults");
		all = lappend(all, stored);
	}
	return all;
}

bool
catalog_store_defaults(Oid owner, const char *schema, const Jsonb *config)
{
	static Statement remove = {
		"WITH former AS (DELETE FROM incmodel.defaults WHERE owner = $1 AND schema_name = $2 RETURNING config) "
		"SELECT WHERE (SELECT config -> 'vars' FROM former) IS DISTINCT FROM $3 -> 'vars'"};
	static Statement store = {
		"INSERT INTO incmodel.defaults (owner, schema_name, config) VALUES ($1, $2, $3)"};

	bool has_other_vars;

	catalog_lock_entries(owner);
	has_other_vars = STATEMENT_EXECUTE(&remove, argument_oid(owner), argument_text(schema),
									   argument_jsonb(config)) > 0;
	if (config != NULL)
		STATEMENT_EXECUTE(&store, argument_oid(owner), argument_text(schema),
						  argument_jsonb(config));
	return has_other_vars;
}
