/*
 * definitions.c
 *	  What users' functions and types are at present, as text that changes when they do.
 *
 * The server does not record what a quoted function body uses.  So every object counts whose name
 * is in the body, and every operator and cast: one too many only costs a recomputation.  Since
 * those may be anyone's, no object is locked, and any may be gone by the time it is looked up.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_language.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_range.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "base/depend.h"
#include "base/sql.h"
#include "base/text.h"
#include "query/definitions.h"
#include "query/spelling.h"

/* The lists grow while they are gone through. */
typedef struct Closure
{
	StringInfo out;
	List *functions;
	List *types;
	bool has_operators_and_casts;
	bool has_all_functions; /* because some body has EXECUTE, and so could call any */
} Closure;

static void
add_function(Closure *closure, Oid function)
{
	if (function >= FirstNormalObjectId)
		closure->functions = list_append_unique_oid(closure->functions, function);
}

static void
add_type(Closure *closure, Oid type)
{
	if (type >= FirstNormalObjectId)
		closure->types = list_append_unique_oid(closure->types, type);
}

static bool
is_written_in_c(HeapTuple function)
{
	Oid language = ((Form_pg_proc) GETSTRUCT(function))->prolang;

	return language == INTERNALlanguageId || language == ClanguageId;
}

/* Uses of other objects */

static void
describe_name(Closure *closure, Oid schema, const NameData *name)
{
	appendStringInfo(closure->out, " %s",
					 quote_qualified_identifier(get_namespace_name(schema), NameStr(*name)));
}

static void
describe_collation(Closure *closure, Oid collation)
{
	HeapTuple tuple = SearchSysCacheCopy1(COLLOID, ObjectIdGetDatum(collation));

	if (HeapTupleIsValid(tuple))
		describe_name(closure, ((Form_pg_collation) GETSTRUCT(tuple))->collnamespace,
					  &((Form_pg_collation) GETSTRUCT(tuple))->collname);
}

static void
describe_use_of_type(Closure *closure, Oid type, int32 typmod)
{
	appendStringInfo(closure->out, " %s",
					 format_type_extended(type, typmod,
										  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_ALLOW_INVALID |
											  FORMAT_TYPE_FORCE_QUALIFY));
	add_type(closure, type);
}

static void
describe_signature(Closure *closure, HeapTuple function)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(function);
	Oid *types;
	char **names;
	char *modes;
	int count = get_func_arg_info(function, &types, &names, &modes);

	describe_name(closure, form->pronamespace, &form->proname);
	for (int i = 0; i < count; i++)
	{
		appendStringInfo(closure->out, " %c %s", modes != NULL ? modes[i] : PROARGMODE_IN,
						 names != NULL ? quote_identifier(names[i]) : "");
		describe_use_of_type(closure, types[i], -1);
	}
	appendStringInfoString(closure->out, form->proretset ? " returns setof" : " returns");
	describe_use_of_type(closure, form->prorettype, -1);
}

static void
describe_use_of_function(Closure *closure, Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));

	if (HeapTupleIsValid(tuple))
		describe_signature(closure, tuple);
	add_function(closure, function);
}

/* Names in a quoted body */

/* In any schema, since a function can have a search_path of its own. */
static void
add_objects_named(Closure *closure, char *name)
{
	CatCList *found;

	truncate_identifier(name, (int) strlen(name), false);
	found = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	for (int i = 0; i < found->n_members; i++)
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(&found->members[i]->tuple);

		if (!isAnyTempNamespace(function->pronamespace))
			add_function(closure, function->oid);
	}
	ReleaseSysCacheList(found);

	found = SearchSysCacheList1(TYPENAMENSP, CStringGetDatum(name));
	for (int i = 0; i < found->n_members; i++)
	{
		Form_pg_type type = (Form_pg_type) GETSTRUCT(&found->members[i]->tuple);

		if (!isAnyTempNamespace(type->typnamespace))
			add_type(closure, type->oid);
	}
	ReleaseSysCacheList(found);
}

/* Its operands are its function's. */
static void
describe_operator(Closure *closure, HeapTuple tuple)
{
	Form_pg_operator form = (Form_pg_operator) GETSTRUCT(tuple);

	if (isAnyTempNamespace(form->oprnamespace))
		return;
	describe_name(closure, form->oprnamespace, &form->oprname);
	describe_use_of_function(closure, form->oprcode);
}

static void
describe_cast(Closure *closure, HeapTuple tuple)
{
	Form_pg_cast form = (Form_pg_cast) GETSTRUCT(tuple);

	if (isAnyTempNamespace(get_func_namespace(form->castfunc)))
		return;
	describe_use_of_type(closure, form->castsource, -1);
	describe_use_of_type(closure, form->casttarget, -1);
	appendStringInfo(closure->out, " %c%c", form->castcontext, form->castmethod);
	describe_use_of_function(closure, form->castfunc);
}

/* Its OID tells it from an earlier one of that name. */
static void
describe_own_collation(Closure *closure, HeapTuple tuple)
{
	appendStringInfo(closure->out, " %u", ((Form_pg_collation) GETSTRUCT(tuple))->oid);
}

/* One that is written in C is as fixed as the server's own. */
static void
describe_support_function(Closure *closure, HeapTuple tuple)
{
	Oid function = ((Form_pg_amproc) GETSTRUCT(tuple))->amproc;
	HeapTuple entry = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));

	if (HeapTupleIsValid(entry) && !is_written_in_c(entry))
		describe_use_of_function(closure, function);
}

static void
add_any_function(Closure *closure, HeapTuple tuple)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);

	if (!isAnyTempNamespace(form->pronamespace) && !is_written_in_c(tuple))
		add_function(closure, form->oid);
}

/* For a catalog whose first column is the OID. */
static void
describe_users_entries(Closure *closure, Oid catalog_id, Oid index,
					   void (*describe)(Closure *, HeapTuple))
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, 1, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	scan = systable_beginscan(catalog, index, true, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		describe(closure, tuple);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* A body need not name these to use them: think of LIKE, IN, or an assignment. */
static void
add_operators_and_casts(Closure *closure)
{
	if (closure->has_operators_and_casts)
		return;
	closure->has_operators_and_casts = true;
	describe_users_entries(closure, OperatorRelationId, OperatorOidIndexId, describe_operator);
	describe_users_entries(closure, CastRelationId, CastOidIndexId, describe_cast);
}

static bool
is_in_word(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

/* Strings and comments are not told from code, so each quote is tried as the start of a name. */
static void
add_named_in(Closure *closure, const char *body)
{
	add_operators_and_casts(closure);
	if (!closure->has_all_functions && text_has_word(body, "execute"))
	{
		closure->has_all_functions = true;
		describe_users_entries(closure, ProcedureRelationId, ProcedureOidIndexId, add_any_function);
	}
	for (const char *at = body; *at != '\0';)
	{
		size_t length = 0;

		CHECK_FOR_INTERRUPTS();
		if (*at == '"')
			add_objects_named(closure, pnstrdup(at + 1, strcspn(at + 1, "\"")));
		else if (is_in_word(*at))
		{
			while (is_in_word(at[length]))
				length++;
			add_objects_named(closure, downcase_identifier(at, (int) length, false, false));
		}
		at += Max(length, 1);
	}
}

/* Functions */

List *
definitions_aggregate_parts(Oid aggregate)
{
	HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(aggregate));
	Form_pg_aggregate form;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	return list_difference_oid(
		list_concat(list_make3_oid(form->aggtransfn, form->aggfinalfn, form->aggcombinefn),
					list_make3_oid(form->aggmtransfn, form->aggminvtransfn, form->aggmfinalfn)),
		list_make1_oid(InvalidOid));
}

/* Whatever an aggregate, a default or a body in SQL's own syntax uses. */
static void
add_recorded_uses(Closure *closure, Oid function)
{
	ListCell *cell;

	foreach(cell, depend_find_referenced(ProcedureRelationId, function))
	{
		Form_pg_depend use = lfirst(cell);

		if (use->refclassid == ProcedureRelationId)
			add_function(closure, use->refobjid);
		else if (use->refclassid == OperatorRelationId)
			add_function(closure, get_opcode(use->refobjid));
		else if (use->refclassid == TypeRelationId)
			add_type(closure, use->refobjid);
	}
}

/* Returns it as text, too. */
static const char *
describe_field(Closure *closure, int cache, HeapTuple tuple, AttrNumber field, Oid type)
{
	bool isnull;
	Datum value = SysCacheGetAttr(cache, tuple, field, &isnull);
	const char *spelled = isnull ? "" : sql_value_text(type, value);

	appendStringInfo(closure->out, " %s", isnull ? "NULL" : quote_literal_cstr(spelled));
	return spelled;
}

/* A mere namesake may have been dropped by now. */
static void
describe_function(Closure *closure, Oid function)
{
	HeapTuple aggregate = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(function));
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	const char *source;
	ListCell *cell;

	if (!HeapTupleIsValid(tuple))
		return;
	describe_signature(closure, tuple);
	add_recorded_uses(closure, function);
	source = describe_field(closure, PROCOID, tuple, Anum_pg_proc_prosrc, TEXTOID);
	if (!is_written_in_c(tuple) && heap_attisnull(tuple, Anum_pg_proc_prosqlbody, NULL))
		add_named_in(closure, source);
	(void) describe_field(closure, PROCOID, tuple, Anum_pg_proc_probin, TEXTOID);
	(void) describe_field(closure, PROCOID, tuple, Anum_pg_proc_prosqlbody, TEXTOID);
	(void) describe_field(closure, PROCOID, tuple, Anum_pg_proc_proargdefaults, TEXTOID);
	(void) describe_field(closure, PROCOID, tuple, Anum_pg_proc_proconfig, TEXTARRAYOID);
	(void) describe_field(closure, PROCOID, tuple, Anum_pg_proc_proisstrict, BOOLOID);
	if (!HeapTupleIsValid(aggregate))
		return;

	(void) describe_field(closure, AGGFNOID, aggregate, Anum_pg_aggregate_agginitval, TEXTOID);
	(void) describe_field(closure, AGGFNOID, aggregate, Anum_pg_aggregate_aggminitval, TEXTOID);
	foreach(cell, definitions_aggregate_parts(function))
		describe_use_of_function(closure, lfirst_oid(cell));
}

/* Types */

static void
describe_attributes(Closure *closure, Oid relation)
{
	for (AttrNumber number = 1; get_attname(relation, number, true) != NULL; number++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(relation, number);
		Form_pg_attribute attribute;

		if (!HeapTupleIsValid(tuple))
			continue;
		attribute = (Form_pg_attribute) GETSTRUCT(tuple);
		appendStringInfo(closure->out, "\n%s", quote_identifier(NameStr(attribute->attname)));
		describe_use_of_type(closure, attribute->atttypid, attribute->atttypmod);
		describe_collation(closure, attribute->attcollation);
	}
}

/* With their places, since two can swap names. */
static void
describe_labels(Closure *closure, Oid type)
{
	CatCList *found = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));

	for (int i = 0; i < found->n_members; i++)
	{
		Form_pg_enum label = (Form_pg_enum) GETSTRUCT(&found->members[i]->tuple);

		appendStringInfo(closure->out, "\n%g %s", label->enumsortorder, NameStr(label->enumlabel));
	}
	ReleaseSysCacheList(found);
}

static void
describe_range(Closure *closure, Oid type)
{
	HeapTuple tuple = SearchSysCacheCopy1(RANGETYPE, ObjectIdGetDatum(type));
	Form_pg_range form;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_range) GETSTRUCT(tuple);
	describe_use_of_type(closure, form->rngsubtype, -1);
	describe_collation(closure, form->rngcollation);
	appendStringInfo(closure->out, " %u", form->rngsubopc);
}

static void
describe_type(Closure *closure, Oid type)
{
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type));
	Form_pg_type form;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_type) GETSTRUCT(tuple);
	add_type(closure, form->typelem);
	describe_name(closure, form->typnamespace, &form->typname);
	describe_collation(closure, form->typcollation);
	if (form->typtype == TYPTYPE_DOMAIN)
		describe_use_of_type(closure, form->typbasetype, form->typtypmod);
	else if (form->typtype == TYPTYPE_RANGE)
		describe_range(closure, type);
	else if (form->typtype == TYPTYPE_MULTIRANGE)
		describe_use_of_type(closure, get_multirange_range(type), -1);
	else if (form->typtype == TYPTYPE_COMPOSITE)
		describe_attributes(closure, form->typrelid);
	else if (form->typtype == TYPTYPE_ENUM)
		describe_labels(closure, type);
}

void
definitions_describe(StringInfo out, const List *functions, const List *types)
{
	Closure closure = {out, list_copy(functions), list_copy(types)};

	/* Comparing or sorting values uses these, without a word in the query. */
	describe_users_entries(&closure, CollationRelationId, CollationOidIndexId,
						   describe_own_collation);
	describe_users_entries(&closure, AccessMethodProcedureRelationId,
						   AccessMethodProcedureOidIndexId, describe_support_function);

	/* Each kind can lead to more of the other. */
	for (int function = 0, type = 0;;)
	{
		if (function < list_length(closure.functions))
			describe_function(&closure, list_nth_oid(closure.functions, function++));
		else if (type < list_length(closure.types))
			describe_type(&closure, list_nth_oid(closure.types, type++));
		else
			return;
	}
}

List *
definitions_callees(Oid function)
{
	Closure closure = {makeStringInfo(), list_make1_oid(function), .has_operators_and_casts = true,
					   .has_all_functions = true};

	for (int i = 0; i < list_length(closure.functions); i++)
		describe_function(&closure, list_nth_oid(closure.functions, i));
	return closure.functions;
}

/* Is a name after FROM or JOIN that of a relation?  EXTRACT and TRIM use FROM as well. */
static bool
names_a_table(const char *body)
{
	const char *previous = "";

	for (const char *at = body; *at != '\0';)
	{
		size_t length = 0;
		List *parts;

		while (is_in_word(at[length]) || at[length] == '.' || at[length] == '"')
			length++;
		if (length > 0 &&
			(pg_strcasecmp(previous, "from") == 0 || pg_strcasecmp(previous, "join") == 0) &&
			SplitIdentifierString(pnstrdup(at, length), '.', &parts) && parts != NIL &&
			OidIsValid(list_length(parts) == 1
						   ? RelnameGetRelid(linitial(parts))
						   : get_relname_relid(
								 llast(parts),
								 get_namespace_oid(list_nth(parts, list_length(parts) - 2), true))))
			return true;
		if (length > 0)
			previous = pnstrdup(at, length);
		at += Max(length, 1);
	}
	return false;
}

FunctionReads
definitions_guess_reads(Oid function)
{
	static const char *const clocks[] = {"now", "current_date", "current_timestamp",
										 "localtimestamp"};
	const char *body = spelling_of_function(function);
	FunctionReads reads = {names_a_table(body)};

	for (size_t i = 0; i < lengthof(clocks); i++)
		reads.clock |= text_has_word(body, clocks[i]);
	return reads;
}
