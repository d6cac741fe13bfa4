/*
 * test_places.c
 *	  Deciding where each test of a project runs.
 *
 * One that reads only a model and what is upstream of it becomes a test of that model, and so runs
 * before that commits.  Any other becomes an ephemeral model with that one test, which comes after
 * its inputs.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/configure.h"
#include "deploy/findings.h"
#include "deploy/generic_tests.h"
#include "deploy/nodes.h"
#include "deploy/test_places.h"
#include "model/json.h"
#include "run/query_tests.h"

#define FAILURES_SUFFIX "_rows"

/* Leaves room for a hash, a number and that suffix. */
#define MAX_NAME_BYTES (NAMEDATALEN - 20)

static const char *const thresholds[] = {"error_if", "fail_calc", "limit", "warn_if"};

static void
visit_upstream(ProjectNode *node, int visit)
{
	check_stack_depth();
	if (node->visit == visit)
		return;
	node->visit = visit;
	foreach_ptr(ProjectNode, input, node->inputs)
		visit_upstream(input, visit);
}

/* The host renders the test, with the macros and vars of its own package. */
static bool
can_host(Deploy *deploy, ProjectNode *host, const ProjectNode *test)
{
	visit_upstream(host, ++deploy->last_visit);
	foreach_ptr(const ProjectNode, input, test->inputs)
		if (input->visit != deploy->last_visit)
			return false;
	return host->package == test->package && !host->has_failed;
}

static ProjectNode *
find_host(Deploy *deploy, const GenericTest *test, bool is_singular)
{
	foreach_ptr(ProjectNode, input, test->node->inputs)
		if ((is_singular || input == test->subject) && can_host(deploy, input, test->node))
			return input;
	return NULL;
}

static void
copy_setting(TemplateValue *entry, const ProjectNode *test, const char *key)
{
	if (dict_text(test->config, key) != NULL)
		dict_set(entry, key, template_string(dict_text(test->config, key)));
}

/* An entry of option tests. */
static TemplateValue *
entry_for(const ProjectNode *test, const char *query, TemplateValue *built_in)
{
	TemplateValue *entry = template_dict();

	for (size_t i = 0; i < lengthof(thresholds); i++)
		copy_setting(entry, test, thresholds[i]);
	if (built_in != NULL && entry->keys == NIL)
		entry = built_in;
	else
	{
		dict_set(entry, "test_name", template_string("query"));
		dict_set(entry, "sql", template_string(query));
	}
	copy_setting(entry, test, "severity");
	copy_setting(entry, test, "where");
	dict_set(entry, "name", template_string(test->name));
	return entry;
}

/* It is checked here, so that an error has the test's place and not the host's. */
static void
give_test(ProjectNode *host, TemplateValue *entry)
{
	Declarations declared = {0};

	declarations_read_tests(&declared, template_list(list_make1(template_copy(entry))));
	query_tests_check_syntax(&declared);
	dict_set(host->arguments, "tests",
			 template_list(lappend(dict_items(host->arguments, "tests"), entry)));
}

/* The host has changed, for a deploy and for state:modified, when the macros of its tests have. */
static void
pass_on_checksum(const ProjectNode *test, ProjectNode *host)
{
	const char *added = dict_text(test->description, "macro_checksum");
	const char *own = dict_text(host->description, "macro_checksum");

	if (added != NULL)
		dict_set(host->description, "macro_checksum",
				 template_string(own != NULL ? psprintf("%s %s", own, added) : added));
}

static void
add_node(Deploy *deploy, ProjectNode *node, const char *materialized)
{
	dict_set(node->arguments, "materialized", template_string(materialized));
	dict_set(deploy->by_name, node->model_name, template_int(list_length(deploy->nodes)));
	deploy->nodes = lappend(deploy->nodes, node);
}

static const char *
free_name(const Deploy *deploy, const char *wanted)
{
	int length = (int) strlen(wanted);
	const char *base = length <= MAX_NAME_BYTES
						   ? wanted
						   : psprintf("%.*s_%08x", pg_mbcliplen(wanted, length, MAX_NAME_BYTES),
									  wanted, hash_bytes((const unsigned char *) wanted, length));
	const char *name = base;

	for (int number = 2; nodes_lookup(deploy, name) != NULL ||
						 nodes_lookup(deploy, psprintf("%s" FAILURES_SUFFIX, name)) != NULL;
		 number++)
		name = psprintf("%s_%d", base, number);
	return name;
}

/*
 * The table is a model of its own, so that it stays when the test fails.  Returns a query for its
 * rows.
 */
static const char *
store_failures(Deploy *deploy, const ProjectNode *test)
{
	ProjectNode *table = memcpy(palloc(sizeof(ProjectNode)), test, sizeof(ProjectNode));
	const char *limit = dict_text(test->config, "limit");

	table->model_name = psprintf("%s" FAILURES_SUFFIX, test->model_name);
	table->text = psprintf("select * from (%s\n) as failures limit %s", test->text,
						   limit != NULL ? limit : "all");
	table->arguments = template_copy(test->arguments);
	table->description = template_copy(test->description);
	table->config = template_copy(test->config);
	if (dict_text(table->config, "schema") == NULL)
		dict_set(table->config, "schema", template_string("dbt_test__audit"));
	if (dict_text(table->config, "alias") == NULL)
		dict_set(table->config, "alias", template_string(test->model_name));
	(void) dict_take(table->description, "unique_id");
	configure_target(deploy, table);
	add_node(deploy, table,
			 text_equal(dict_text(test->config, "store_failures_as"), "view") ? "view" : "table");
	return psprintf("select * from {{ builtins.ref(%s) }}",
					dict_literal(template_string(table->model_name)));
}

typedef struct Placing
{
	Deploy *deploy;
	const GenericTest *test;
	bool is_singular;
} Placing;

static void
place(void *state)
{
	const Placing *placing = state;
	Deploy *deploy = placing->deploy;
	ProjectNode *test = placing->test->node;
	const char *stored_as;
	const char *missing;
	const char *query;
	ProjectNode *host;
	bool is_stored;

	configure_options(deploy, test);
	if (!test->is_enabled)
		return;
	if ((missing = configure_inputs(deploy, test)) != NULL)
	{
		findings_add(
			deploy, test->place, test->name, SEVERITY_WARNING,
			psprintf(
				"passed over: test %s needs %s, which the project does not have or has disabled.",
				test->name, missing));
		return;
	}
	stored_as = dict_text(test->config, "store_failures_as");
	is_stored = stored_as != NULL ? strcmp(stored_as, "ephemeral") != 0
								  : dict_flag(test->config, "store_failures", false);
	host = is_stored ? NULL : find_host(deploy, placing->test, placing->is_singular);
	if (host != NULL)
	{
		give_test(host, entry_for(test, test->text, placing->test->built_in));
		pass_on_checksum(test, host);
		return;
	}
	test->model_name = free_name(deploy, test->name);
	query = is_stored ? store_failures(deploy, test) : test->text;
	test->text = psprintf("select 1 as failure from (%s\n) as test", query);
	give_test(test, entry_for(test, query, NULL));
	add_node(deploy, test, "ephemeral");
}

static void
try_to_place(Deploy *deploy, const GenericTest *test, bool is_singular)
{
	(void) findings_try(deploy, test->node->place, test->node->name, place,
						&(Placing){deploy, test, is_singular});
}

void
test_places_assign(Deploy *deploy, const List *singular)
{
	List *tests = NIL;

	foreach_ptr(ProjectNode, node, deploy->nodes)
		if (!node->has_failed)
			tests = list_concat(tests, generic_tests_of(deploy, node, false));
	foreach_ptr(ProjectNode, source, deploy->sources)
		if (source->is_enabled)
			tests = list_concat(tests, generic_tests_of(deploy, source, true));
	foreach_ptr(ProjectNode, node, singular)
		try_to_place(deploy, &(GenericTest){node}, true);
	foreach_ptr(const GenericTest, test, tests)
		try_to_place(deploy, test, false);
}
