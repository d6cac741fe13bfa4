/*
 * macros.c
 *	  The macros that roles have stored.
 */
#include "postgres.h"

#include "catalog/macros.h"
#include "catalog/roles.h"
#include "catalog/statement.h"

List *
catalog_load_macros(Oid owner)
{
	static Statement load = {"SELECT * FROM incmodel.macro WHERE owner = $1 ORDER BY macro_name"};
	uint64 count = STATEMENT_EXECUTE(&load, argument_oid(owner));
	List *macros = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		StoredMacro *macro = palloc(sizeof(StoredMacro));

		*macro = (StoredMacro){result_text(row, "macro_name"), result_text(row, "source"),
							   .changed_at = result_time(row, "changed_at")};
		if (result_bool(row, "has_rival"))
			catalog_refuse_rivals(psprintf("macro %s", macro->name), "incmodel_register_macros");
		macros = lappend(macros, macro);
	}
	return macros;
}

void
catalog_store_macros(Oid owner, const List *names, const List *sources)
{
	static Statement remove = {
		"DELETE FROM incmodel.macro m USING unnest($2, $3) n (name, text) "
		"WHERE owner = $1 AND macro_name = n.name AND (source <> n.text OR has_rival)"};
	static Statement store = {
		"INSERT INTO incmodel.macro (owner, macro_name, source, changed_at) "
		"SELECT $1, n.*, clock_timestamp() FROM unnest($2, $3) n (name, text) "
		"WHERE NOT EXISTS (SELECT FROM incmodel.macro WHERE owner = $1 AND macro_name = n.name)"};

	catalog_lock_entries(owner);
	STATEMENT_EXECUTE(&remove, argument_oid(owner), argument_texts(names), argument_texts(sources));
	STATEMENT_EXECUTE(&store, argument_oid(owner), argument_texts(names), argument_texts(sources));
}
