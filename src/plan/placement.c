/*
 * placement.c
 *	  What a run may do to a target with rows on other servers, and option distribute_by.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_foreign_table.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/rls.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/config.h"
#include "base/text.h"
#include "feed/feed.h"
#include "feed/pushing.h"
#include "model/columns.h"
#include "plan/placement.h"
#include "query/colocation.h"
#include "query/lineage.h"
#include "target/changes.h"
#include "target/partitions.h"
#include "target/table.h"
#include "write/pushdown.h"

/* The foreign servers that this transaction may have read or written, to judge by its locks. */
static List *
servers_in_use(void)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *servers = NIL;
	HeapTuple entry;

	while ((entry = systable_getnext(scan)) != NULL)
	{
		Form_pg_foreign_table table = (Form_pg_foreign_table) GETSTRUCT(entry);
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, table->ftrelid);
		for (LOCKMODE mode = AccessShareLock; mode <= RowExclusiveLock; mode++)
			if (compat_holds_lock(&tag, mode))
				servers = list_append_unique_oid(servers, table->ftserver);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return servers;
}

/* postgres_fdw keeps a transaction's first snapshot, which may be older than the last run. */
void
placement_check_servers_are_unused(const Model *model)
{
	List *servers;
	ListCell *cell;

	if (model->progress.adopted || !partitions_divide(model->target))
		return;
	servers = servers_in_use();
	foreach(cell, servers != NIL ? partitions_foreign(model->target) : NIL)
	{
		Oid server = GetForeignTable(lfirst_oid(cell))->serverid;

		if (list_member_oid(servers, server))
			ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
					errmsg("this transaction has already used server \"%s\", which holds a "
						   "partition of the target",
						   GetForeignServer(server)->servername),
					errdetail("Its snapshot there could miss the rows that another run wrote."),
					errhint("Run the model in a transaction of its own, or with incmodel_build."));
	}
}

/* The column that option distribute_by names, or NULL. */
static const char *
wanted_column(const RunPlan *plan)
{
	TupleDesc columns = plan->rendered->columns;

	if (plan->options->distribute_by == NULL)
		return NULL;
	if (!citus_is_installed())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("option distribute_by needs extension citus"),
				errhint("Create that extension in this database, or remove the option."));
	return NameStr(TupleDescAttr(columns, columns_resolve(columns, plan->options->distribute_by,
														  "distribute_by"))
					   ->attname);
}

static const char *
present_column(const RunPlan *plan)
{
	AttrNumber column = plan->target.distribution_column;

	return column != InvalidAttrNumber
			   ? NameStr(TupleDescAttr(plan->target.columns, column - 1)->attname)
			   : NULL;
}

/* Without the option, a table stays as it came, or as it was distributed by hand. */
static bool
is_distributed_as_asked(const RunPlan *plan)
{
	const char *wanted = wanted_column(plan);

	return wanted == NULL || text_equal(wanted, present_column(plan));
}

static bool
disturbs_distribution_column(const RunPlan *plan)
{
	return plan->column_changes != NIL &&
		   list_member_int(changes_disturbed_columns(plan->column_changes),
						   plan->target.distribution_column);
}

bool
placement_needs_new_table(const RunPlan *plan)
{
	return plan->options->distribute_by != NULL &&
		   (!is_distributed_as_asked(plan) || disturbs_distribution_column(plan));
}

static void
refuse(const char *what, const char *where, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s is not supported on a target %s", what, where), errhint("%s", hint));
}

static void
check_foreign(const RunPlan *plan)
{
	const char *where = "with foreign partitions";
	const ModelOptions *options = plan->options;

	if (plan->column_changes != NIL)
		refuse("a change of columns", where,
			   "The tables on the other servers would not follow. Alter them and the target by "
			   "hand, and run again.");
	if (options->declared.is_enforced && options->declared.constraints != NIL)
		refuse("a contract's constraint", where,
			   "This server would not enforce it there. Declare a test instead.");
	if (plan->mode != RUN_INCREMENTAL || plan->feed_routine->recomputes)
		return;

	/* The other servers commit first, so a run that fails after that is in part repeated. */
	if (plan->job.policy.scope == SCOPE_NOTHING && plan->job.policy.reread_by == NO_COLUMN)
		refuse("append without a watermark", where,
			   "A run that failed while committing would append its rows again. Set a watermark, "
			   "or merge by a unique_key.");
	if (list_member_oid(lineage_tables(plan->select), plan->model->target))
		refuse("a query that reads its own target", where,
			   "A run that failed while committing would mislead the next one. Filter by option "
			   "watermark instead.");
}

static void
plan_distributed(RunPlan *plan, const char *column)
{
	WriteJob *job = &plan->job;

	if (disturbs_distribution_column(plan))
		refuse(psprintf("a change of column \"%s\"", column), "that is distributed by it",
			   "Set option distribute_by, and use incmodel_full_refresh.");
	if (job->backfill.columns != NIL)
		refuse("on_schema_change 'backfill'", "that Citus manages", "Use incmodel_full_refresh.");

	/* A unique index would have to include the column. */
	if (column != NULL &&
		!list_member_int(job->indexes.key, columns_find_exact(plan->table, column) + 1))
		job->indexes.key_is_unique = false;
	job->has_new_partitions_only = false;
}

void
placement_check_replacement(const RunPlan *plan)
{
	if (OidIsValid(plan->obsolete_target) && plan->target.has_foreign_partitions)
		refuse("replacing the table", "with foreign partitions",
			   "Keep materialized, partition_by, distribute_by and the partition column as they "
			   "were, or detach those partitions first.");
}

/*
 * After a failed commit, some servers hold the run's rows and others do not.  The stored progress
 * has then not moved, but any that is taken from the rows would skip the missing ones.
 */
void
placement_check_progress(const RunPlan *plan)
{
	const Model *model = plan->model;
	bool has_watermark = plan->options->watermark != NULL;
	bool is_empty;

	if (plan->mode != RUN_INCREMENTAL || !plan->feed_routine->remembers ||
		!partitions_divide(model->target) || partitions_foreign(model->target) == NIL)
		return;
	is_empty = target_is_empty(model->target);
	if (model->progress.adopted ? is_empty || plan->feed_routine->recomputes
								: !is_empty || !model->progress.has_rows)
		return;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			is_empty ? errmsg("the target has foreign partitions, and was emptied")
					 : errmsg("the target has foreign partitions, and rows that the model has no "
							  "record of"),
			errdetail(
				"Its rows cannot tell how far it is loaded, since the servers commit one by one."),
			has_watermark && !is_empty
				? errhint("Use incmodel_set_watermark, or incmodel_full_refresh.")
				: errhint("Use incmodel_full_refresh."));
}

void
placement_plan(RunPlan *plan)
{
	const char *where = "with rows on other servers";
	WriteJob *job = &plan->job;

	if (OidIsValid(plan->obsolete_target) && plan->target.is_in_citus &&
		wanted_column(plan) == NULL)
		refuse("replacing the table", "that Citus manages",
			   "Set option distribute_by, or the new table would be a local one.");
	if (!job->target_is_new && !is_distributed_as_asked(plan))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the target is not distributed by column \"%s\"", wanted_column(plan)),
				errhint("Rebuild the table with incmodel_full_refresh, or change option "
						"distribute_by."));

	job->is_remote = job->target_is_new
						 ? wanted_column(plan) != NULL
						 : plan->target.is_in_citus || plan->target.has_foreign_partitions;
	if (!job->is_remote)
		return;
	if (plan->options->predicates != NIL)
		refuse("option incremental_predicates", where,
			   "Remove the option: only the candidates' keys are looked up there.");
	if (!job->target_is_new && check_enable_rls(job->target, InvalidOid, false) == RLS_ENABLED)
		refuse("row security for the owner", where,
			   "Use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY.");

	if (job->target_is_new)
		plan_distributed(plan, wanted_column(plan));
	else if (plan->target.is_in_citus)
		plan_distributed(plan, present_column(plan));
	else
		check_foreign(plan);
}

static const char *
colocation_obstacle(const RunPlan *plan, const Select *select, const char *column)
{
	const char *obstacle = NULL;
	Oid source = colocation_find(select, column, plan->model->target, &obstacle);

	if (OidIsValid(source) && !plan->job.target_is_new &&
		!citus_are_colocated(source, plan->job.target))
		return psprintf("%s is not co-located with the target", sql_relation_name(source));
	return obstacle;
}

/* Also sets the job's distribution column. */
static const char *
distribution_obstacle(const RunPlan *plan, WriteJob *job)
{
	const char *column = job->target_is_new ? wanted_column(plan) : present_column(plan);
	const char *obstacle;

	if (incmodel_pushdown == PUSHDOWN_OFF)
		return "incmodel.pushdown is off";
	if (column == NULL || columns_find_exact(job->layout->columns, column) < 0)
		return "the target is not distributed by a column of the query";
	job->distributed_by = columns_find_exact(job->layout->columns, column);
	obstacle = colocation_obstacle(plan, plan->rendered, column);
	return obstacle == NULL && plan->feed->full != NULL
			   ? colocation_obstacle(plan, plan->feed->full, column)
			   : obstacle;
}

void
placement_consider_pushdown(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	WriteJob *job = reading->job;
	bool is_in_citus = job->is_remote && (job->target_is_new || plan->target.is_in_citus);

	if (!is_in_citus && (job->is_remote || incmodel_pushdown != PUSHDOWN_ALWAYS))
		return;
	job->distributed_by = NO_COLUMN;
	job->why_not_pushed = is_in_citus ? distribution_obstacle(plan, job) : NULL;
	if (job->why_not_pushed == NULL)
		job->why_not_pushed = pushdown_obstacle(job);
	if (job->why_not_pushed == NULL)
		job->why_not_pushed = pushing_obstacle(reading);
	if (job->why_not_pushed == NULL)
		write_push_down(job);
}

void
placement_apply(const RunPlan *plan, Oid target)
{
	const char *column = wanted_column(plan);
	const char *obstacle;

	if (column != NULL)
		citus_distribute(target, column,
						 colocation_find(plan->rendered, column, plan->model->target, &obstacle));
}
