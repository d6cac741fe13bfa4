/*
 * settings.c
 *	  The settings that make a model's SQL mean the same for every caller.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "model/settings.h"

/* Taken from the session that first registers the model. */
static const struct
{
	const char *name;
	int elevel; /* a locale or tablespace may be missing on the server restored to */
} recorded_settings[] = {
	{"search_path", ERROR},
	{"TimeZone", ERROR},
	{"DateStyle", ERROR},
	{"timezone_abbreviations", WARNING},
	{"lc_monetary", WARNING},
	{"lc_numeric", WARNING},
	{"lc_time", WARNING},
	{"default_text_search_config", WARNING},
	{"default_tablespace", WARNING},
};

/* These change results too, but hardly anyone means them to: always the server's default. */
static const struct
{
	const char *name;
	const char *value;
} fixed_settings[] = {
	{"array_nulls", "on"},
	{"bytea_output", "hex"},
	{"extra_float_digits", "1"},
	{"gin_fuzzy_search_limit", "0"},
	{"IntervalStyle", "postgres"},
	{"quote_all_identifiers", "off"},
	{"row_security", "on"},
	{"standard_conforming_strings", "on"},
	{"transform_null_equals", "off"},
	{"xmlbinary", "base64"},
	{"xmloption", "content"},
};

/* Spells out "$user", which would change its meaning with the owner, and drops pg_temp. */
static char *
stable_search_path(const char *path, Oid owner)
{
	List *schemas;
	List *quoted = NIL;

	if (!SplitIdentifierString(pstrdup(path), ',', &schemas))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for option search_path: \"%s\"", path),
				errhint("Give schema names, separated by commas."));
	foreach_ptr(const char, schema, schemas)
	{
		if (strcmp(schema, "$user") == 0)
			schema = GetUserNameFromId(owner, false);
		if (schema[0] != '\0' && strcmp(schema, "pg_temp") != 0)
			quoted = lappend(quoted, pstrdup(quote_identifier(schema)));
	}
	return text_join(quoted, ", ");
}

static void
hint_at_time_zone(void *unused)
{
	errhint("Give option timezone a name from pg_timezone_names, such as 'Europe/Paris'.");
}

void
settings_record(Model *model, const ModelOptions *options)
{
	const TemplateValue *strategy =
		dict_get(json_to_dict(model->config, "config"), "incremental_strategy");
	bool was_microbatch = strategy != NULL &&
						  text_equal(strategy->string, options_strategy_name(STRATEGY_MICROBATCH));
	TemplateValue *settings = json_to_dict(model->settings, "settings");
	RoleSwitch previous = role_enter(GetUserId());
	const char *path = options->search_path;
	const char *zone = options->timezone;

	if (zone == NULL && options->strategy == STRATEGY_MICROBATCH && !was_microbatch)
		zone = "UTC";

	/* Marks are stored as text, and ISO reads back the same in any field order. */
	role_set("DateStyle", "ISO", ERROR);
	if (zone != NULL)
	{
		ErrorContextCallback callback = {error_context_stack, hint_at_time_zone};

		error_context_stack = &callback;
		role_set("TimeZone", zone, ERROR);
		error_context_stack = callback.previous;
	}

	for (size_t i = 0; i < lengthof(recorded_settings); i++)
	{
		const char *name = recorded_settings[i].name;

		if (dict_get(settings, name) == NULL || (zone != NULL && strcmp(name, "TimeZone") == 0))
			dict_set(settings, name, template_string(pstrdup(GetConfigOption(name, false, false))));
	}
	role_leave(previous);

	if (path == NULL)
		path = dict_get(settings, "search_path")->string;
	dict_set(settings, "search_path", template_string(stable_search_path(path, model->owner)));
	if (model->node != NULL)
		dict_set(settings, "deployed", template_bool(true));
	model->settings = json_from_dict(settings);
}

static const char *
setting_name(size_t number)
{
	return number < lengthof(recorded_settings)
			   ? recorded_settings[number].name
			   : fixed_settings[number - lengthof(recorded_settings)].name;
}

/* Citus's workers evaluate parts of a query.  They get its names in full, and create nothing. */
static List *
settings_of_workers(void)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(recorded_settings) + lengthof(fixed_settings); i++)
		if (strcmp(setting_name(i), "search_path") != 0 &&
			strcmp(setting_name(i), "default_tablespace") != 0)
			names = lappend(names, unconstify(char *, setting_name(i)));
	return names;
}

RoleSwitch
settings_enter(const Model *model)
{
	TemplateValue *settings = json_to_dict(model->settings, "settings");
	RoleSwitch previous = role_enter_guarded(model->owner);

	for (size_t i = 0; i < lengthof(recorded_settings); i++)
	{
		const char *name = recorded_settings[i].name;
		const TemplateValue *setting = dict_get(settings, name);
		const char *value;

		if (setting == NULL)
			continue;
		value = setting->string;

		/* Unless it is named, the caller's temporary schema comes first. */
		if (strcmp(name, "search_path") == 0)
			value = psprintf("%s%spg_temp", value, value[0] == '\0' ? "" : ", ");
		role_set(name, value, recorded_settings[i].elevel);
	}
	for (size_t i = 0; i < lengthof(fixed_settings); i++)
		role_set(fixed_settings[i].name, fixed_settings[i].value, ERROR);
	if (citus_is_installed())
		citus_lend_settings(settings_of_workers());
	return previous;
}

void
settings_leave(RoleSwitch previous)
{
	role_leave(previous);
	if (!citus_is_installed())
		return;

	/* This may be a return to another model. */
	if (InLocalUserIdChange())
		citus_lend_settings(settings_of_workers());
	else
		citus_take_back_settings(settings_of_workers());
}

List *
settings_sample(void)
{
	List *values = NIL;

	for (size_t i = 0; i < lengthof(recorded_settings) + lengthof(fixed_settings); i++)
		values = lappend(values, pstrdup(GetConfigOption(setting_name(i), false, false)));
	return values;
}

const char *
settings_find_changed(const List *sample)
{
	ListCell *cell;

	foreach(cell, sample)
		if (!text_equal(lfirst(cell),
						GetConfigOption(setting_name(foreach_current_index(cell)), false, false)))
			return setting_name(foreach_current_index(cell));
	return NULL;
}
