/*
 * merit.c
 *	  How well an expression over a table or a stage serves to find its rows.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/list.h"
#include "query/preimage.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "target/indexes.h"

const Var *
merit_plain_column(const Expr *key)
{
	while (IsA(key, RelabelType))
		key = ((const RelabelType *) key)->arg;
	return IsA(key, Var) ? (const Var *) key : NULL;
}

/* Will any value of the type fit a B-tree? */
static bool
is_small(Oid type)
{
	return get_typlen(type) > 0 || getBaseType(type) == NUMERICOID;
}

static bool
starts_with_key(Relation index, const Expr *key)
{
	AttrNumber first = index->rd_index->indkey.values[0];

	if (first == InvalidAttrNumber)
		return equal(linitial(RelationGetIndexExpressions(index)),
					 eval_const_expressions(NULL, (Node *) copyObject(key)));
	return merit_plain_column(key) != NULL && merit_plain_column(key)->varattno == first;
}

typedef struct KeyIndex
{
	bool is_unique; /* on the key alone */
	bool has_low_nulls;
} KeyIndex;

/* A KeyIndex for each B-tree that starts with the key. */
static List *
indexes_on(Oid relation, const Expr *key)
{
	Relation table = table_open(relation, NoLock);
	List *found = NIL;

	foreach_oid(index_oid, RelationGetIndexList(table))
	{
		Relation index = index_open(index_oid, AccessShareLock);
		Form_pg_index form = index->rd_index;

		if (form->indisvalid && index->rd_rel->relam == BTREE_AM_OID &&
			RelationGetIndexPredicate(index) == NIL && starts_with_key(index, key))
		{
			found = lappend(found, palloc(sizeof(KeyIndex)));
			*(KeyIndex *) llast(found) =
				(KeyIndex){form->indisunique && form->indnkeyatts == 1,
						   ((index->rd_indoption[0] & INDOPTION_NULLS_FIRST) != 0) !=
							   ((index->rd_indoption[0] & INDOPTION_DESC) != 0)};
		}
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return found;
}

static Merit
merit_in_table(Oid relation, const Expr *key)
{
	Merit merit = MERIT_CONSTANT;

	foreach_ptr(const KeyIndex, index, indexes_on(relation, key))
		merit = Max(merit, index->is_unique ? MERIT_UNIQUE : MERIT_INDEXED);
	return merit;
}

bool
merit_has_order(Oid relation, const Expr *key, bool has_low_nulls)
{
	foreach_ptr(const KeyIndex, index, indexes_on(relation, key))
		if (index->has_low_nulls == has_low_nulls)
			return true;
	return false;
}

/* A stage gets an index on whichever of its keys is chosen. */
static Merit
merit_in_stage(const Stage *stage, const Expr *key)
{
	const Var *column = merit_plain_column(key);

	if (column != NULL && column->varattno <= stage->key_count)
		return stage->key_count == 1 ? MERIT_UNIQUE : MERIT_INDEXED;
	foreach_ptr(const Anchor, anchor, column != NULL ? stage->anchors : NIL)
		if (linitial_int(anchor->columns) == column->varattno - 1)
			return MERIT_INDEXED;
	return MERIT_CONSTANT;
}

Merit
merit_of(const StagePlan *plan, const Occurrence *occurrence, const SliceKey *key)
{
	const Stage *stage = inputs_stage_of(plan, occurrence);
	List *columns = pull_var_clause((Node *) key->expression, 0);
	Merit indexed = stage != NULL ? merit_in_stage(stage, key->expression)
								  : merit_in_table(occurrence->relation, key->expression);
	Expr *rounded = indexed == MERIT_CONSTANT && stage == NULL
						? (Expr *) preimage_column(key->expression)
						: NULL;

	if (rounded != NULL && merit_in_table(occurrence->relation, rounded) != MERIT_CONSTANT)
		return MERIT_INDEXED;
	if (columns == NIL || indexed != MERIT_CONSTANT)
		return indexed;
	if (key->is_joined || key->is_grouped)
		return MERIT_RELATING;
	foreach_ptr(const Var, column, columns)
		if (!is_small(column->vartype))
			return MERIT_BULKY;
	return MERIT_PLAIN;
}

List *
merit_unique_keys(const StagePlan *plan, const Occurrence *occurrence)
{
	const Stage *stage = inputs_stage_of(plan, occurrence);
	List *keys = NIL;
	List *key = NIL;

	for (int i = 1; stage != NULL && i <= stage->key_count; i++)
		key = lappend_int(key, i);
	if (stage != NULL)
		return key != NIL && list_length(key) <= INDEX_MAX_KEYS ? list_make1(key) : NIL;
	foreach_ptr(const IndexShape, index, indexes_existing(occurrence->relation))
		if (index->is_plain && index->rejects_rows)
			keys = index->is_primary ? lcons(index->columns, keys) : lappend(keys, index->columns);
	return keys;
}

List *
merit_indexed_columns(Oid relation)
{
	List *columns = NIL;

	foreach_ptr(const IndexShape, index, indexes_existing(relation))
		if (index->is_plain)
			columns = list_concat_unique_int(
				columns, index->rejects_rows ? index->columns
											 : list_make1_int(linitial_int(index->columns)));
	return list_delete_int(columns, InvalidAttrNumber);
}
