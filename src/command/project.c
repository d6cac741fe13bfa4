/*
 * project.c
 *	  What a role stores for all of its models: sources, defaults and macros.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/defaults.h"
#include "catalog/sources.h"
#include "command/project.h"
#include "command/schedule.h"
#include "model/access.h"
#include "model/columns.h"
#include "model/freshness.h"
#include "model/json.h"
#include "model/names.h"
#include "plan/resolve.h"
#include "query/select.h"
#include "render/macros.h"

static void
begin_change(void)
{
	PreventCommandIfReadOnly("a registration");
	sql_connect();
}

static void
check_source_config(const TemplateValue *config)
{
	Freshness freshness = freshness_read(config);

	foreach_ptr(const TemplateValue, key, config->keys)
		if (!text_equal(key->string, "loaded_at_field") && !text_equal(key->string, "freshness"))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("a source does not take \"%s\"", key->string),
					errhint("It takes loaded_at_field and freshness."));
	if (freshness.loaded_at != NULL)
		(void) select_condition(freshness.loaded_at, "loaded_at_field");
	else if (config->keys != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("freshness needs a loaded_at_field"),
				errhint("Name the column that says when a row was loaded."));
}

void
project_set_source(const char *source_name, const char *table_name, const char *relation,
				   const char *event_time, Jsonb *config)
{
	Source source = {GetUserId(), relation,
					 event_time != NULL ? columns_parse_name(event_time, "event_time") : NULL,
					 .config = config};

	check_source_config(json_to_dict(config, "config"));
	begin_change();
	if (relation != NULL)
	{
		ModelName name = names_parse(relation);
		Oid found = name.schema == NULL ? RelnameGetRelid(name.name) : InvalidOid;

		/* A model that reads it may have another search_path. */
		if (OidIsValid(found))
			source.relation = sql_relation_name(found);
	}

	catalog_store_source(source_name, table_name, &source);
	SPI_finish();
}

typedef struct Refresh
{
	Model *model;
	const char *vars_schema; /* the one whose default vars have changed, or NULL */
} Refresh;

static bool
gets_defaults_of(const Model *model, const char *schema)
{
	return schema != NULL && !model->is_deployed &&
		   (text_equal(schema, ALL_SCHEMAS) || text_equal(schema, model->schema) ||
			text_equal(schema, model->target_schema));
}

static void
refresh_definition(void *state)
{
	const Refresh *refresh = state;
	Model *model = catalog_load_model(refresh->model->id);
	bool has_other_vars = gets_defaults_of(refresh->model, refresh->vars_schema);
	Jsonb *before;
	bool dropped;

	if (model == NULL)
		return;
	model->owner = GetUserId();
	before = model->config;
	(void) resolve_definition(model);
	if (!has_other_vars && compareJsonbContainers(&before->root, &model->config->root) == 0)
		return;

	/* One that is busy catches up at its next run. */
	model = access_open(refresh->model, ACCESS_DEFINE, LOCKING_IF_FREE, &dropped);
	if (model == NULL)
		return;
	(void) resolve_definition(model);
	catalog_update_definition(model, true);
	if (has_other_vars)
		catalog_touch_definition(model->id);
}

/* So that incmodel.models shows what the next runs will do, and when they are due. */
static void
refresh_definitions(const char *vars_schema)
{
	foreach_ptr(Model, model, catalog_list_models())
	{
		ErrorData *error = access_owner(model) == GetUserId()
							   ? attempt(refresh_definition, &(Refresh){model, vars_schema})
							   : NULL;

		if (error != NULL && attempt_was_cancelled(error))
			ReThrowError(error);
		if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_TRANSACTION_ROLLBACK)
			ereport(WARNING,
					errmsg("model \"%s\" will fail with these defaults: %s", model->name,
						   error->message),
					error->hint != NULL ? errhint("%s", error->hint) : 0);
	}
}

void
project_set_defaults(Jsonb *config, const char *schema)
{
	TemplateValue *defaults = template_dict();
	ModelName name = schema != NULL ? names_parse(schema) : (ModelName){NULL, ALL_SCHEMAS};
	List *unknown;
	bool has_other_vars;

	begin_change();
	if (name.schema != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid schema name \"%s\"", schema),
				errhint("Give one name, with double quotes where SQL needs them."));
	options_overlay(defaults, json_to_dict(config, "config"));
	if (dict_get(defaults, "alias") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option alias cannot have a default"),
				errhint("No two models can share a table. Set it on the model."));
	unknown = options_check_values(defaults);
	if (unknown != NIL)
		ereport(NOTICE,
				errmsg("these default options have no effect here: %s", text_join(unknown, ", ")));

	has_other_vars = catalog_store_defaults(
		GetUserId(), name.name, defaults->keys != NIL ? json_from_dict(defaults) : NULL);
	refresh_definitions(has_other_vars ? name.name : NULL);
	schedule_keep_in_step(GetUserId(), dict_get(defaults, "refresh_interval") != NULL);
	SPI_finish();
}

void
project_add_macros(const char *source)
{
	begin_change();
	macros_register(source);
	schedule_keep_in_step(GetUserId(), false);
	SPI_finish();
}
