/*
 * text_search.c
 *	  The text search configurations and dictionaries that a query names.
 *
 * The server calls to_tsvector('name', ...) immutable, although even a built-in one can be altered.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "tsearch/ts_cache.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "query/text_search.h"

static Oid
type_of_elements(const Const *constant)
{
	Oid element = get_base_element_type(constant->consttype);

	return OidIsValid(element) ? getBaseType(element) : constant->consttype;
}

bool
text_search_is_named_by(const Node *node)
{
	Oid type;

	if (!IsA(node, Const) || ((const Const *) node)->constisnull)
		return false;
	type = type_of_elements((const Const *) node);
	return type == REGCONFIGOID || type == REGDICTIONARYOID;
}

static void
describe_dictionary(StringInfo out, Oid dictionary)
{
	HeapTuple tuple = SearchSysCacheCopy1(TSDICTOID, ObjectIdGetDatum(dictionary));
	Datum options;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
		return;
	options = SysCacheGetAttr(TSDICTOID, tuple, Anum_pg_ts_dict_dictinitoption, &isnull);

	/*
	 * An ALTER that changes nothing is how the server is told of a change in a dictionary's file.
	 */
	appendStringInfo(out, " %u %u(%s)", HeapTupleHeaderGetRawXmin(tuple->t_data),
					 ((Form_pg_ts_dict) GETSTRUCT(tuple))->dicttemplate,
					 isnull ? "" : TextDatumGetCString(options));
}

static void
describe_configuration(StringInfo out, Oid configuration)
{
	const TSConfigCacheEntry *entry;

	if (!SearchSysCacheExists1(TSCONFIGOID, ObjectIdGetDatum(configuration)))
		return;
	entry = lookup_ts_config_cache(configuration);
	appendStringInfo(out, " %u", entry->prsId);
	for (int token = 0; token < entry->lenmap; token++)
	{
		appendStringInfoChar(out, ';');
		for (int i = 0; i < entry->map[token].len; i++)
			describe_dictionary(out, entry->map[token].dictIds[i]);
	}
}

static void
describe_names(StringInfo out, const Const *constant)
{
	Datum single = constant->constvalue;
	Datum *names = &single;
	bool *nulls = NULL;
	int count = 1;

	if (!constant->constbyval)
	{
		ArrayType *array = DatumGetArrayTypeP(single);

		deconstruct_array(array, ARR_ELEMTYPE(array), sizeof(Oid), true, TYPALIGN_INT, &names,
						  &nulls, &count);
	}
	for (int i = 0; i < count; i++)
	{
		if (nulls != NULL && nulls[i])
			continue;
		if (type_of_elements(constant) == REGCONFIGOID)
			describe_configuration(out, DatumGetObjectId(names[i]));
		else
			describe_dictionary(out, DatumGetObjectId(names[i]));
	}
}

void
text_search_describe(StringInfo out, const List *names)
{
	ListCell *cell;

	foreach(cell, names)
		describe_names(out, lfirst(cell));
}
