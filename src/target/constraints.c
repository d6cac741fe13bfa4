/*
 * constraints.c
 *	  The constraints that a model declares, as real ones on its table.
 *
 * The model remembers what it added by tags: "not_null:<column>", or "<hash>:<name>" with a hash of
 * the definition, so that a changed definition is dropped and added again.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/index.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"
#include "query/select.h"
#include "render/relation_object.h"
#include "render/relations.h"
#include "target/constraints.h"

#define NOT_NULL_TAG "not_null:"

typedef struct Reconciling
{
	Renderer *renderer;
	Relation table;
	TupleDesc columns;
	const List *key;
	const List *owned;
	ConstraintChanges changes;
} Reconciling;

static bool
is_not_null(Relation table, const char *column)
{
	int index = table != NULL ? columns_find_exact(RelationGetDescr(table), column) : -1;

	return index >= 0 && compat_column_is_not_null(RelationGetDescr(table), index);
}

static bool
constraint_exists(Relation table, const char *name)
{
	return table != NULL &&
		   OidIsValid(get_relation_constraint_oid(RelationGetRelid(table), name, true));
}

static void
want(Reconciling *state, char *tag, bool is_there, char *clause)
{
	if (text_list_contains(state->changes.owned, tag))
		return;
	if (!is_there)
		state->changes.adds = lappend(state->changes.adds, clause);
	if (!is_there || text_list_contains(state->owned, tag))
		state->changes.owned = lappend(state->changes.owned, tag);
}

static void
want_not_null(Reconciling *state, int index)
{
	const char *column = NameStr(TupleDescAttr(state->columns, index)->attname);

	want(state, psprintf(NOT_NULL_TAG "%s", column), is_not_null(state->table, column),
		 psprintf("ALTER COLUMN %s SET NOT NULL", quote_identifier(column)));
}

static bool
is_same_set(const List *a, const List *b)
{
	return list_difference_int(a, b) == NIL && list_difference_int(b, a) == NIL;
}

/* An adopted table may come with it. */
static bool
has_primary_key(Relation table, const List *attnums)
{
	foreach_ptr(IndexShape, index, table != NULL ? index_describe_all(table) : NIL)
		if (index->is_primary)
			return is_same_set(index->columns, attnums);
	return false;
}

static char *
references_clause(Reconciling *state, const DeclaredConstraint *constraint)
{
	TupleDesc columns = state->columns;
	const char *parent;

	if (constraint->expression != NULL)
		return render_text(state->renderer, constraint->expression);
	parent = render_relation_name(state->renderer, constraint->to);

	/* The table that refers to itself may not exist yet. */
	if (!text_equal(parent,
					relations_object(relations_of_model(state->renderer->model), false)->string))
		columns = sql_table_columns(render_relation(state->renderer, constraint->to));
	if (constraint->to_columns == NIL)
		return pstrdup(parent);
	return psprintf(
		"%s (%s)", parent,
		sql_columns(NULL, columns,
					columns_resolve_list(columns, constraint->to_columns, "to_columns")));
}

static char *
definition_of(Reconciling *state, const DeclaredConstraint *constraint, const List *indexes)
{
	const char *columns = sql_columns(NULL, state->columns, indexes);

	if (constraint->kind == DECLARED_CHECK)
		return psprintf("CHECK %s", select_condition(constraint->expression, "constraints"));
	if (constraint->kind == DECLARED_FOREIGN_KEY)
		return psprintf("FOREIGN KEY (%s) REFERENCES %s", columns,
						references_clause(state, constraint));
	return psprintf("%s (%s)", constraint->kind == DECLARED_UNIQUE ? "UNIQUE" : "PRIMARY KEY",
					columns);
}

static bool
owns_name(const Reconciling *state, const char *name)
{
	ListCell *cell;

	foreach(cell, state->owned)
		if (text_equal(strchr(lfirst(cell), ':') + 1, name))
			return true;
	return false;
}

static void
want_named(Reconciling *state, const DeclaredConstraint *constraint, const List *indexes)
{
	const char *model = state->renderer->model->name;
	const char *definition = definition_of(state, constraint, indexes);
	const char *hashed = psprintf("%s %s", model, definition);
	const char *hash =
		psprintf("%08x", hash_bytes((const unsigned char *) hashed, (int) strlen(hashed)));
	const char *name = constraint->name;
	List *attnums = NIL;
	bool is_there;
	char *tag;

	foreach_int(column, indexes)
		attnums = lappend_int(attnums, column + 1);

	/* Somebody else's constraint of that name need not say the same. */
	if (name != NULL && constraint_exists(state->table, name) && !owns_name(state, name))
		name = NULL;
	if (name == NULL)
		name = makeObjectName(
			model,
			indexes ? NameStr(TupleDescAttr(state->columns, linitial_int(indexes))->attname) : NULL,
			hash);
	name = pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1));
	tag = psprintf("%s:%s", hash, name);

	/* One that the model added under this name, for another definition, is about to go. */
	is_there = constraint_exists(state->table, name) ||
			   (constraint->kind == DECLARED_PRIMARY_KEY && has_primary_key(state->table, attnums));
	if (owns_name(state, name) && !text_list_contains(state->owned, tag))
		is_there = false;

	want(state, tag, is_there,
		 psprintf("ADD CONSTRAINT %s %s", quote_identifier(name), definition));
	if ((constraint->kind == DECLARED_PRIMARY_KEY || constraint->kind == DECLARED_UNIQUE) &&
		!is_there && is_same_set(attnums, state->key))
		state->changes.key_name = name;
}

static void
drop_unwanted(Reconciling *state, const char *tag)
{
	const char *name = strchr(tag, ':') + 1;
	ConstraintChanges *changes = &state->changes;

	if (text_list_contains(changes->owned, tag))
		return;
	if (strncmp(tag, NOT_NULL_TAG, strlen(NOT_NULL_TAG)) != 0)
	{
		/* First, since a primary key's columns cannot be made nullable. */
		if (constraint_exists(state->table, name))
			changes->drops =
				lcons(psprintf("DROP CONSTRAINT %s", quote_identifier(name)), changes->drops);
	}
	else if (is_not_null(state->table, name))
		changes->drops = lappend(changes->drops,
								 psprintf("ALTER COLUMN %s DROP NOT NULL", quote_identifier(name)));
}

ConstraintChanges
constraints_plan(Renderer *renderer, const Declarations *declared, Relation table,
				 TupleDesc columns, const List *key, const List *owned)
{
	Reconciling state = {renderer, table, columns, key, owned};
	ListCell *cell;

	foreach_ptr(const DeclaredConstraint, constraint, declared->constraints)
	{
		List *indexes = columns_resolve_list(columns, constraint->columns, "constraint");

		/* A primary key implies it, and would leave it behind. */
		if (constraint->kind == DECLARED_NOT_NULL || constraint->kind == DECLARED_PRIMARY_KEY)
			foreach_int(index, indexes)
				want_not_null(&state, index);
		if (constraint->kind != DECLARED_NOT_NULL)
			want_named(&state, constraint, indexes);
	}
	foreach(cell, owned)
		drop_unwanted(&state, lfirst(cell));
	return state.changes;
}

char *
constraints_statement(const char *table, const List *clauses)
{
	return clauses == NIL ? NULL : psprintf("ALTER TABLE %s %s", table, text_join(clauses, ", "));
}

void
constraints_execute(Oid table, const List *clauses)
{
	const char *name;
	ListCell *cell;

	if (clauses == NIL)
		return;
	name = sql_relation_name(table);

	/* One statement needs only one scan, but Citus takes each constraint by itself. */
	if (!citus_manages(table))
		sql_execute(constraints_statement(name, clauses));
	else
		foreach(cell, clauses)
			sql_execute(constraints_statement(name, list_make1(lfirst(cell))));
}
