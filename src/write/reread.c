/*
 * reread.c
 *	  Making it harmless for append to read a row twice.
 *
 * Only where the watermark values of the candidates and of the target overlap can a row be on
 * both sides, so the cost follows the lookback, not the size of either.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/compare.h"
#include "base/role.h"
#include "base/text.h"
#include "query/slice_keys.h"
#include "write/key.h"
#include "write/reread.h"

#define UNPAIRED "incmodel_unpaired"

/* Up to this many values are looked up one by one, and more as a range. */
#define MAX_LISTED_VALUES 100

struct Overlap
{
	const WriteJob *job;
	Form_pg_attribute column;
	SortSupportData order;
	MemoryContext context;
	NullableDatum highest_stored;

	Spool *candidates;
	NullableDatum lowest_candidate;
	bool has_null_candidate;
	KeySet *values; /* of the candidates that are not new; NULL if they are too many */
	RowDiff *diff;
	int64 unpaired_candidates; /* of those that are not new */
};

static NullableDatum
watermark_of(const Overlap *overlap, TupleTableSlot *row)
{
	NullableDatum result;

	result.value = slot_getattr(row, overlap->job->policy.reread_by + 1, &result.isnull);
	return result;
}

static int
compare(Overlap *overlap, NullableDatum a, NullableDatum b)
{
	return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &overlap->order);
}

static void
keep(Overlap *overlap, NullableDatum *kept, Datum value)
{
	MemoryContext previous = MemoryContextSwitchTo(overlap->context);

	if (!kept->isnull && !overlap->column->attbyval)
		pfree(DatumGetPointer(kept->value));
	kept->value = datumCopy(value, overlap->column->attbyval, overlap->column->attlen);
	kept->isnull = false;
	MemoryContextSwitchTo(previous);
}

static void
keep_highest_stored(TupleTableSlot *row, void *state)
{
	Overlap *overlap = state;
	bool isnull;

	keep(overlap, &overlap->highest_stored, slot_getattr(row, 1, &isnull));
}

static void
find_highest_stored(Overlap *overlap, const char *condition)
{
	const WriteJob *job = overlap->job;
	const char *column = sql_column(NULL, job->layout->columns, job->policy.reread_by);
	RoleSwitch previous = role_prefer_indexes();

	sql_for_each_row(psprintf("SELECT %s FROM %s WHERE %s %s ORDER BY 1 DESC LIMIT 1", column,
							  sql_relation_name(job->target), column, condition),
					 keep_highest_stored, overlap);
	role_leave(previous);
}

Overlap *
reread_begin(const WriteJob *job)
{
	Overlap *overlap = palloc0(sizeof(Overlap));

	overlap->job = job;
	overlap->column = TupleDescAttr(job->layout->columns, job->policy.reread_by);
	compare_prepare(&overlap->order, overlap->column);
	overlap->context = CurrentMemoryContext;
	overlap->highest_stored.isnull = true;
	overlap->lowest_candidate.isnull = true;
	/* A BRIN index can find a range of values, but not the highest. */
	if (job->policy.reread_mark != NULL)
		find_highest_stored(overlap,
							psprintf("OPERATOR(pg_catalog.>=) %s", job->policy.reread_mark));
	if (overlap->highest_stored.isnull)
		find_highest_stored(overlap, "IS NOT NULL");
	return overlap;
}

bool
reread_is_new(Overlap *overlap, TupleTableSlot *row)
{
	return compare(overlap, watermark_of(overlap, row), overlap->highest_stored) > 0;
}

static void
find_lowest_candidate(Overlap *overlap)
{
	TupleTableSlot *row;
	Oid type = getBaseType(overlap->column->atttypid);
	Oid key_type = keys_type(type, overlap->column->attcollation);
	int64 count = 0;

	/* A BRIN index would be read once for each value. */
	if (overlap->job->indexes.rising == 0 && OidIsValid(key_type))
		overlap->values = keys_create(key_type);
	spool_rewind(overlap->candidates);
	while ((row = spool_next(overlap->candidates)) != NULL)
	{
		NullableDatum value = watermark_of(overlap, row);

		if (overlap->values != NULL && !reread_is_new(overlap, row) &&
			(!keys_add(overlap->values, type, value.value, value.isnull) ||
			 (++count % MAX_LISTED_VALUES == 0 && keys_count(overlap->values) > MAX_LISTED_VALUES)))
			overlap->values = NULL;

		if (value.isnull)
			overlap->has_null_candidate = true;
		else if (overlap->lowest_candidate.isnull ||
				 compare(overlap, value, overlap->lowest_candidate) < 0)
			keep(overlap, &overlap->lowest_candidate, value.value);
	}
}

static char *
literal(const Overlap *overlap, Datum value)
{
	return sql_cast(quote_literal_cstr(sql_value_text(overlap->column->atttypid, value)),
					overlap->column);
}

/* The upper bound keeps out the rows that this run has inserted already. */
static char *
overlap_condition(Overlap *overlap)
{
	const char *column =
		sql_column(NULL, overlap->job->layout->columns, overlap->job->policy.reread_by);
	Oid at_least = get_negator(compare_less_operator(overlap->column));
	List *conditions =
		list_make1(overlap->has_null_candidate ? psprintf("%s IS NULL", column) : "false");

	/* Under a UNION, one branch may have lain still for long. */
	if (overlap->values != NULL)
		return keys_condition(overlap->values, overlap->column, column);
	if (!overlap->lowest_candidate.isnull && !overlap->highest_stored.isnull)
		conditions = lappend(
			conditions,
			psprintf("%s AND %s",
					 compare_sql(overlap->column, column, at_least,
								 literal(overlap, overlap->lowest_candidate.value)),
					 compare_sql(overlap->column, literal(overlap, overlap->highest_stored.value),
								 at_least, column)));
	return text_join(conditions, " OR ");
}

/* Pairs the candidates that are still free with the diff's stored rows, and returns the rest. */
static Spool *
pair_candidates(Overlap *overlap, RowSet *held)
{
	int64 held_before = held->count;
	int64 offered = 0;
	TupleTableSlot *row;
	Spool *unpaired;

	spool_rewind(overlap->candidates);
	for (int64 position = 0; (row = spool_next(overlap->candidates)) != NULL; position++)
	{
		if (row_set_contains(held, position) || reread_is_new(overlap, row))
			continue;
		diff_add_candidate(overlap->diff, row, position);
		offered++;
	}
	unpaired = diff_finish(overlap->diff, held);
	overlap->unpaired_candidates = offered - (held->count - held_before);
	return unpaired;
}

static void
add_stored_rows(Overlap *overlap, const char *condition)
{
	RoleSwitch previous = role_prefer_indexes();

	diff_add_named_where(overlap->diff, remote_stored_rows(overlap->job),
						 psprintf("(%s) AND %s", overlap_condition(overlap), condition), true);
	role_leave(previous);
}

static void
add_unpaired_rows(Overlap *overlap, Spool *places)
{
	spool_publish(places, UNPAIRED);
	add_stored_rows(overlap, "EXISTS (SELECT FROM " UNPAIRED " WHERE " DIFF_SAME_PLACE ")");
	spool_withdraw(places, UNPAIRED);
}

/* The first of the rows that are in one set and not in the other. */
static TupleTableSlot *
first_difference(Spool *rows, const RowSet *set, const RowSet *other)
{
	TupleTableSlot *row;

	spool_rewind(rows);
	for (int64 position = 0; (row = spool_next(rows)) != NULL; position++)
		if (row_set_contains(set, position) &&
			(other == NULL || !row_set_contains(other, position)))
			break;
	return row;
}

/*
 * A stored row and a candidate that are both left over, and could be one row, are taken to be one.
 */
static void
refuse_changed_rows(Overlap *overlap, Spool *unpaired, const RowSet *held)
{
	const WriteJob *job = overlap->job;
	RowSet *paired = row_set_create(overlap->candidates->count);

	for (int64 position = 0; position < overlap->candidates->count; position++)
		if (row_set_contains(held, position))
			row_set_add(paired, position);
	overlap->diff = diff_begin(job->layout->columns, job->policy.same_row);
	add_unpaired_rows(overlap, unpaired);
	spool_end(pair_candidates(overlap, paired));
	if (paired->count > held->count)
		ereport(
			ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
			errmsg("a row that append has read again has changed, although its watermark has not"),
			errdetail("The target has another row with %s.",
					  key_describe(first_difference(overlap->candidates, paired, held),
								   job->policy.same_row)),
			errhint(
				"If the source's rows change, merge them by a unique_key. If a column is computed anew, or set by a trigger, list it in volatile_columns. If rows come and go, set as_loaded=true."));
}

void
reread_refuse_held_rows(const WriteJob *job, Candidates *candidates)
{
	TupleDesc columns = job->layout->columns;
	RowSet *held = row_set_create(candidates_collected(candidates));
	RowDiff *diff;

	if (candidates_collected(candidates) == 0)
		return;
	diff = diff_begin(columns, sql_first_columns(columns->natts));
	diff_add_stored_where(diff, job->target, "true", false);
	diff_add_candidates(diff, candidates_spool(candidates));
	spool_end(diff_finish(diff, held));
	if (held->count > 0)
		ereport(
			ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg(
				"nothing filters the rows, and the run would append some that the target holds already"),
			errdetail("One of them is %s.",
					  key_describe(first_difference(candidates_spool(candidates), held, NULL),
								   sql_first_columns(columns->natts))),
			errhint(
				"Set a watermark or a unique_key, or materialized='table'. If every run is to add all rows again, name strategy append in the model."));
}

void
reread_skip_held_rows(Overlap *overlap, Remote *remote, Candidates *candidates)
{
	const WriteJob *job = overlap->job;
	TupleDesc columns = job->layout->columns;
	List *all_columns = sql_first_columns(columns->natts);
	RowSet *held = row_set_create(candidates_collected(candidates));
	Spool *unpaired;
	ListCell *overlooked;

	if (candidates_collected(candidates) == 0)
		return;
	overlap->candidates = candidates_spool(candidates);
	find_lowest_candidate(overlap);
	if (remote != NULL)
		remote_copy_where(remote, overlap_condition(overlap));

	overlap->diff = diff_begin(columns, all_columns);
	add_stored_rows(overlap, "true");
	unpaired = pair_candidates(overlap, held);

	/*
	 * The closest partners pair up first.  A column that only seems volatile, as most users'
	 * functions do, then still decides which of two otherwise equal candidates is the new one.
	 */
	foreach(overlooked, job->policy.overlooked)
	{
		if (unpaired->count == 0)
			break;
		overlap->diff = diff_begin(columns, list_difference_int(all_columns, lfirst(overlooked)));
		add_unpaired_rows(overlap, unpaired);
		unpaired = pair_candidates(overlap, held);
	}
	if (job->policy.same_row != NIL && unpaired->count > 0 && overlap->unpaired_candidates > 0)
		refuse_changed_rows(overlap, unpaired, held);
	else
		spool_end(unpaired);
	candidates_skip(candidates, held);
}
