/*
 * deploy.c
 *	  Deploying a dbt project into a schema: the order of the steps.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "deploy/blocks.h"
#include "deploy/configure.h"
#include "deploy/deploy.h"
#include "deploy/files.h"
#include "deploy/misspellings.h"
#include "deploy/nodes.h"
#include "deploy/registration.h"
#include "deploy/sources.h"
#include "deploy/test_places.h"
#include "model/json.h"

#define ERRCODE_DRY_RUN MAKE_SQLSTATE('Z', 'D', 'R', 'Y', '0')

static void
store_project(const Deploy *deploy)
{
	catalog_store_deployed(deploy->request->schema, DEPLOYED_PROJECT,
						   list_make1((&(Deployed){"", "", json_text_of(deploy->project)})));
}

static bool
is_built_here(const ProjectNode *node)
{
	const char *kind = dict_text(node->config, "materialized");

	return text_list_contains(list_make4("ephemeral", "incremental", "table", "view"), kind) ||
		   text_list_contains(list_make3("materialized_view", "seed", "snapshot"), kind);
}

/* A model that another package has too is registered with its package's name in front. */
static void
name_node(Deploy *deploy, ProjectNode *node)
{
	TemplateValue *names = dict_get(deploy->project, "names");
	const ProjectNode *rival = nodes_lookup(deploy, node->model_name);

	if (rival != NULL && rival->package != node->package)
	{
		dict_set(names, deployment_ref_key(rival->package->name, rival->name, rival->version),
				 template_string(rival->model_name));
		node->model_name = psprintf("%s_%s", node->package->name, node->model_name);
		dict_set(names, deployment_ref_key(node->package->name, node->name, node->version),
				 template_string(node->model_name));
		rival = nodes_lookup(deploy, node->model_name);
	}
	if (rival != NULL || strlen(node->model_name) >= NAMEDATALEN)
	{
		findings_add(
			deploy, node->place, node->name, SEVERITY_ERROR,
			rival != NULL
				? psprintf("\"%s\" is also defined in %s. Rename or disable one of them.",
						   node->name, rival->place.file)
				: psprintf("the name is too long. Use at most %d bytes.", NAMEDATALEN - 1));
		return;
	}
	if (node->is_latest)
		dict_set(names, deployment_ref_key(NULL, node->name, NULL),
				 template_string(node->model_name));
	dict_set(deploy->by_name, node->model_name, template_int(list_length(deploy->nodes)));
	deploy->nodes = lappend(deploy->nodes, node);
}

/*
 * Leaves only those in the list that are to be built, or have failed.  Returns the singular tests.
 */
static List *
choose_nodes(Deploy *deploy)
{
	List *all = deploy->nodes;
	List *tests = NIL;

	deploy->nodes = NIL;
	dict_set(deploy->project, "names", template_dict());
	foreach_ptr(ProjectNode, node, all)
		if (node->role == ROLE_TEST)
			tests = lappend(tests, node);
		else
			findings_try_on(deploy, node, node->place, configure_options);
	foreach_ptr(const Package, package, deploy->packages)
		foreach_ptr(ProjectNode, node, all)
		{
			if (node->package != package || node->role == ROLE_TEST ||
				!(node->is_enabled || node->has_failed))
				continue;
			if (!node->has_failed && !is_built_here(node))
				findings_add(
					deploy, node->place, node->name, SEVERITY_ERROR,
					psprintf(
						"materialization \"%s\" is not run. Make the model a table, a view or incremental, or disable it.",
						dict_text(node->config, "materialized")));
			node->has_failed |= !node->has_failed && !is_built_here(node);
			name_node(deploy, node);
		}
	return tests;
}

/* Could what is missing be in a file that is an error already? */
static bool
may_be_unreadable(const Deploy *deploy, const char *missing, const char *name)
{
	bool is_source = strchr(missing, '"') == NULL;

	foreach_ptr(const ProjectNode, table, is_source ? deploy->sources : NIL)
		if (text_equal(missing, psprintf("source %s.%s",
										 dict_text(table->description, "source_name"), name)))
			return false;
	foreach_ptr(const ProjectFile, file, deploy->unreadable)
		if (files_is_yaml(file) ? is_source : text_equal(files_stem(file), name))
			return true;
	return false;
}

static void
find_inputs(Deploy *deploy, ProjectNode *node)
{
	const char *missing = configure_inputs(deploy, node);
	const char *name;

	if (missing == NULL)
		return;
	/* It ends in the name, after a quote or a dot. */
	name = missing + strcspn(missing, "\".") + 1;
	name = pnstrdup(name, strcspn(name, "\""));
	node->has_failed = true;
	if (may_be_unreadable(deploy, missing, name))
		return;
	findings_add(
		deploy, findings_locate(deploy, node->place, name, name), node->name, SEVERITY_ERROR,
		psprintf(
			"it refers to %s, which the project does not have or has disabled. Correct the name, or install the package that has it.",
			missing));
}

/*
 * A node is marked with "visit" while its inputs are being walked, and with the next number
 * afterwards.
 */
static void
find_cycles(Deploy *deploy, ProjectNode *node, List *path, int visit)
{
	List *names = NIL;

	check_stack_depth();
	if (node->visit == visit)
	{
		foreach_ptr(const ProjectNode, member, path)
			if (member == node || names != NIL)
				names = lappend(names, pstrdup(member->name));
		findings_add(
			deploy, node->place, node->name, SEVERITY_ERROR,
			psprintf("the models form a cycle: %s reads %s. Remove one of those references.",
					 text_join(names, " reads "), node->name));
	}
	if (node->visit >= visit)
		return;
	node->visit = visit;
	path = lappend(list_copy(path), node);
	foreach_ptr(ProjectNode, input, node->inputs)
		find_cycles(deploy, input, path, visit);
	node->visit = visit + 1;
}

/* What else can be wrong with one shows only once there is a build for it to look at. */
static void
check_hooks(Deploy *deploy, const char *which)
{
	foreach_ptr(const Package, package, deploy->packages)
		foreach_ptr(const TemplateValue, hook, dict_items(deploy->project, which))
		{
			ErrorData *error = text_equal(dict_text(hook, "package"), package->name)
								   ? blocks_try_parsing(dict_text(hook, "sql"))
								   : NULL;

			if (error != NULL)
				findings_add(deploy, package->place, which, SEVERITY_ERROR,
							 psprintf("in %s: %s.", which, error->message));
		}
}

static void
take_steps(Deploy *deploy)
{
	List *singular_tests;

	registration_begin(deploy);
	files_sort(deploy);
	check_hooks(deploy, "on-run-start");
	check_hooks(deploy, "on-run-end");
	blocks_store(deploy);
	store_project(deploy);
	foreach_ptr(Package, package, deploy->packages)
	{
		package->renderer =
			render_begin_in_package(deploy->request->schema, package->name, (RenderRequest){NULL});
		package->renderer->docs = deploy->docs;
	}
	nodes_find(deploy);
	misspellings_find(deploy);
	sources_store(deploy);
	singular_tests = choose_nodes(deploy);
	store_project(deploy);
	foreach_ptr(ProjectNode, node, deploy->nodes)
	{
		findings_try_on(deploy, node, node->place, configure_target);
		findings_try_on(deploy, node, node->place, find_inputs);
	}
	foreach_ptr(ProjectNode, node, deploy->nodes)
		find_cycles(deploy, node, NIL, 1);
	deploy->last_visit = 2;
	test_places_assign(deploy, singular_tests);
	if (deploy->nodes == NIL && deploy->error_count == 0)
		findings_add(deploy, (Place){NULL}, NULL, SEVERITY_ERROR,
					 "the project has no model, seed, snapshot or test. Is this its folder?");
	registration_apply(deploy);
}

/* A dry run does all the same, and is then undone. */
static void
try_deploy(void *state)
{
	Deploy *deploy = state;

	take_steps(deploy);
	if (deploy->error_count > 0 && !deploy->request->is_dry_run)
		findings_raise(deploy);
	if (deploy->request->is_dry_run)
		ereport(ERROR, errcode(ERRCODE_DRY_RUN), errmsg_internal("dry run"));
}

List *
deploy_project(const DeployRequest *request)
{
	MemoryContext context = CurrentMemoryContext;
	Deploy deploy = {request, .docs = template_dict(), .by_name = template_dict()};
	List *findings = NIL;
	ErrorData *error;

	PreventCommandIfReadOnly("a deploy");
	sql_connect();
	error = attempt(try_deploy, &deploy);
	if (error != NULL && !(request->is_dry_run && error->sqlerrcode == ERRCODE_DRY_RUN))
		ReThrowError(error);
	MemoryContextSwitchTo(context);
	foreach_ptr(const Finding, finding, deploy.findings)
	{
		findings = lappend(findings, palloc(sizeof(Finding)));
		*(Finding *) llast(findings) =
			(Finding){{text_copy(finding->place.file), finding->place.line},
					  text_copy(finding->node),
					  finding->severity,
					  pstrdup(finding->message)};
	}
	SPI_finish();
	return findings;
}
