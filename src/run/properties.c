/*
 * properties.c
 *	  What options ask of a target apart from its rows: its name, indexes, grants and logging.
 *
 * Dropping an index blocks the table's readers, and so comes last if it can.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "run/properties.h"
#include "target/comments.h"
#include "target/declared_indexes.h"
#include "target/grants.h"
#include "target/long_values.h"

/* As in dbt, option schema may name one that does not exist yet. */
static void
ensure_schema(const RunPlan *plan, const char *schema)
{
	if (!text_equal(plan->options->schema, schema) || OidIsValid(get_namespace_oid(schema, true)))
		return;

	/* Another model's run may be creating it too. */
	catalog_lock_name(psprintf("schema %s", schema));
	if (!OidIsValid(get_namespace_oid(schema, true)))
		sql_execute(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
}

static IndexChanges
index_changes(const RunPlan *plan, Oid target)
{
	if (plan->options->materialized == MATERIALIZED_VIEW)
		return (IndexChanges){NIL};
	return declared_indexes_plan(target, plan->table, plan->options);
}

static void
execute(void *statement)
{
	sql_execute(statement);
}

/*
 * An index from the defaults is skipped if the table lacks its column or cannot support it.  Any
 * other error, such as a duplicate, fails the run.
 */
static void
create_indexes(const RunPlan *plan, const List *statements)
{
	ListCell *cell;

	foreach(cell, statements)
	{
		ErrorData *error = attempt(execute, lfirst(cell));

		if (error != NULL && !(text_list_contains(plan->options->defaulted, "indexes") &&
							   (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN ||
								error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED)))
			ReThrowError(error);
	}
}

static GrantChanges
grant_changes(const RunPlan *plan, Oid target)
{
	return grants_plan(target, plan->options->grants, &plan->progress,
					   plan->model->progress.built_as == NULL);
}

static char *
set_schema(const char *table, const char *schema)
{
	return psprintf("ALTER TABLE %s SET SCHEMA %s", table, quote_identifier(schema));
}

static List *
moving_statements(const RunPlan *plan)
{
	Oid target = plan->model->target;
	ModelName from = names_of_target(plan->model);
	ModelName to = plan->moves_to;
	List *statements = NIL;
	bool renames_first;

	if (to.name == NULL)
		return NIL;
	renames_first = OidIsValid(get_relname_relid(from.name, get_namespace_oid(to.schema, true)));
	if (!text_equal(from.schema, to.schema))
		foreach_oid(member, find_all_inheritors(target, AccessShareLock, NULL))
			if (get_rel_namespace(member) == get_rel_namespace(target))
				statements = lappend(
					statements, set_schema(member == target && renames_first
											   ? quote_qualified_identifier(from.schema, to.name)
											   : sql_relation_name(member),
										   to.schema));
	if (!text_equal(from.name, to.name))
		statements = list_insert_nth(
			statements, renames_first ? 0 : list_length(statements),
			psprintf("ALTER TABLE %s RENAME TO %s",
					 quote_qualified_identifier(renames_first ? from.schema : to.schema, from.name),
					 quote_identifier(to.name)));
	return statements;
}

void
properties_move(const RunPlan *plan, Model *model)
{
	const char *old_name = sql_relation_name(model->target);
	List *statements = moving_statements(plan);

	ensure_schema(plan, plan->moves_to.schema);
	sql_execute_all(statements);
	if (statements != NIL)
		ereport(NOTICE, errmsg("model \"%s\": target %s is now %s", model->name, old_name,
							   sql_relation_name(model->target)));
	model->target_schema = plan->moves_to.schema;
	model->target_name = plan->moves_to.name;
	model->is_resolved_anew = true;
}

/* ALTER TABLE ... SET LOGGED would show an older snapshot an empty table; only a swap may do it. */
static void
check_logging(const RunPlan *plan, Oid target, Warnings *warnings)
{
	bool is_unlogged = OidIsValid(target) && get_rel_persistence(target) == RELPERSISTENCE_UNLOGGED;

	if (is_unlogged != plan->options->unlogged && plan->options->materialized != MATERIALIZED_VIEW)
		warnings_add(warnings,
					 psprintf("the target is %s, though option unlogged is %s",
							  is_unlogged ? "unlogged" : "logged",
							  is_unlogged ? "not set" : "true"),
					 "Use incmodel_full_refresh, or ALTER TABLE ... SET LOGGED or SET UNLOGGED.");
}

void
properties_prepare(const RunPlan *plan, const WriteJob *job)
{
	if (plan->options->is_ephemeral)
		return;
	if (plan->mode == RUN_INITIAL)
	{
		ensure_schema(plan, plan->target_name.schema);
		return;
	}
	sql_execute_all(index_changes(plan, plan->model->target).in_the_way);
	if (job->identity.allows_null_keys)
		identity_release(plan->model->target, job->identity);
}

void
properties_finish(const RunPlan *plan, const WriteJob *job, Outcome *outcome)
{
	Model *model = outcome->model;
	IndexChanges indexes = index_changes(plan, model->target);
	GrantChanges grants = grant_changes(plan, model->target);

	if (plan->request->concessions.long_values)
		long_values_index(model->target, &job->indexes);
	create_indexes(plan, indexes.creations);
	sql_execute_all(grants.statements);
	sql_execute_all(comments_plan(model->target, plan->options, plan->renderer->deployment));
	if (grants.revoked != NIL)
		ereport(NOTICE,
				errmsg("model \"%s\": revoking what option grants does not list: %s",
					   plan->model->name, text_join(grants.revoked, ", ")),
				errhint("Add a role to the option to give it the privilege back."));
	model->progress.grants = grants.owned;
	model->progress.granted_as = grants.listed;
	check_logging(plan, model->target, outcome->warnings);

	sql_execute_all(list_concat(indexes.in_the_way, indexes.drops));
}

List *
properties_explain(const RunPlan *plan)
{
	IndexChanges indexes = index_changes(plan, plan->model->target);
	List *statements = list_concat(indexes.in_the_way, indexes.creations);

	statements = list_concat(statements, grant_changes(plan, plan->model->target).statements);
	return list_concat(moving_statements(plan), list_concat(statements, indexes.drops));
}
