/*
 * relations.c
 *	  The relation objects of a template: this, ref() and source().
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/roles.h"
#include "catalog/sources.h"
#include "model/access.h"
#include "model/json.h"
#include "model/names.h"
#include "render/ephemeral.h"
#include "render/relations.h"

Referent
relations_met(Renderer *reader, Referent referent)
{
	Referent *copy;

	if (referent.model_id != 0)
		reader->referenced_models =
			list_append_unique_int(reader->referenced_models, referent.model_id);
	if (!referent.is_ephemeral)
		return referent;
	foreach_ptr(const Referent, known, reader->ephemerals)
	{
		if (known->model_id == referent.model_id)
			return *known;
		referent.has_namesake |=
			text_equal(ephemeral_name(known, true), ephemeral_name(&referent, true));
	}
	copy = palloc(sizeof(Referent));
	*copy = referent;
	reader->ephemerals = lappend(reader->ephemerals, copy);
	return referent;
}

/* Every spelling of "name", in any case, in one column of a system catalog. */
static List *
catalog_spellings(Oid catalog_id, AttrNumber name_column, const char *name)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *spellings = NIL;
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		bool isnull;
		Name found = DatumGetName(heap_getattr(tuple, name_column, catalog->rd_att, &isnull));

		if (text_equal_ignoring_case(NameStr(*found), name))
			spellings = list_append_unique(spellings, makeString(pstrdup(NameStr(*found))));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return spellings;
}

typedef Oid (*NameLookup)(const char *name, Oid schema);

static Oid
look_up_schema(const char *name, Oid unused)
{
	return get_namespace_oid(name, true);
}

static Oid
look_up_relation(const char *name, Oid schema)
{
	return OidIsValid(schema) ? get_relname_relid(name, schema) : RelnameGetRelid(name);
}

/* The exact name, else the one SQL would fold it to, else the only one that differs in case. */
static Oid
find_ignoring_case(NameLookup look_up, Oid catalog_id, AttrNumber name_column, const char *name,
				   Oid schema)
{
	Oid found;
	ListCell *cell;

	if (strlen(name) >= NAMEDATALEN)
		return InvalidOid;
	found = look_up(name, schema);
	if (!OidIsValid(found))
		found = look_up(asc_tolower(name, strlen(name)), schema);
	if (OidIsValid(found))
		return found;

	foreach(cell, catalog_spellings(catalog_id, name_column, name))
	{
		Oid match = look_up(strVal(lfirst(cell)), schema);

		if (OidIsValid(match) && OidIsValid(found))
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("name \"%s\" is ambiguous", name),
					errhint("Write it in its exact case."));
		if (OidIsValid(match))
			found = match;
	}
	return found;
}

static Referent
referent_of(Oid relation, ModelName spelled)
{
	const char *name = get_rel_name(relation);

	if (name == NULL)
		return (Referent){spelled};
	return (Referent){{get_namespace_name(get_rel_namespace(relation)), name}, relation};
}

Referent
relations_find(ModelName spelled)
{
	Oid schema = InvalidOid;

	if (spelled.schema != NULL)
		schema = find_ignoring_case(look_up_schema, NamespaceRelationId, Anum_pg_namespace_nspname,
									spelled.schema, InvalidOid);
	if (spelled.schema != NULL && !OidIsValid(schema))
		return (Referent){spelled};
	return referent_of(find_ignoring_case(look_up_relation, RelationRelationId,
										  Anum_pg_class_relname, spelled.name, schema),
					   spelled);
}

Referent
relations_of_model(const Model *model)
{
	if (model->is_ephemeral)
		return (Referent){{model->schema, model->name},
						  InvalidOid,
						  model->event_time,
						  model->id,
						  .is_ephemeral = true};
	return (Referent){names_of_target(model), model->target, model->event_time, model->id};
}

/* Nothing keeps such a table up to date, and its reader would never say so. */
static void
check_is_no_orphan(const Renderer *reader, Referent referent)
{
	if (referent.model_id == 0 && !reader->request.only_parses &&
		catalog_is_orphan(referent.relation))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("ref(\"%s\") names the table of a model that was dropped", referent.name.name),
			errhint(
				"Register that model again, with adopt=true. To read the table as it is, write %s without ref().",
				sql_relation_name(referent.relation)));
}

/* Only a run defers, so that the graph has no edge into the other deployment. */
static Referent
ref_in_deployment(const Renderer *reader, const char *name)
{
	const Deployment *deployment = reader->deployment;
	const Model *model = names_find_exactly((ModelName){deployment->schema, name});
	const Model *other =
		dict_text(deployment->project, "defer_to") != NULL && !reader->request.only_parses
			? names_find_exactly((ModelName){dict_text(deployment->project, "defer_to"), name})
			: NULL;
	Referent referent;

	if (model == NULL && !reader->request.only_parses)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the deployment has no model \"%s\"", name),
				errhint("Correct the name, or deploy the project again."));
	if (model == NULL)
		return (Referent){{deployment->schema, name}};
	referent = relations_of_model(model);

	/* A run that has just made its target has yet to store that. */
	if (!OidIsValid(referent.relation) && !model->is_ephemeral)
		referent.relation =
			get_relname_relid(referent.name.name, get_namespace_oid(referent.name.schema, true));
	if (OidIsValid(referent.relation) || model->is_ephemeral || other == NULL ||
		!OidIsValid(other->target))
		return referent;
	referent = relations_of_model(other);
	referent.model_id = model->id;
	return referent;
}

Referent
relations_ref(const Renderer *reader, const char *name)
{
	const Model *model;
	const char *dot = strchr(name, '.');
	Referent found;

	if (reader->deployment != NULL)
		return ref_in_deployment(reader, name);
	model = names_find_referenced(name, reader->earlier_inputs);

	if (model != NULL &&
		(access_owner(model) == GetUserId() || list_member_int(reader->earlier_inputs, model->id)))
		return relations_of_model(model);
	found = relations_find((ModelName){NULL, name});
	if (!OidIsValid(found.relation) && model == NULL && dot != NULL)
		check_is_no_orphan(reader,
						   relations_find((ModelName){pnstrdup(name, dot - name), dot + 1}));
	if (!OidIsValid(found.relation))
		return model != NULL ? relations_of_model(model) : found;
	found = relations_as_target(found);

	/* Once a query has its table, nobody gets between the two by registering a model. */
	if (model != NULL && model->id != found.model_id && reader->is_first_build &&
		!reader->request.only_parses)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
			errmsg("ref(\"%s\") could mean relation %s, or another role's model", name,
				   sql_relation_name(found.relation)),
			errhint(
				"For the model, write ref('%s'). For the relation, write its name without ref().",
				quote_qualified_identifier(model->schema, model->name)));
	check_is_no_orphan(reader, found);
	return found;
}

static const Source *
registered_source(const char *source_name, const char *table_name)
{
	const Source *trusted = NULL;

	foreach_ptr(const Source, source, catalog_find_sources(source_name, table_name))
	{
		if (source->owner == GetUserId())
			return source;
		if (trusted == NULL && role_is_trusted(source->owner))
			trusted = source;
	}
	return trusted;
}

static Referent
source_of_owner(const char *source_name, const char *table_name)
{
	const Source *source = registered_source(source_name, table_name);
	Referent referent;

	if (source == NULL)
		return relations_find((ModelName){source_name, table_name});
	if (source->has_rival)
		catalog_refuse_rivals(psprintf("source %s.%s", source_name, table_name),
							  "incmodel_register_source");
	referent = relations_find(names_parse(source->relation));
	referent.event_time = source->event_time;
	return referent;
}

Referent
relations_source(Renderer *reader, const char *source_name, const char *table_name)
{
	const TemplateValue *deployed =
		reader->deployment != NULL ? deployment_source(reader->deployment, source_name, table_name)
								   : NULL;
	ReferencedSource *source = palloc0(sizeof(ReferencedSource));
	Referent referent = {{source_name, table_name}};

	source->name = psprintf("%s.%s", source_name, table_name);
	if (reader->deployment == NULL)
		referent = source_of_owner(source_name, table_name);
	else if (deployed != NULL)
	{
		referent = relations_find(
			(ModelName){dict_text(deployed, "schema"), dict_text(deployed, "identifier")});
		referent.event_time = dict_text(deployed, "event_time");
		source->unique_id = dict_text(deployed, "unique_id");
	}
	else if (reader->request.only_parses)
		reader->missing_source = source->name;
	else
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the deployment has no source %s", source->name),
				errhint("Declare it under \"sources\" in a YAML file."));
	source->relation = quote_qualified_identifier(referent.name.schema, referent.name.name);
	foreach_ptr(const ReferencedSource, known, reader->referenced_sources)
		if (strcmp(known->name, source->name) == 0)
			return referent;
	reader->referenced_sources = lappend(reader->referenced_sources, source);
	return referent;
}

/* A relation that was printed in a deployment begins with it. */
static const char *
without_database(const char *spelling)
{
	const char *prefix = psprintf("%s.\"", sql_always_quoted(get_database_name(MyDatabaseId)));

	return strncmp(spelling, prefix, strlen(prefix)) == 0 &&
				   strstr(spelling + strlen(prefix), "\".\"") != NULL
			   ? spelling + strlen(prefix) - 1
			   : spelling;
}

Referent
relations_of_value(const TemplateValue *value, const char *function_name)
{
	const TemplateValue *name =
		value->kind == TEMPLATE_OBJECT ? dict_get(value, "identifier") : NULL;

	if (value->kind == TEMPLATE_STRING)
		return relations_find(names_parse(without_database(value->string)));
	if (name == NULL || name->kind != TEMPLATE_STRING || dict_get(value, "schema") == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s() takes a relation, not %s", function_name, template_kind_name(value)),
				errhint("Pass ref('name'), source('source', 'table') or this."));
	if (dict_get(value, "is_cte") != NULL && template_is_true(dict_get(value, "is_cte")))
		ephemeral_refuse(name->string, psprintf("%s()", function_name));
	return relations_find((ModelName){dict_get(value, "schema")->string, name->string});
}

Referent
relations_existing(const TemplateValue *value, const char *function_name)
{
	Referent referent = relations_of_value(value, function_name);

	if (!OidIsValid(referent.relation))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation %s, which %s() reads, does not exist",
					   quote_qualified_identifier(referent.name.schema, referent.name.name),
					   function_name),
				errhint("Create it, or run the model that builds it, first."));
	return referent;
}

Referent
relations_as_target(Referent referent)
{
	List *models = NIL;

	if (OidIsValid(referent.relation))
		models = catalog_find_models_by_target(referent.relation);
	else if (referent.name.schema != NULL)
		models = catalog_find_unbuilt_models(referent.name.schema, referent.name.name);
	return models != NIL ? relations_of_model(linitial(models)) : referent;
}
