/*
 * query_change.c
 *	  Noticing that the stored rows were computed by other logic than the query now has.
 *
 * The progress has an entry for the choice of rows and one for each column, with three hashes from
 * query/logic.c.  They are of the template's first-build branch, rendered apart from any run's
 * values.
 *
 * A template that asks the database may still render differently each time.  Its hashes are
 * compared only once its definition has changed, or the logic of the very same inputs.  They then
 * leave out the constants that the definition does not spell out.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/following.h"
#include "feed/refusal.h"
#include "feed/retention.h"
#include "feed/run_values.h"
#include "plan/query_change.h"
#include "plan/strategy.h"
#include "query/lineage.h"
#include "query/logic.h"

typedef struct Entry
{
	const char *name; /* or LOGIC_ROWS */
	uint64 whole;	  /* with the logic of all upstreams */
	uint64 own;		  /* without that of incremental ones */
	uint64 built;	  /* what "whole" was when all rows were last computed; readers go by this */
} Entry;

/* The present logic of a model */
typedef struct Description
{
	List *entries;
	bool varies;
	List *digest; /* a hash of the definition, and then Logic.outside if the template varies */
	LogicInputs inputs;
	List *opaque_inputs;
	List *incremental_inputs; /* their targets */
} Description;

#define HEX_DIGITS 16
#define HASH_FORMAT "%016llx "

static List *
parse_entries(const List *texts)
{
	List *entries = NIL;

	foreach_ptr(const char, text, texts)
	{
		Entry *entry = palloc(sizeof(Entry));
		const size_t width = HEX_DIGITS + 1;

		if (strlen(text) < 3 * width)
			continue;
		*entry = (Entry){text + 3 * width, strtou64(text, NULL, 16),
						 strtou64(text + width, NULL, 16), strtou64(text + 2 * width, NULL, 16)};
		entries = lappend(entries, entry);
	}
	return entries;
}

static const Entry *
find_entry(const List *entries, const char *name)
{
	foreach_ptr(const Entry, entry, entries)
		if (strcmp(entry->name, name) == 0)
			return entry;
	return NULL;
}

static LogicInput *
as_input(const Upstream *upstream)
{
	List *entries = parse_entries(upstream->progress.logic);
	LogicInput *input = palloc(sizeof(LogicInput));

	*input = (LogicInput){upstream->target, NIL, palloc(sizeof(uint64) * list_length(entries))};
	foreach_ptr(const Entry, entry, entries)
	{
		input->names = lappend(input->names, unconstify(char *, entry->name));
		input->hashes[foreach_current_index(entry)] = entry->built;
	}
	return input;
}

static List *
make_entries(TupleDesc columns, Logic whole, Logic own)
{
	List *entries = NIL;

	for (int i = -1; i < columns->natts; i++)
	{
		Entry *entry = palloc(sizeof(Entry));

		*entry = i < 0 ? (Entry){LOGIC_ROWS, whole.rows, own.rows, whole.rows}
					   : (Entry){NameStr(TupleDescAttr(columns, i)->attname), whole.columns[i],
								 own.columns[i], whole.columns[i]};
		entries = lappend(entries, entry);
	}
	return entries;
}

/*
 * A table is the same one if it was renamed, or made again.  The progress has its first name and
 * its last.
 */
static void
recall_names(LogicInputs *inputs, const List *tables, const Progress *former)
{
	foreach_oid(table, tables)
	{
		int found = -1;

		for (int i = 0; i < list_length(former->logic_table_names) / 2; i++)
			if (found < 0 && text_equal(list_nth(former->logic_table_names, 2 * i + 1),
										sql_relation_name(table)))
				found = i;
		foreach_oid(known, found < 0 ? former->logic_tables : NIL)
			if (known == table)
				found = foreach_current_index(known);
		if (found < 0)
			continue;
		inputs->tables = lappend_oid(inputs->tables, table);
		inputs->table_names =
			lappend(inputs->table_names, list_nth(former->logic_table_names, 2 * found));
	}
}

/*
 * An upstream whose logic was unknown stays known by its name, or learning it would count as a
 * change.
 */
static Description
describe_select(const RunPlan *plan, const Select *select, const Renderer *renderer, bool has_vars)
{
	const Progress *former = &plan->model->progress;
	Description description = {.varies = has_vars || renderer->asks_database,
							   .opaque_inputs = list_copy(plan->progress.opaque_inputs)};
	const char *definition = render_definition(renderer);
	const Variation *varying =
		&(Variation){definition, has_vars ? NULL : text_join(renderer->answers, "\n")};
	LogicInputs *inputs = &description.inputs;
	List *tables = list_delete_oid(list_concat(lineage_tables(select), lineage_streams(select)),
								   plan->model->target);
	List *rebuilt = NIL;
	List *all = NIL;
	Logic whole;

	foreach_ptr(const Upstream, upstream, catalog_load_upstreams(tables))
	{
		if (upstream->progress.logic == NIL)
			description.opaque_inputs =
				list_append_unique_int(description.opaque_inputs, upstream->id);
		if (list_member_int(description.opaque_inputs, upstream->id))
			continue;
		all = lappend(all, as_input(upstream));
		if (text_equal(upstream->progress.built_as,
					   options_materialization_name(MATERIALIZED_INCREMENTAL)))
			description.incremental_inputs =
				lappend_oid(description.incremental_inputs, upstream->target);
		else
			rebuilt = lappend(rebuilt, llast(all));
	}
	*inputs = (LogicInputs){all, plan->model->target};
	recall_names(inputs, tables, former);
	whole = logic_of_select(select, inputs, varying);
	inputs->models = rebuilt;
	description.entries = make_entries(
		select->columns, whole,
		description.incremental_inputs != NIL ? logic_of_select(select, inputs, varying) : whole);
	description.digest = lcons(psprintf(UINT64_FORMAT, logic_hash_text(definition)),
							   description.varies ? whole.outside : NIL);
	return description;
}

/* A seed's rows are data to its readers, as a source's are, so only its names count. */
static Description
describe_seed(const RunPlan *plan)
{
	TupleDesc columns = plan->rendered->columns;
	Logic logic = {logic_hash_text(plan->model->name), palloc(sizeof(uint64) * columns->natts)};

	for (int i = 0; i < columns->natts; i++)
		logic.columns[i] = logic_hash_text(
			psprintf("%s.%s", plan->model->name, NameStr(TupleDescAttr(columns, i)->attname)));
	return (Description){.entries = make_entries(columns, logic, logic)};
}

/* It has no entries if the first-build branch no longer works. */
static Description
describe(const RunPlan *plan)
{
	const Feed *feed = plan->feed;
	const char *watermark = feed->printed_watermark != NULL ? feed->lowest_watermark : NULL;
	Renderer *renderer = plan->renderer;
	const Select *select = plan->rendered;
	bool has_vars = plan->request->vars != NULL;

	if (plan->options->is_seed)
		return describe_seed(plan);
	if (has_vars || renderer->uses_invocation || renderer->uses_full_refresh ||
		renderer->request.batch != NULL || !text_equal(watermark, feed->printed_watermark) ||
		(feed->is_incremental_branch && renderer->use.is_incremental))
	{
		renderer = render_apart_from_run(plan->renderer, false);
		renderer->request.full_refresh = true;
		select = run_values_leave_out(plan, renderer, false, watermark);
	}
	if (select != NULL)
		return describe_select(plan, select, renderer, false);

	renderer = render_apart_from_run(plan->renderer, true);
	renderer->request.full_refresh = true;
	select = has_vars ? run_values_leave_out(plan, renderer, false, watermark) : NULL;
	return select != NULL ? describe_select(plan, select, renderer, true) : (Description){NIL};
}

/* With "keeps_built", the rows that readers see are still those of the former logic. */
static void
store(Progress *progress, const Description *description, bool keeps_built)
{
	List *former = keeps_built ? parse_entries(progress->logic) : NIL;

	if (description->entries == NIL)
		return;
	progress->logic = NIL;
	foreach_ptr(const Entry, entry, description->entries)
	{
		const Entry *before = find_entry(former, entry->name);

		progress->logic = lappend(
			progress->logic,
			psprintf(HASH_FORMAT HASH_FORMAT HASH_FORMAT "%s", (unsigned long long) entry->whole,
					 (unsigned long long) entry->own,
					 (unsigned long long) (before != NULL ? before : entry)->built, entry->name));
	}
	progress->logic_digest = description->digest;
	progress->logic_tables = description->inputs.tables;
	progress->logic_table_names = NIL;
	foreach_oid(table, description->inputs.tables)
		progress->logic_table_names = list_concat(
			progress->logic_table_names,
			list_make2(list_nth(description->inputs.table_names, foreach_current_index(table)),
					   get_rel_name(table) != NULL ? sql_relation_name(table) : ""));
	progress->opaque_inputs = description->opaque_inputs;
}

/* Is it a column by which the stored rows are found? */
static bool
is_key(const RunPlan *plan, const char *name)
{
	foreach_ptr(const char, key, options_matching_columns(plan->options))
		if (text_equal_ignoring_case(key, name))
			return true;
	return false;
}

/* A rewind reads again what a followed upstream has computed anew, and so mends all but a key. */
static bool
follows_all(const Feed *feed, const Description *description)
{
	List *others = description->incremental_inputs;

	foreach_ptr(const Following, following, feed->followed)
		others =
			list_difference_oid(others, list_make1_oid(following->stamp->occurrence->relation));
	return others == NIL;
}

/* A phrase for what has changed, or NULL. */
static const char *
find_change(const RunPlan *plan, const Feed *feed, const Description *description)
{
	List *former = parse_entries(plan->progress.logic);
	bool is_mended = follows_all(feed, description);
	bool has_other_rows = false;
	List *columns = NIL;

	foreach_ptr(const Entry, entry, description->entries)
	{
		const Entry *before = find_entry(former, entry->name);
		bool is_rows = strcmp(entry->name, LOGIC_ROWS) == 0;

		if (before == NULL || before->whole == entry->whole ||
			(!is_key(plan, entry->name) &&
			 (feed->reads_everything || (is_mended && !is_rows && before->own == entry->own))))
			continue;
		if (is_rows)
			has_other_rows = true;
		else
			columns = lappend(columns, pstrdup(quote_identifier(entry->name)));
	}
	if (columns == NIL)
		return has_other_rows ? "its filter, joins or grouping" : NULL;
	return psprintf("%s %s%s", list_length(columns) > 1 ? "columns" : "column",
					text_join(columns, ", "),
					has_other_rows ? ", and its filter, joins or grouping" : "");
}

static void
refuse(const RunPlan *plan, Feed *feed, const char *change)
{
	refusal_note(
		feed, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
		psprintf("the query has changed since the stored rows were computed: %s", change),
		"The change may be in the model's SQL, or in a macro, var, function, view or model that it uses.",
		psprintf(
			"Accept the rows as they are with incmodel_keep_rows, or %s. Option on_query_change decides it for every time.",
			plan->keeps_history
				? "give up the history with incmodel_full_refresh and discard_history"
				: "rebuild them with incmodel_full_refresh, which keeps only what the sources still have"));
}

/* Is any difference in the hashes owed to what the database has answered this time? */
static bool
only_varies(const Description *description, const List *former)
{
	if (!description->varies || former == NIL ||
		!text_equal(linitial(description->digest), linitial(former)))
		return false;
	foreach_ptr(const char, part, description->digest)
		foreach_ptr(const char, before, former)
			if (strncmp(part, before, strcspn(part, " ") + 1) == 0 && strcmp(part, before) != 0)
				return false;
	return true;
}

bool
query_change_plan(RunPlan *plan, Feed *feed)
{
	Description description = describe(plan);
	OnQueryChange option = plan->options->on_query_change;
	bool is_same = only_varies(&description, plan->model->progress.logic_digest);
	bool keeps_rows = plan->mode == RUN_INCREMENTAL && !plan->feed_routine->recomputes &&
					  !strategy_of(plan->options)->keeps_versions;
	const char *change = keeps_rows && !is_same ? find_change(plan, feed, &description) : NULL;

	if (change == NULL && keeps_rows && !feed->reads_everything && !plan->keeps_history &&
		retention_has_grown(plan))
		change = "option retention now keeps rows that have expired";
	if (change != NULL && option == ON_QUERY_CHANGE_FULL_REFRESH)
		return true;
	if (change != NULL && option == ON_QUERY_CHANGE_FAIL)
		refuse(plan, feed, change);
	retention_note(plan, &plan->progress);
	plan->progress.logic = plan->model->progress.logic;
	store(&plan->progress, &description,
		  feed->reads_everything || plan->feed_routine->recomputes ? is_same : keeps_rows);
	return false;
}

bool
query_change_has_kept(const Progress *progress, const char *column)
{
	const Entry *entry = find_entry(parse_entries(progress->logic), column);

	return entry != NULL && entry->built != entry->whole;
}

void
query_change_accept(const RunPlan *plan, Progress *progress)
{
	Description description = describe(plan);

	retention_note(plan, progress);
	store(progress, &description, true);
}
