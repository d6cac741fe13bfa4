/*
 * queries.c
 *	  The queries that a template runs while it is rendered.
 *
 * A result is shaped like the agate table that dbt gives: its rows, its columns and each row can
 * be looped over, and indexed by number or by name.
 */
#include "postgres.h"

#include <float.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/json.h"
#include "query/execute.h"
#include "render/datetimes.h"
#include "render/ephemeral.h"
#include "render/queries.h"
#include "template/bounds.h"

#define MAX_RESULT_VALUES 100000

typedef struct Collector
{
	QueryResult *result;
	MemoryContext context;
	Size text_size;
} Collector;

/* A float where that holds every digit.  Otherwise the number can be printed, and no more. */
static TemplateValue *
numeric_value(const char *text)
{
	const char *digits = text + strspn(text, "-0.");
	const char *end = digits + strlen(digits);
	bool has_point = strchr(text, '.') != NULL;
	int64 integer;

	errno = 0;
	integer = strtoi64(text, NULL, 10);
	if (strspn(text, "-0123456789") == strlen(text) && errno == 0)
		return template_int(integer);

	while (has_point && end > digits && end[-1] == '0')
		end--;
	if (has_point && end - digits - (strchr(digits, '.') != NULL) <= DBL_DIG &&
		digits - text < DBL_MAX_10_EXP)
		return template_float(strtod(text, NULL));
	return template_object(text);
}

static TemplateValue *
template_value_of(Oid type, Datum datum)
{
	TemplateValue *moment = datetimes_from_datum(type, datum);

	if (moment != NULL)
		return moment;
	switch (type)
	{
		case BOOLOID:
			return template_bool(DatumGetBool(datum));
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case NUMERICOID:
			return numeric_value(sql_value_text(type, datum));
		case FLOAT4OID:
		case FLOAT8OID:
			return template_float(strtod(sql_value_text(type, datum), NULL));
		default:
			return template_string(sql_value_text(type, datum));
	}
}

static void
begin_result(QueryResult *result, TupleDesc columns)
{
	for (int i = 0; i < columns->natts; i++)
	{
		result->names = lappend(
			result->names, template_string(pstrdup(NameStr(TupleDescAttr(columns, i)->attname))));
		result->columns = lappend(result->columns, NIL);
	}
}

static void
collect_row(TupleTableSlot *row, void *state)
{
	Collector *collector = state;
	QueryResult *result = collector->result;
	MemoryContext executor_context;
	ListCell *column;

	slot_getallattrs(row);
	executor_context = MemoryContextSwitchTo(collector->context);
	result->row_count++;
	foreach(column, result->columns)
	{
		int i = foreach_current_index(column);
		TemplateValue *value =
			row->tts_isnull[i]
				? template_none()
				: template_value_of(
					  getBaseType(TupleDescAttr(row->tts_tupleDescriptor, i)->atttypid),
					  row->tts_values[i]);

		collector->text_size += value->string != NULL ? strlen(value->string) : 0;
		lfirst(column) = lappend(lfirst(column), value);
	}
	MemoryContextSwitchTo(executor_context);

	if (result->row_count * Max(list_length(result->columns), 1) > MAX_RESULT_VALUES ||
		collector->text_size > (Size) TEMPLATE_MAX_VALUE_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a query in the template returns more than %d values or %d MB",
					   MAX_RESULT_VALUES, TEMPLATE_MAX_VALUE_SIZE / TEMPLATE_MEGABYTE),
				errhint("Ask for less, or make the query a part of the model's SELECT."));
}

static void
hint_at_hooks(void *unused)
{
	if (geterrcode() == ERRCODE_INVALID_OBJECT_DEFINITION)
		errhint("A template can only read. Put other statements into pre_hook or post_hook.");
}

static QueryResult *
execute_query(const char *sql)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_hooks};
	Collector collector = {palloc0(sizeof(QueryResult)), CurrentMemoryContext};
	QueryResult *result = collector.result;
	List *texts = NIL;
	Select *select;

	/* A hook is to see what the run has written. */
	CommandCounterIncrement();

	error_context_stack = &callback;
	select = select_analyze(sql, NULL);
	error_context_stack = callback.previous;

	begin_result(result, select->columns);
	execute_select(select, GetTransactionSnapshot(), false, collect_row, &collector);
	foreach_ptr(const List, column, result->columns)
		foreach_ptr(const TemplateValue, value, column)
			texts = lappend(texts, unconstify(char *, template_value_text(value)));
	result->text = text_join(texts, "\n");
	return result;
}

static bool
only_reads(const List *statements)
{
	const SelectStmt *select = list_length(statements) == 1
								   ? (SelectStmt *) linitial_node(RawStmt, statements)->stmt
								   : NULL;

	if (select == NULL || !IsA(select, SelectStmt) || select->intoClause != NULL ||
		select->lockingClause != NIL)
		return false;
	foreach_ptr(const CommonTableExpr, query,
				select->withClause != NULL ? select->withClause->ctes : NIL)
		if (!IsA(query->ctequery, SelectStmt))
			return false;
	return true;
}

/* dbt's macros begin and commit freely, but here a hook is part of the run's transaction. */
static bool
begins_or_commits(const Node *statement)
{
	return IsA(statement, TransactionStmt) &&
		   (((const TransactionStmt *) statement)->kind == TRANS_STMT_BEGIN ||
			((const TransactionStmt *) statement)->kind == TRANS_STMT_COMMIT);
}

/* Returns the rows that it gives, if any. */
static QueryResult *
execute_statement(const char *sql)
{
	Collector collector = {palloc0(sizeof(QueryResult)), CurrentMemoryContext};
	SPITupleTable *rows;

	sql_connect();
	if (SPI_execute(sql, false, 0) < 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a hook's query cannot roll back, or copy from or to the client"),
				errhint("Remove that statement."));
	rows = SPI_tuptable;
	if (rows != NULL)
	{
		TupleTableSlot *slot = MakeSingleTupleTableSlot(rows->tupdesc, &TTSOpsHeapTuple);

		MemoryContextSwitchTo(collector.context);
		begin_result(collector.result, rows->tupdesc);
		for (uint64 i = 0; i < rows->numvals; i++)
			collect_row(ExecStoreHeapTuple(rows->vals[i], slot, false), &collector);
		ExecDropSingleTupleTableSlot(slot);
	}
	SPI_finish();
	return collector.result;
}

static QueryResult *
execute_for_hook(const RenderPass *pass, const char *sql)
{
	QueryResult *result = palloc0(sizeof(QueryResult));

	foreach_ptr(const RawStmt, statement,
				pass->writes == WRITES_DONE ? raw_parser(sql, RAW_PARSE_DEFAULT) : NIL)
	{
		const char *text = sql + statement->stmt_location;

		if (!begins_or_commits(statement->stmt))
			result = execute_statement(statement->stmt_len > 0 ? pnstrdup(text, statement->stmt_len)
															   : text);
	}
	result->text = "";
	return result;
}

static const QueryResult *
note_answers(Renderer *renderer, const QueryResult *result)
{
	renderer->answers = list_append_unique_ptr(renderer->answers, unconstify(char *, result->text));
	return result;
}

const QueryResult *
queries_run(RenderPass *pass, const char *sql)
{
	Renderer *renderer = pass->renderer;
	const TemplateValue *known = template_get(renderer->queries, template_string(sql));
	QueryResult *result;

	if (pass->writes != WRITES_REFUSED && !only_reads(raw_parser(sql, RAW_PARSE_DEFAULT)))
		return execute_for_hook(pass, sql);
	if (pass->is_hook)
		return execute_query(ephemeral_inline(renderer, sql));
	if (known != NULL)
		return note_answers(renderer, list_nth(renderer->query_results, (int) known->integer));

	result = execute_query(ephemeral_inline(renderer, sql));
	dict_set(renderer->queries, pstrdup(sql), template_int(list_length(renderer->query_results)));
	renderer->query_results = lappend(renderer->query_results, result);
	return note_answers(renderer, result);
}

/* Methods of what mapped_sequence() makes. */
static TemplateValue *
call_values(const BoundCall *call)
{
	return template_tuple(template_elements(call->self));
}

static TemplateValue *
call_keys(const BoundCall *call)
{
	return template_tuple(list_copy(((const TemplateValue *) call->self)->keys));
}

static TemplateValue *
call_items(const BoundCall *call)
{
	const TemplateValue *sequence = call->self;
	List *pairs = NIL;
	ListCell *key;
	ListCell *item;

	forboth(key, sequence->keys, item, sequence->items)
		pairs = lappend(pairs, template_tuple(list_make2(lfirst(key), lfirst(item))));
	return template_tuple(pairs);
}

static TemplateValue *
call_dict(const BoundCall *call)
{
	TemplateValue *dict = template_dict();

	dict_update(dict, call->self);
	return dict;
}

static TemplateValue *
call_get(const BoundCall *call)
{
	TemplateValue *value = template_get(call->self, call->arguments[0]);

	return value != NULL ? value : call->arguments[1];
}

static const Builtin sequence_methods[] = {
	{"dict", {NULL}, call_dict},	 {"get", {"key", "default=none"}, call_get},
	{"items", {NULL}, call_items},	 {"keys", {NULL}, call_keys},
	{"values", {NULL}, call_values}, {NULL},
};

static TemplateValue *
resolve_method(const TemplateValue *sequence, const char *name, void *unused)
{
	const Builtin *method = builtin_find(sequence_methods, name);

	return method != NULL ? builtin_value(method, sequence) : NULL;
}

/* "names" is NIL, or parallel to "values".  Objects are compared by their text. */
static TemplateValue *
mapped_sequence(const char *text, List *names, List *values)
{
	TemplateValue *sequence = template_object(text);

	sequence->keys = names;
	sequence->items = names != NIL ? values : NIL;
	template_set_elements(sequence, values);
	template_set_resolver(sequence, resolve_method);
	return sequence;
}

static List *
row_values(const QueryResult *result, int row)
{
	List *values = NIL;
	ListCell *column;

	CHECK_FOR_INTERRUPTS();
	foreach(column, result->columns)
		values = lappend(values, list_nth(lfirst(column), row));
	return values;
}

static TemplateValue *
row_object(const QueryResult *result, int row)
{
	List *values = row_values(result, row);
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, values)
		texts = lappend(texts, unconstify(char *, template_value_text(lfirst(cell))));
	return mapped_sequence(psprintf("<Row: (%s)>", builtin_join(texts, ", ")->string),
						   result->names, values);
}

static TemplateValue *
columns_object(const QueryResult *result)
{
	List *columns = NIL;
	ListCell *name;
	ListCell *values;

	forboth(name, result->names, values, result->columns)
	{
		TemplateValue *column =
			mapped_sequence(psprintf("<Column: %s>", ((TemplateValue *) lfirst(name))->string), NIL,
							lfirst(values));

		dict_set(column, "name", lfirst(name));
		columns = lappend(columns, column);
	}
	return mapped_sequence("<Columns>", result->names, columns);
}

static TemplateValue *
table_object(const QueryResult *result)
{
	TemplateValue *table = template_object("<Table>");
	List *rows = NIL;

	for (int row = 0; row < result->row_count; row++)
		rows = lappend(rows, row_object(result, row));
	template_set_elements(table, rows);
	dict_set(table, "rows", mapped_sequence("<Rows>", NIL, rows));
	dict_set(table, "columns", columns_object(result));
	dict_set(table, "column_names", template_tuple(list_copy(result->names)));
	return table;
}

TemplateValue *
queries_call_execute(const BoundCall *call)
{
	return template_tuple(list_make2(
		template_string("OK"),
		table_object(pass_executes(call->pass) ? queries_run(call->pass, builtin_text(call, 0))
											   : palloc0(sizeof(QueryResult)))));
}

static TemplateValue *
call_run_query(const BoundCall *call)
{
	if (!pass_executes(call->pass))
		return template_none();
	return table_object(queries_run(call->pass, builtin_text(call, 0)));
}

/* {% call statement('name') %} SELECT ... {% endcall %} */
static TemplateValue *
call_statement(const BoundCall *call)
{
	TemplateValue *stored = template_dict();
	TemplateValue *data = template_list(NIL);
	TemplateValue *body;
	bool returned;
	const QueryResult *result;

	if (call->arguments[4] == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("statement() needs a call block"),
				errhint("Write {%% call statement('name') %%} SELECT ... {%% endcall %%}."));
	if (!pass_executes(call->pass))
		return template_string("");

	body = template_call_block(call->written, call->arguments[4], &returned);
	if (returned)
		return body;

	result = queries_run(call->pass, template_value_text(body));
	for (int row = 0; row < result->row_count; row++)
		data->items = lappend(data->items, template_tuple(row_values(result, row)));
	dict_set(stored, "data", data);
	dict_set(stored, "table", table_object(result));
	dict_set(call->pass->statements, builtin_text(call, 0), stored);
	return template_string("");
}

static TemplateValue *
call_load_result(const BoundCall *call)
{
	TemplateValue *stored = dict_get(call->pass->statements, builtin_name(call, 0));

	return stored != NULL ? stored : template_none();
}

const Builtin query_functions[] = {
	{"load_result", {"name"}, call_load_result},
	{"run_query", {"sql"}, call_run_query},
	{"statement",
	 {"name=none", "fetch_result?", "auto_begin?", "language?", "caller?"},
	 call_statement},
	{NULL},
};
