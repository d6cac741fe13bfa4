/*
 * inputs.c
 *	  The tables and stages that a stage's query reads.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "stage/inputs.h"

#define STAGE_PREFIX "incmodel_stage_"

void
inputs_read_spool(RangeTblEntry *from, const char *name, TupleDesc columns, double rows)
{
	compat_drop_permissions(from);
	from->rtekind = RTE_NAMEDTUPLESTORE;
	from->relid = InvalidOid;
	from->relkind = '\0';
	from->rellockmode = NoLock;
	from->inh = false;
	from->enrname = pstrdup(name);
	from->enrtuples = rows;
	from->coltypes = from->coltypmods = from->colcollations = NIL;
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		from->coltypes =
			lappend_oid(from->coltypes, column->attisdropped ? InvalidOid : column->atttypid);
		from->coltypmods = lappend_int(from->coltypmods, column->atttypmod);
		from->colcollations = lappend_oid(from->colcollations, column->attcollation);
	}
}

void
inputs_read_hidden(Query *query, RangeTblEntry *from, Oid table)
{
	LockRelationOid(table, AccessShareLock);
	from->rtekind = RTE_RELATION;
	from->relid = table;
	from->relkind = RELKIND_RELATION;
	from->rellockmode = AccessShareLock;
	from->enrname = NULL;
	from->coltypes = from->coltypmods = from->colcollations = NIL;
	compat_add_permissions(query, from)->requiredPerms = ACL_SELECT;
	compat_permissions(query, from)->checkAsUser = BOOTSTRAP_SUPERUSERID;
}

RangeTblEntry *
inputs_entry_for(const Stage *stage)
{
	RangeTblEntry *from = makeNode(RangeTblEntry);
	List *names = NIL;

	for (int i = 0; i < stage->columns->natts; i++)
		names = lappend(names, makeString(NameStr(TupleDescAttr(stage->columns, i)->attname)));
	from->eref = makeAlias(psprintf("stage_%d", stage->number), names);
	from->inFromCl = true;
	inputs_read_spool(from, psprintf(STAGE_PREFIX "%d", stage->number), stage->columns, 0);
	return from;
}

Query *
inputs_all_of(const Stage *stage)
{
	Query *query = inputs_parse("TABLE " STAGE_INPUT, stage->columns, NULL);

	query->rtable = list_make1(inputs_entry_for(stage));
	return query;
}

static void
read_next_stage(Query *query, RangeTblEntry *from, void *state)
{
	List **stages = state;

	*from = *inputs_entry_for(linitial(*stages));
	*stages = list_delete_first(*stages);
}

Query *
inputs_union_of(const List *stages, int width)
{
	TupleDesc columns = ((const Stage *) linitial(stages))->columns;
	List *unread = list_copy(stages);
	List *branches = NIL;
	Query *query;

	while (list_length(branches) < list_length(stages))
		branches =
			lappend(branches, psprintf("SELECT %s FROM " STAGE_INPUT,
									   sql_columns(NULL, columns, sql_first_columns(width))));
	query = inputs_parse(
		psprintf("SELECT * FROM (%s) AS parts", text_join(branches, " UNION ALL ")), columns, NULL);
	inputs_for_each(query, read_next_stage, &unread);
	return query;
}

Stage *
inputs_stage_of_entry(const StagePlan *plan, const RangeTblEntry *from)
{
	if (from->rtekind != RTE_NAMEDTUPLESTORE ||
		strncmp(from->enrname, STAGE_PREFIX, strlen(STAGE_PREFIX)) != 0)
		return NULL;
	return list_nth(plan->stages, pg_strtoint32(from->enrname + strlen(STAGE_PREFIX)) - 1);
}

Stage *
inputs_stage_of(const StagePlan *plan, const Occurrence *occurrence)
{
	return inputs_stage_of_entry(plan, rt_fetch(occurrence->entry, occurrence->query->rtable));
}

char *
inputs_name(const StagePlan *plan, const Occurrence *occurrence)
{
	const Stage *stage = inputs_stage_of(plan, occurrence);

	return stage != NULL ? psprintf("stage %d", stage->number)
						 : sql_relation_name(occurrence->relation);
}

StageSource *
inputs_source(const StagePlan *plan, Oid relation)
{
	foreach_ptr(StageSource, source, plan->sources)
		if (source->relation == relation)
			return source;
	return NULL;
}

bool
inputs_have_source(const List *occurrences)
{
	foreach_ptr(const Occurrence, occurrence, occurrences)
		if (OidIsValid(occurrence->relation))
			return true;
	return false;
}

typedef struct Visit
{
	InputVisitor visit;
	void *state;
} Visit;

/* An expanded view may have left an entry behind, for its privileges. */
static bool
visit_queries(Node *node, Visit *visit)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_queries, visit);
	(void) query_tree_walker((Query *) node, visit_queries, visit, 0);
	foreach_ptr(RangeTblEntry, from, ((Query *) node)->rtable)
		if (from->rtekind == RTE_NAMEDTUPLESTORE ||
			(from->rtekind == RTE_RELATION && from->relkind != RELKIND_VIEW))
			visit->visit((Query *) node, from, visit->state);
	return false;
}

void
inputs_for_each(Query *query, InputVisitor visit, void *state)
{
	(void) visit_queries((Node *) query, &(Visit){visit, state});
}

static void
graft(Query *query, RangeTblEntry *from, void *inner)
{
	from->rtekind = RTE_SUBQUERY;
	from->subquery = inner;
	from->enrname = NULL;
	from->coltypes = from->coltypmods = from->colcollations = NIL;
}

Query *
inputs_parse(const char *sql, TupleDesc columns, Query *inner)
{
	QueryEnvironment *environment = create_queryEnv();
	Query *query;

	register_ENR(
		environment,
		&(EphemeralNamedRelationData){
			.md = {.name = STAGE_INPUT, .tupdesc = columns, .enrtype = ENR_NAMED_TUPLESTORE}});
	query = parse_analyze_fixedparams(linitial(raw_parser(sql, RAW_PARSE_DEFAULT)), sql, NULL, 0,
									  environment);
	if (inner != NULL)
		inputs_for_each(query, graft, inner);
	return query;
}
