/*
 * sequence.c
 *	  The sequence that numbers a table's rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_sequence.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/role.h"
#include "base/sql.h"
#include "progress/sequence.h"
#include "query/spelling.h"

static Node *
without_casts(Node *node)
{
	while (spelling_cast_operand(node) != NULL)
		node = spelling_cast_operand(node);
	return node;
}

static Oid
sequence_of(Oid table, const Expr *key)
{
	const Var *column = (const Var *) without_casts(unconstify(Node *, (const Node *) key));
	Relation relation;
	Node *value;

	if (!IsA(column, Var))
		return InvalidOid;
	relation = relation_open(table, NoLock);
	value = without_casts(build_column_default(relation, column->varattno));
	relation_close(relation, NoLock);
	if (value != NULL && IsA(value, NextValueExpr))
		return ((NextValueExpr *) value)->seqid;
	value = value != NULL && IsA(value, FuncExpr) && ((FuncExpr *) value)->funcid == F_NEXTVAL
				? linitial(((FuncExpr *) value)->args)
				: NULL;
	return value != NULL && IsA(value, Const) ? DatumGetObjectId(((Const *) value)->constvalue)
											  : InvalidOid;
}

/* The model's owner needs no privilege on it, since the value only ever holds the mark back. */
const char *
sequence_last_value(Oid table, const Expr *key)
{
	Oid sequence = sequence_of(table, key);
	RoleSwitch previous;
	const char *value;

	if (!OidIsValid(sequence) ||
		(RecoveryInProgress() && get_rel_persistence(sequence) != RELPERSISTENCE_PERMANENT))
		return NULL;
	previous = role_enter_catalog(BOOTSTRAP_SUPERUSERID);
	value = sql_first_value(psprintf(
		"SELECT pg_sequence_last_value('%u') WHERE NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = '%u')",
		sequence, table));
	role_leave(previous);
	return value;
}

Oid
sequence_out_of_order(Oid table, const Expr *key)
{
	Oid sequence = sequence_of(table, key);
	HeapTuple tuple = SearchSysCacheCopy1(SEQRELID, ObjectIdGetDatum(sequence));
	Form_pg_sequence form = HeapTupleIsValid(tuple) ? (Form_pg_sequence) GETSTRUCT(tuple) : NULL;

	return form != NULL && (form->seqcache > 1 || form->seqincrement < 0) ? sequence : InvalidOid;
}
