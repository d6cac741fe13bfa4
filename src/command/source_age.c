/*
 * source_age.c
 *	  Measuring how long ago each source last got a row.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/calendar.h"
#include "base/list.h"
#include "base/role.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "catalog/sources.h"
#include "command/source_age.h"
#include "model/access.h"
#include "model/freshness.h"
#include "model/json.h"
#include "model/json_text.h"
#include "model/settings.h"
#include "query/execute.h"
#include "render/relations.h"

typedef struct Measurement
{
	Oid owner;			/* whose SQL it is */
	const Model *model; /* whose settings hold, for a deployment's source */
	ModelName table;
	Freshness freshness;
	SourceAge age;
} Measurement;

static void
note_time(TupleTableSlot *row, void *loaded_at)
{
	if (!slot_attisnull(row, 1))
		*(TimestampTz *) loaded_at = DatumGetTimestampTz(row->tts_values[0]);
}

static void
read_latest(void *state)
{
	Measurement *measurement = state;
	const Freshness *freshness = &measurement->freshness;
	RoleSwitch caller = measurement->model != NULL ? settings_enter(measurement->model)
												   : role_enter_guarded(measurement->owner);
	ModelName table = relations_find(measurement->table).name;

	execute_select(
		select_analyze(
			psprintf("SELECT pg_catalog.max(%s)::pg_catalog.timestamptz FROM %s WHERE %s",
					 select_condition(freshness->loaded_at, "loaded_at_field"),
					 quote_qualified_identifier(table.schema, table.name),
					 freshness->filter != NULL ? select_condition(freshness->filter, "filter")
											   : "true"),
			NULL),
		GetActiveSnapshot(), false, note_time, &measurement->age.loaded_at);
	settings_leave(caller);
}

static void
judge(SourceAge *age, const char *limit, const char *status)
{
	TimestampTz due;

	if (limit == NULL)
		return;
	due = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(age->loaded_at), calendar_interval(limit)));
	if (due < GetCurrentStatementStartTimestamp())
		*age = (SourceAge){age->source, age->loaded_at, status, due,
						   TIMESTAMP_IS_NOBEGIN(due)
							   ? "it has no rows"
							   : psprintf("it has got no row for more than %s", limit)};
}

/* Deployments of one project have the same sources, which are measured once. */
static List *
add_age(List *ages, TemplateValue *seen, const char *source, Measurement measurement)
{
	const Freshness *freshness = &measurement.freshness;
	const char *key = psprintf("%s\n%s\n%s\n%s\n%s\n%s\n%s", source, measurement.table.schema,
							   measurement.table.name, freshness->loaded_at, freshness->filter,
							   freshness->warn_after, freshness->error_after);
	ErrorData *error;

	if (freshness->loaded_at == NULL || dict_get(seen, key) != NULL)
		return ages;
	dict_set(seen, key, template_none());
	measurement.age = (SourceAge){source, DT_NOBEGIN, "pass", DT_NOBEGIN};
	error = attempt_to_learn(read_latest, &measurement);
	judge(&measurement.age, freshness->warn_after, "warn");
	judge(&measurement.age, freshness->error_after, "error");
	if (error != NULL)
		measurement.age = (SourceAge){source, DT_NOBEGIN, "error", DT_NOBEGIN,
									  psprintf("it cannot be read: %s", error->message)};
	return lappend(ages, memcpy(palloc(sizeof(SourceAge)), &measurement.age, sizeof(SourceAge)));
}

List *
source_age_measure_all(void)
{
	TemplateValue *seen = template_dict();
	List *schemas = NIL;
	List *ages = NIL;

	foreach_ptr(const Source, source, catalog_list_sources())
		if (source->config != NULL && has_privs_of_role(GetUserId(), source->owner))
			ages = add_age(ages, seen, source->name,
						   (Measurement){source->owner, NULL, names_parse(source->relation),
										 freshness_read(json_to_dict(source->config, "config"))});
	foreach_ptr(const Model, found, catalog_list_models())
	{
		Model *model = found->is_deployed && !text_list_contains(schemas, found->schema) &&
							   access_is_owner(found)
						   ? catalog_load_model(found->id)
						   : NULL;

		if (model == NULL)
			continue;
		schemas = lappend(schemas, pstrdup(model->schema));
		model->owner = access_owner(model);
		foreach_ptr(const Deployed, entry,
					catalog_load_deployed(model->schema, DEPLOYED_SOURCE, NULL))
		{
			const TemplateValue *source = json_text_read_valid(entry->body);

			ages = add_age(
				ages, seen, entry->name,
				(Measurement){model->owner,
							  model,
							  {dict_text(source, "schema"), dict_text(source, "identifier")},
							  freshness_read(source)});
		}
	}
	return ages;
}
