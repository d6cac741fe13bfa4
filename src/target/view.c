/*
 * view.c
 *	  A target that is a view.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_rewrite.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "base/depend.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "target/types.h"
#include "target/view.h"

/*
 * Changes when the query means something else, and when the view is replaced by hand.  The two
 * texts cannot be compared with each other: a stored view is printed with other qualifiers.
 */
static char *
fingerprint(Oid view, const Select *select)
{
	Relation relation = table_open(view, AccessShareLock);
	Query *stored = copyObject(get_view_query(relation));

	table_close(relation, NoLock);
	return psprintf("%s\n%s", pg_get_querydef(copyObject(select->analyzed), false),
					pg_get_querydef(stored, false));
}

bool
view_is_current(const Model *model, const Select *select)
{
	return model->progress.view_definition != NULL &&
		   text_equal(model->progress.view_definition, fingerprint(model->target, select));
}

/* CREATE OR REPLACE would reset options such as security_barrier. */
static const char *
options_clause(Oid view)
{
	const char *options = sql_first_value(
		psprintf("SELECT pg_catalog.array_to_string(reloptions, ', ') FROM pg_catalog.pg_class "
				 "WHERE oid OPERATOR(pg_catalog.=) %u::pg_catalog.oid",
				 view));

	return options == NULL ? "" : psprintf(" WITH (%s)", options);
}

bool
view_can_be_replaced(Oid view, TupleDesc columns)
{
	TupleDesc stored = sql_table_columns(view);

	for (int i = 0; i < stored->natts; i++)
		if (i >= columns->natts ||
			!types_equal(TupleDescAttr(stored, i), TupleDescAttr(columns, i)) ||
			!text_equal(sql_column(NULL, stored, i), sql_column(NULL, columns, i)))
			return false;
	return true;
}

List *
view_dependents(Oid relation, const List *columns)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());
	List *views = NIL;
	uint64 count;

	count = sql_query(psprintf("SELECT ev_class, refobjsubid FROM pg_depend JOIN pg_rewrite r "
							   "ON classid = 'pg_rewrite'::regclass AND objid = r.oid "
							   "WHERE refclassid = 'pg_class'::regclass AND refobjid = %u "
							   "AND ev_class <> refobjid AND ev_type = '1' ORDER BY 1",
							   relation));
	for (uint64 row = 0; row < count; row++)
		if (columns == NIL || list_member_int(columns, pg_strtoint32(sql_result(row, 1))))
			views = list_append_unique_oid(views, atooid(sql_result(row, 0)));
	role_leave(previous);
	return views;
}

List *
view_inputs(Oid view)
{
	Oid rule = get_rewrite_oid(view, ViewSelectRuleName, true);
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, depend_find_referenced(RewriteRelationId, rule))
	{
		Form_pg_depend entry = lfirst(cell);

		if (entry->refclassid == RelationRelationId && entry->refobjid != view)
			inputs = list_append_unique_oid(inputs, entry->refobjid);
	}
	return inputs;
}

void
view_store(Model *model, ModelName name, const Select *select)
{
	bool exists = OidIsValid(model->target);

	sql_execute(psprintf("CREATE %sVIEW %s%s AS %s", exists ? "OR REPLACE " : "",
						 quote_qualified_identifier(name.schema, name.name),
						 exists ? options_clause(model->target) : "", select->sql));

	model->target = get_relname_relid(name.name, get_namespace_oid(name.schema, false));
	model->progress.view_sql = select->sql;
	model->progress.view_definition = fingerprint(model->target, select);
}
