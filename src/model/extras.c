/*
 * extras.c
 *	  A model's hooks, indexes and grants, in dbt's shapes.
 */
#include "postgres.h"

#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/text.h"
#include "model/extras.h"
#include "model/json.h"
#include "model/option_values.h"

/* The dict's entry, unless that is missing or none.  Counts it in *known either way. */
static const TemplateValue *
entry(const TemplateValue *dict, const char *key, int *known)
{
	const TemplateValue *value = dict_get(dict, key);

	*known += value != NULL;
	return value != NULL && value->kind != TEMPLATE_NONE ? value : NULL;
}

static Hook
read_hook(const TemplateValue *value, const char *option)
{
	int known = 0;
	const TemplateValue *sql = entry(value, "sql", &known);
	const TemplateValue *transaction = entry(value, "transaction", &known);

	if (sql == NULL || known != list_length(value->keys))
		option_reject(value, option, "SQL, or {'sql': ..., 'transaction': false}");
	return (Hook){option_read_text(sql, option),
				  transaction != NULL && !option_read_bool(transaction, "transaction")};
}

Hook
extras_unwrap_hook(Hook hook, const char *option)
{
	const char *text = text_trim(hook.sql);

	if (strncmp(text, "{\"", 2) != 0)
		return hook;
	return read_hook(
		json_to_dict(DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text))), option),
		option);
}

List *
extras_read_hooks(const TemplateValue *value, const char *option)
{
	List *hooks = NIL;

	foreach_ptr(const TemplateValue, item, option_one_or_several(value))
	{
		Hook *hook = palloc(sizeof(Hook));

		*hook = item->kind == TEMPLATE_DICT
					? read_hook(item, option)
					: extras_unwrap_hook((Hook){option_read_text(item, option)}, option);
		hooks = lappend(hooks, hook);
	}
	return hooks;
}

static DeclaredIndex *
read_index(const TemplateValue *value)
{
	static const char shape[] =
		"a list like [{'columns': ['a'], 'unique': false, 'type': 'btree'}]";
	DeclaredIndex *index = palloc(sizeof(DeclaredIndex));
	const TemplateValue *columns;
	const TemplateValue *unique;
	const TemplateValue *type;
	int known = 0;

	if (value->kind != TEMPLATE_DICT)
		option_reject(value, "indexes", shape);
	columns = entry(value, "columns", &known);
	unique = entry(value, "unique", &known);
	type = entry(value, "type", &known);
	if (columns == NULL || !template_is_true(columns) || known != list_length(value->keys))
		option_reject(value, "indexes", shape);

	index->columns = option_read_texts(columns, "an index's columns");
	index->is_unique = unique != NULL && option_read_bool(unique, "unique");
	index->method = type != NULL ? option_read_name(type, "an index's type") : "btree";
	index->method = asc_tolower(index->method, strlen(index->method));
	return index;
}

List *
extras_read_indexes(const TemplateValue *value)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, option_one_or_several(value))
		indexes = lappend(indexes, read_index(lfirst(cell)));
	return indexes;
}

static const Choice privileges[] = {
	{"select", ACL_SELECT},
	{"insert", ACL_INSERT},
	{"update", ACL_UPDATE},
	{"delete", ACL_DELETE},
	{"truncate", ACL_TRUNCATE},
	{"references", ACL_REFERENCES},
	{"trigger", ACL_TRIGGER},
	{"maintain", COMPAT_ACL_MAINTAIN},
	{NULL},
};

AclMode
extras_privilege_mode(const char *privilege)
{
	return (AclMode) option_read_choice(template_string(privilege), "a privilege in grants",
										privileges);
}

List *
extras_read_grants(const TemplateValue *value)
{
	List *grants = NIL;
	ListCell *key;
	ListCell *item;
	ListCell *role;

	forboth(key, option_read_dict(value, "grants")->keys, item, value->items)
	{
		const char *spelling = template_value_text(lfirst(key));
		AclMode mode = pg_strcasecmp(spelling + (spelling[0] == '+'), "all") == 0
						   ? ACL_ALL_RIGHTS_RELATION
						   : extras_privilege_mode(spelling);

		List *roles = ((TemplateValue *) lfirst(item))->kind != TEMPLATE_NONE
						  ? option_read_texts(lfirst(item), "a role in grants")
						  : NIL;

		if ((mode & ACL_ALL_RIGHTS_RELATION) == 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("privilege %s needs PostgreSQL 17", spelling),
					errhint("Remove it from option grants."));
		foreach(role, roles != NIL ? roles : list_make1(NULL))
			for (const Choice *privilege = privileges; privilege->name != NULL; privilege++)
			{
				Grant *grant = palloc(sizeof(Grant));

				*grant = (Grant){privilege->name, lfirst(role)};
				if ((mode & privilege->value) != 0)
					grants = lappend(grants, grant);
			}
	}
	return grants;
}
