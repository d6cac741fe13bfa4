/*
 * narrowing.c
 *	  Filtering a query's tables, so that it computes some groups of its rows and little else.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "feed/narrowing.h"
#include "model/columns.h"
#include "query/flatten.h"
#include "query/preimage.h"
#include "query/stamps.h"

/* The planner knows more of a list of values than of a join with a spool. */
#define FEW_KEYS 200

static bool
may_be_null(const Occurrence *occurrence, const Expr *key)
{
	const Var *column = (const Var *) stamps_base(unconstify(Node *, (const Node *) key));

	return !IsA(column, Var) || !compat_column_is_not_null(sql_table_columns(occurrence->relation),
														   column->varattno - 1);
}

const Select *
narrowing_to_windows(const Select *select, Form_pg_attribute column, const WindowSet *windows,
					 List **filtered)
{
	int index = columns_find_exact(select->columns, NameStr(column->attname));
	bool is_distributed = select_is_distributed(select);
	Select *narrowed = flatten_select(select);
	bool is_narrowed = false;

	foreach_ptr(const Occurrence, occurrence,
				narrowed != NULL ? slicing_trace(narrowed->query) : NIL)
	{
		const Determinant *determinant = slicing_find(occurrence, index);
		Expr *condition =
			determinant != NULL
				? preimage_condition(determinant->key.expression, windows,
									 may_be_null(occurrence, determinant->key.expression))
				: NULL;

		if (condition == NULL || !slicing_restrict(occurrence, condition, is_distributed))
			continue;
		is_narrowed = true;
		if (filtered != NULL)
			*filtered = list_append_unique_oid(*filtered, occurrence->relation);
	}
	return is_narrowed ? narrowed : select;
}

/*
 * The planner joins a table's own column to the keys by itself, but not through a GROUP BY or a
 * window.
 */
static bool
needs_filter(const List *occurrences, int column)
{
	foreach_ptr(const Occurrence, occurrence, occurrences)
	{
		const Determinant *determinant = slicing_find(occurrence, column);

		if (determinant != NULL &&
			(determinant->key.is_grouped || preimage_column(determinant->key.expression) != NULL))
			return true;
	}
	return false;
}

/* NULL if they are too many. */
static KeySet *
values_of(Spool *keys, int position)
{
	Form_pg_attribute column = TupleDescAttr(keys->desc, position);
	Oid type = keys_type(column->atttypid, column->attcollation);
	KeySet *values = OidIsValid(type) ? keys_create(type) : NULL;
	TupleTableSlot *row;

	spool_rewind(keys);
	while (values != NULL && (row = spool_next(keys)) != NULL)
	{
		bool isnull;
		Datum value = slot_getattr(row, position + 1, &isnull);

		if (!keys_add(values, getBaseType(column->atttypid), value, isnull))
			return NULL;
	}
	return values;
}

const Select *
narrowing_to_keys(const Select *select, TupleDesc desc, const List *columns, Spool *keys)
{
	Select *narrowed = flatten_select(select);
	List *occurrences = narrowed != NULL ? slicing_trace(narrowed->query) : NIL;
	bool is_narrowed = false;

	foreach_int(column, columns)
	{
		Form_pg_attribute wanted = TupleDescAttr(desc, column);
		int index = columns_find_exact(select->columns, NameStr(wanted->attname));
		Form_pg_attribute output = TupleDescAttr(select->columns, index);
		KeySet *values = output->atttypid == wanted->atttypid &&
								 output->atttypmod == wanted->atttypmod &&
								 output->attcollation == wanted->attcollation &&
								 (keys->count <= FEW_KEYS || needs_filter(occurrences, index))
							 ? values_of(keys, foreach_current_index(column))
							 : NULL;

		if (values != NULL)
			slicing_filter(occurrences, index, values);
		is_narrowed |= values != NULL;
	}
	return is_narrowed ? narrowed : select;
}
