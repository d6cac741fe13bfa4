/*
 * sql.c
 *	  Building and executing SQL.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/sql.h"

typedef struct RowReceiver
{
	DestReceiver receiver;
	RowCallback callback;
	void *state;
} RowReceiver;

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;

	receiver->callback(row, receiver->state);
	return true;
}

DestReceiver *
sql_row_receiver(RowCallback callback, void *state)
{
	RowReceiver *receiver = palloc(sizeof(RowReceiver));

	receiver->receiver = *None_Receiver;
	receiver->receiver.receiveSlot = receive_row;
	receiver->callback = callback;
	receiver->state = state;
	return &receiver->receiver;
}

static void
execute_into(const char *sql, DestReceiver *destination)
{
	SPIExecuteOptions options = {.dest = destination};
	int result = SPI_execute_extended(sql, &options);

	if (result < 0)
		elog(ERROR, "could not execute \"%s\": %s", sql, SPI_result_code_string(result));
}

uint64
sql_execute(const char *sql)
{
	execute_into(sql, NULL);
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed;
}

uint64
sql_for_each_row(const char *sql, RowCallback callback, void *state)
{
	execute_into(sql, sql_row_receiver(callback, state));
	return SPI_processed;
}

uint64
sql_query(const char *sql)
{
	execute_into(sql, NULL);
	return SPI_processed;
}

char *
sql_result(uint64 row, int column)
{
	return SPI_getvalue(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column + 1);
}

char *
sql_first_value(const char *sql)
{
	return sql_query(sql) > 0 ? sql_result(0, 0) : NULL;
}

TupleDesc
sql_table_columns(Oid relation)
{
	Relation opened = relation_open(relation, AccessShareLock);
	TupleDesc columns = CreateTupleDescCopyConstr(RelationGetDescr(opened));

	relation_close(opened, NoLock);
	return columns;
}

TupleDesc
sql_with_column(TupleDesc columns, const char *name, Oid type)
{
	TupleDesc desc = CreateTemplateTupleDesc(columns->natts + 1);

	for (int number = 1; number <= columns->natts; number++)
		TupleDescCopyEntry(desc, (AttrNumber) number, columns, (AttrNumber) number);
	TupleDescInitEntry(desc, (AttrNumber) desc->natts, name, type, -1, 0);
	return desc;
}

char *
sql_value_text(Oid type, Datum value)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

Datum
sql_text_value(Oid type, const char *text)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(type, &input, &parameter);
	return OidInputFunctionCall(input, unconstify(char *, text), parameter, -1);
}

char *
sql_relation_name(Oid relation)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
									  get_rel_name(relation));
}

char *
sql_operator(Oid operator_id)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator_id));
	Form_pg_operator form;
	char *sql;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator_id);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	sql = psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
				   NameStr(form->oprname));
	ReleaseSysCache(tuple);
	return sql;
}

static char *
collate_clause(Oid collation)
{
	HeapTuple tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
	Form_pg_collation form;
	char *sql;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for collation %u", collation);
	form = (Form_pg_collation) GETSTRUCT(tuple);
	sql =
		psprintf(" COLLATE %s", quote_qualified_identifier(get_namespace_name(form->collnamespace),
														   NameStr(form->collname)));
	ReleaseSysCache(tuple);
	return sql;
}

static char *
qualified_type(Form_pg_attribute column)
{
	return format_type_extended(column->atttypid, column->atttypmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

static char *
with_own_collation(char *type, Form_pg_attribute column)
{
	if (!OidIsValid(column->attcollation) ||
		column->attcollation == get_typcollation(column->atttypid))
		return type;
	return psprintf("%s%s", type, collate_clause(column->attcollation));
}

char *
sql_describe_type(Form_pg_attribute column)
{
	return with_own_collation(format_type_with_typemod(column->atttypid, column->atttypmod),
							  column);
}

char *
sql_column_type(Form_pg_attribute column)
{
	return with_own_collation(qualified_type(column), column);
}

char *
sql_cast(const char *expression, Form_pg_attribute column)
{
	return psprintf("(%s::%s%s)", expression, qualified_type(column),
					OidIsValid(column->attcollation) ? collate_clause(column->attcollation) : "");
}

char *
sql_column(const char *alias, TupleDesc desc, int index)
{
	return quote_qualified_identifier(alias, NameStr(TupleDescAttr(desc, index)->attname));
}

char *
sql_columns(const char *alias, TupleDesc desc, const List *indexes)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, indexes)
		appendStringInfo(&sql, "%s%s", sql.len > 0 ? ", " : "",
						 sql_column(alias, desc, lfirst_int(cell)));
	return sql.data;
}

List *
sql_first_columns(int count)
{
	List *indexes = NIL;

	for (int i = 0; i < count; i++)
		indexes = lappend_int(indexes, i);
	return indexes;
}

char *
sql_always_quoted(const char *name)
{
	const char *quoted = quote_identifier(name);

	return quoted[0] == '"' ? pstrdup(quoted) : psprintf("\"%s\"", quoted);
}

void
sql_execute_all(const List *statements)
{
	ListCell *cell;

	foreach(cell, statements)
		sql_execute(lfirst(cell));
}

/*
 * SPI keeps its list of named relations in the memory context that is current when the first is
 * registered, which may be one that is soon reset. So one that no query can name is the first.
 */
static void
connect_with(int options)
{
	static EphemeralNamedRelationData anchor = {.md.name = ""};

	if (SPI_connect_ext(options) != SPI_OK_CONNECT ||
		SPI_register_relation(&anchor) != SPI_OK_REL_REGISTER)
		elog(ERROR, "could not connect to SPI");
}

void
sql_connect(void)
{
	connect_with(0);
}

void
sql_connect_nonatomic(void)
{
	connect_with(SPI_OPT_NONATOMIC);
}
