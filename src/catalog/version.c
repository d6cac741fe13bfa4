/*
 * version.c
 *	  Whether the catalog is the one that this library was written for.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "catalog/version.h"

/* The default_version of incmodel.control. */
#define LIBRARY_VERSION "0.2.0"

static const char *
installed_version(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	const char *version = "none";
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool isnull;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("incmodel"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		version = TextDatumGetCString(heap_getattr(tuple, Anum_pg_extension_extversion,
												   RelationGetDescr(extensions), &isnull));
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return version;
}

bool
catalog_is_current(void)
{
	return strcmp(installed_version(), LIBRARY_VERSION) == 0;
}

void
catalog_check_version(void)
{
	if (!catalog_is_current())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("incmodel's library is version %s, but this database has version %s",
				   LIBRARY_VERSION, installed_version()),
			errdetail("The changes of sources are still being recorded."),
			errhint(
				"As a superuser, run ALTER EXTENSION incmodel UPDATE. If that has been done, connect again."));
}
