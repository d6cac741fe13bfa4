/*
 * following.c
 *	  Reading again what an incremental upstream has written behind a model's mark, or into its
 *	  done windows.
 *
 * A model registers as a follower of some columns of the upstream.  From then on, each run of that
 * upstream leaves a rewind with the values that it wrote there (announce.c).
 *
 * An upstream's run that overlaps the registration does not know of it.  So the follower notes
 * which revision of the upstream's progress it has seen, and the upstream notes from which revision
 * on it has known the follower.  If there are revisions in between, anything may have been written.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/following.h"
#include "feed/refusal.h"
#include "feed/retention.h"
#include "progress/mark.h"
#include "query/conditions.h"
#include "query/lineage.h"
#include "query/scan.h"
#include "target/table.h"

/* Each is an index scan of its own. */
#define RANGES_PER_SCAN 64

/* The columns that the stamp reads, if they are all times or all numbers of one type. */
static void
choose_tracer(Following *following)
{
	CoalesceExpr *first = makeNode(CoalesceExpr);

	foreach_ptr(Var, column, pull_var_clause((Node *) following->stamp->key, 0))
	{
		Oid type = getBaseType(column->vartype);

		if ((!mark_is_time(type) && (!mark_is_number(type) || following->follower.by_window)) ||
			(first->args != NIL && column->vartype != first->coalescetype))
		{
			following->follower.columns = NIL;
			return;
		}
		first->coalescetype = column->vartype;
		first->args = lappend(first->args, column);
		following->follower.columns =
			lappend(following->follower.columns,
					get_attname(following->stamp->occurrence->relation, column->varattno, false));
	}
	following->tracer = list_length(first->args) == 1 ? linitial(first->args) : (Expr *) first;
}

static bool
same_names(const List *left, const List *right)
{
	return text_equal(text_join(left, "\n"), text_join(right, "\n"));
}

static const Follower *
find_stored(const List *stored, const Follower *wanted)
{
	foreach_ptr(const Follower, follower, stored)
		if (follower->upstream_id == wanted->upstream_id &&
			follower->by_window == wanted->by_window &&
			same_names(follower->columns, wanted->columns))
			return follower;
	return NULL;
}

static int64
revision_known_from(const Upstream *upstream, int32 model_id)
{
	const List *pairs = upstream->progress.followers;

	for (int i = 0; i + 1 < list_length(pairs); i += 2)
		if (list_nth_int(pairs, i) == model_id)
			return list_nth_int(pairs, i + 1);
	return upstream->progress.revision;
}

static Following *
follow(const RunPlan *plan, Feed *feed, const Upstream *upstream, const Stamp *stamp,
	   const List *stored, bool by_window)
{
	Following *following = palloc(sizeof(Following));
	const Follower *before;

	*following = (Following){stamp,
							 {upstream->id, plan->model->id, .by_window = by_window,
							  .seen_revision = upstream->progress.revision}};
	choose_tracer(following);
	before = find_stored(stored, &following->follower);
	following->is_anywhere =
		before != NULL && revision_known_from(upstream, plan->model->id) > before->seen_revision;
	feed->follows_anew |= before == NULL || following->is_anywhere;

	foreach_ptr(Rewind, rewind, feed->rewinds)
		if (rewind->upstream_id != upstream->id)
			continue;
		else if (same_names(rewind->columns, following->follower.columns) && rewind->low != NULL)
			following->ranges = lappend(following->ranges, rewind);
		else
			following->is_anywhere |= before == NULL || rewind->low == NULL;
	return following;
}

/* The model would take the missing rows for deleted ones, and move on past them. */
void
following_check_unlogged(const RunPlan *plan, Feed *feed)
{
	List *emptied = NIL;

	foreach_oid(table, plan->options->as_loaded || plan->feed_routine->recomputes
						   ? NIL
						   : lineage_tables(plan->rendered))
		if (table != plan->model->target && get_rel_persistence(table) == RELPERSISTENCE_UNLOGGED &&
			target_is_empty(table))
			emptied = lappend_oid(emptied, table);
	foreach_ptr(const Upstream, upstream, catalog_load_upstreams(emptied))
		if (upstream->progress.has_rows)
			refusal_note(feed, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
						 psprintf("upstream model \"%s\" is unlogged, and has lost its rows",
								  upstream->name),
						 "A crash or a failover empties an unlogged table.",
						 "Run that model first, as incmodel_build does.");
}

void
following_plan(const RunPlan *plan, Feed *feed, const List *stamps, bool by_window)
{
	List *relations = NIL;
	List *upstreams = NIL;
	List *stored;

	foreach_ptr(const Stamp, stamp, stamps)
		relations = lappend_oid(relations, stamp->occurrence->relation);
	foreach_ptr(Upstream, upstream,
				catalog_load_upstreams(list_delete_oid(relations, plan->model->target)))
		if (text_equal(upstream->progress.built_as,
					   options_materialization_name(MATERIALIZED_INCREMENTAL)))
			upstreams = lappend(upstreams, upstream);
	if (upstreams == NIL)
		return;

	stored = catalog_followed_by(plan->model->id);
	feed->rewinds = catalog_load_rewinds(plan->model->id);
	foreach_ptr(const Upstream, upstream, upstreams)
		foreach_ptr(const Stamp, stamp, stamps)
			if (stamp->occurrence->relation == upstream->target)
			{
				Following *following = follow(plan, feed, upstream, stamp, stored, by_window);
				const Var *column = (Var *) stamps_base((Node *) stamp->key);

				following->complete_since =
					IsA(column, Var) && column->varattno > 0
						? retention_complete_since(upstream, column->varattno)
						: DT_NOBEGIN;
				feed->followed = lappend(feed->followed, following);
			}
}

static Expr *
compare_with(const Expr *tracer, const char *operator_name, const char *number)
{
	Oid type = getBaseType(exprType((const Node *) tracer));
	Const *value = mark_is_time(type)
					   ? makeConst(type == TIMESTAMPTZOID ? type : TIMESTAMPOID, -1, InvalidOid,
								   sizeof(Timestamp), TimestampGetDatum(strtoi64(number, NULL, 10)),
								   false, FLOAT8PASSBYVAL)
					   : makeConst(NUMERICOID, -1, InvalidOid, -1,
								   mark_from_text(NUMERICOID, number).value, false, false);

	return conditions_compare(copyObject((Node *) tracer), operator_name, (Node *) value);
}

void
following_scan(const Following *following, Oid type, RowCallback callback, void *state)
{
	Node *key = (Node *) following->stamp->key;
	List *outputs = list_make1(coerce_to_target_type(NULL, key, exprType(key), type, -1,
													 COERCION_EXPLICIT, COERCE_IMPLICIT_CAST, -1));
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	List *conditions = NIL;

	if (following->is_anywhere)
		scan_table(following->stamp->occurrence, outputs, NULL, snapshot, callback, state);
	foreach_ptr(const Rewind, range, following->is_anywhere ? NIL : following->ranges)
	{
		Expr *condition = compare_with(following->tracer, ">=", range->low);

		conditions = lappend(
			conditions, range->high == NULL
							? condition
							: make_andclause(list_make2(
								  condition, compare_with(following->tracer, "<", range->high))));
		if (list_length(conditions) < RANGES_PER_SCAN && range != llast(following->ranges))
			continue;
		scan_table(following->stamp->occurrence, outputs,
				   list_length(conditions) > 1 ? make_orclause(conditions) : linitial(conditions),
				   snapshot, callback, state);
		conditions = NIL;
	}
	UnregisterSnapshot(snapshot);
}

void
following_store(const RunPlan *plan)
{
	const Feed *feed = plan->feed;
	List *followers = NIL;

	foreach_ptr(Following, following, feed->followed)
		followers = lappend(followers, &following->follower);
	if (feed->follows_anew || plan->model->is_edited)
		catalog_replace_followed(plan->model->id, followers);
	catalog_delete_rewinds(plan->model->id, feed->rewinds);
}
