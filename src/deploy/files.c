/*
 * files.c
 *	  Sorting the files of a deploy into packages, and finding what each is.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/files.h"
#include "deploy/findings.h"
#include "deploy/yaml.h"
#include "model/json.h"
#include "model/json_text.h"

#define PROJECT_FILE "dbt_project.yml"
#define ENVIRONMENT ".env"
#define SECRET_PREFIX "DBT_ENV_SECRET"

static const struct
{
	const char *key;
	const char *usual;
} folders[] = {
	[ROLE_MODEL] = {"model-paths", "models"},
	[ROLE_SEED] = {"seed-paths", "seeds"},
	[ROLE_SNAPSHOT] = {"snapshot-paths", "snapshots"},
	[ROLE_TEST] = {"test-paths", "tests"},
	[ROLE_MACRO] = {"macro-paths", "macros"},
	[ROLE_ANALYSIS] = {"analysis-paths", "analyses"},
	[ROLE_DOCS] = {"docs-paths", "docs"},
};

static TemplateValue *
read_object(const char *json, const char *argument)
{
	TemplateValue *value = json_text_read_valid(json != NULL ? json : "{}");

	if (value->kind != TEMPLATE_DICT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", argument),
				errhint("Write %s => '{\"name\": \"value\"}'.", argument));
	yaml_take_lines(value);
	return value;
}

/* A client that could not read a file sends the reason in its place. */
static bool
is_readable(Deploy *deploy, const char *path, const TemplateValue *content)
{
	const char *error = content->kind == TEMPLATE_DICT ? dict_text(content, "__error__") : NULL;

	if (error != NULL)
		findings_add(deploy, yaml_place(content, (Place){path}), NULL, SEVERITY_ERROR, error);
	return error == NULL;
}

/* NULL unless the path is in that folder. */
static const char *
below(const char *path, const char *base, const char *folder)
{
	char *whole = psprintf("%s%s", base, folder);
	size_t length;

	canonicalize_path(whole);
	length = strlen(whole);
	return strcmp(whole, ".") == 0									  ? path
		   : strncmp(path, whole, length) == 0 && path[length] == '/' ? path + length + 1
																	  : NULL;
}

static Package *
find_package(const Deploy *deploy, const char *name)
{
	foreach_ptr(Package, package, deploy->packages)
		if (text_equal(package->name, name))
			return package;
	return NULL;
}

static void
add_package(Deploy *deploy, const char *folder, TemplateValue *project)
{
	Package *package = palloc(sizeof(Package));
	Place place = {psprintf("%s" PROJECT_FILE, folder), 1};
	bool is_sound = project != NULL && is_readable(deploy, place.file, project);

	*package =
		(Package){is_sound ? dict_text(project, "name") : NULL, folder,
				  is_sound && project->kind == TEMPLATE_DICT ? project : template_dict(), place};
	if (is_sound && (package->name == NULL || find_package(deploy, package->name) != NULL))
		findings_add(deploy, place, NULL, SEVERITY_ERROR,
					 package->name == NULL
						 ? "the project has no name. Give it one under the key \"name\"."
						 : "another package has this name. Remove one of them.");
	if (package->name == NULL)
		package->name = folder[0] == '\0' ? "project" : folder;
	deploy->packages = lappend(deploy->packages, package);
}

static void
find_packages(Deploy *deploy, const TemplateValue *files)
{
	const char *installed;

	add_package(deploy, "", dict_get(files, PROJECT_FILE));
	installed =
		dict_text(((Package *) linitial(deploy->packages))->project, "packages-install-path");
	foreach_ptr(const TemplateValue, path, files->keys)
	{
		const char *inner = below(path->string, "", installed != NULL ? installed : "dbt_packages");

		if (inner != NULL && text_equal(strchr(inner, '/'), "/" PROJECT_FILE))
			add_package(deploy, pnstrdup(path->string, strlen(path->string) - strlen(PROJECT_FILE)),
						list_nth(files->items, foreach_current_index(path)));
	}
}

/* Only a package from the hub says what its name is.  Many of dbt_utils's macros are built in. */
static void
check_installed(Deploy *deploy, const char *path, const TemplateValue *document)
{
	foreach_ptr(const TemplateValue, entry, dict_items(document, "packages"))
	{
		const char *hub = dict_text(entry, "package");
		const char *name = hub != NULL && strchr(hub, '/') != NULL ? strrchr(hub, '/') + 1 : hub;
		Place place = yaml_place(entry, (Place){path});

		if (name != NULL ? find_package(deploy, name) != NULL : list_length(deploy->packages) > 1)
			continue;
		if (text_equal(name, "dbt_utils"))
			findings_add(
				deploy, place, NULL, SEVERITY_NOTICE,
				"package dbt_utils is not installed, so the built-in macros stand in for it.");
		else
			findings_add(deploy, place, NULL, SEVERITY_ERROR,
						 psprintf("%s is not in dbt_packages. Run \"dbt deps\", or copy it there.",
								  name != NULL ? psprintf("package %s", name) : "a package"));
	}
}

static bool
find_role(ProjectFile *file)
{
	for (Role role = 0; role < lengthof(folders); role++)
	{
		List *given = dict_items(file->package->project, folders[role].key);

		foreach_ptr(const TemplateValue, folder,
					given != NIL ? given : list_make1(template_string(folders[role].usual)))
		{
			const char *inner =
				below(file->path, file->package->folder, template_value_text(folder));

			if (inner == NULL ||
				(file->inner_path != NULL && strlen(inner) >= strlen(file->inner_path)))
				continue;
			file->inner_path = inner;
			file->role =
				role == ROLE_TEST && below(inner, "", "generic") != NULL ? ROLE_MACRO : role;
		}
	}
	return file->inner_path != NULL;
}

/* Why nothing comes of a file, or NULL. */
static const char *
why_passed_over(ProjectFile *file)
{
	if (!find_role(file))
		return "it is in none of the project's paths";
	if (strcmp(file->extension, ".py") == 0)
		return "Python models are not run";
	if (strcmp(file->extension, ".sql") == 0 && file->role == ROLE_ANALYSIS)
		return "analyses are not run";
	if (files_is_yaml(file) || strcmp(file->extension, ".md") == 0 ||
		(file->role != ROLE_DOCS &&
		 strcmp(file->extension, file->role == ROLE_SEED ? ".csv" : ".sql") == 0))
		return NULL;
	return "dbt reads no such file there";
}

static void
add_file(Deploy *deploy, const char *path, TemplateValue *content)
{
	ProjectFile *file = palloc(sizeof(ProjectFile));
	const char *dot = strrchr(path, '.');
	const char *own_path;
	const char *why;

	*file = (ProjectFile){path, .extension = dot != NULL ? asc_tolower(dot, strlen(dot)) : "",
						  .package = linitial(deploy->packages), .content = content};
	foreach_ptr(const Package, package, deploy->packages)
		if (strncmp(path, package->folder, strlen(package->folder)) == 0)
			file->package = package;
	own_path = path + strlen(file->package->folder);
	if (strcmp(own_path, PROJECT_FILE) == 0)
		return;
	if (!is_readable(deploy, path, content))
		deploy->unreadable = lappend(deploy->unreadable, file);
	else if (strcmp(own_path, "packages.yml") == 0 || strcmp(own_path, "dependencies.yml") == 0)
		check_installed(deploy, path, content);
	else if ((why = why_passed_over(file)) != NULL)
		findings_add(deploy, (Place){path}, NULL, SEVERITY_NOTICE,
					 psprintf("passed over: %s.", why));
	else if (content->kind != (files_is_yaml(file) ? TEMPLATE_DICT : TEMPLATE_STRING))
		findings_add(
			deploy, (Place){path}, NULL, SEVERITY_ERROR,
			files_is_yaml(file)
				? "the document is no mapping. Begin it with a key such as \"models:\", and send it as JSON."
				: "the file was not sent as a text.");
	else
	{
		if (content->kind == TEMPLATE_STRING)
			content->string = text_skip_byte_order_mark(content->string);
		deploy->files = lappend(deploy->files, file);
	}
}

/*
 * The weakest first: a package's own, then the project's for all and for that package, then the
 * call's.
 */
static TemplateValue *
vars_of(const Deploy *deploy, const Package *package, const TemplateValue *given)
{
	TemplateValue *vars = template_dict();

	foreach_ptr(const TemplateValue, project,
				list_make2(package->project, ((Package *) linitial(deploy->packages))->project))
	{
		dict_update(vars, dict_part(project, "vars"));
		dict_update(vars, dict_part(dict_part(project, "vars"), package->name));
	}
	dict_update(vars, given);
	return vars;
}

/* As in dbt, the packages' come before the project's. */
static TemplateValue *
hooks_of(const Deploy *deploy, const char *which)
{
	List *hooks = NIL;

	foreach_ptr(const Package, package,
				lappend(list_copy_tail(deploy->packages, 1), linitial(deploy->packages)))
		foreach_ptr(TemplateValue, sql, dict_items(package->project, which))
		{
			hooks = lappend(hooks, template_dict());
			dict_set(llast(hooks), "package", template_string(package->name));
			dict_set(llast(hooks), "sql",
					 template_string(sql->kind == TEMPLATE_DICT && dict_text(sql, "sql") != NULL
										 ? dict_text(sql, "sql")
										 : template_value_text(sql)));
		}
	return template_list(hooks);
}

static TemplateValue *
without_secrets(const TemplateValue *environment)
{
	TemplateValue *kept = template_dict();

	foreach_ptr(TemplateValue, name, environment != NULL ? environment->keys : NIL)
		if (strncmp(name->string, SECRET_PREFIX, strlen(SECRET_PREFIX)) != 0)
			template_set(kept, name, template_get(environment, name));
	return kept;
}

static void
describe_project(Deploy *deploy, const TemplateValue *environment)
{
	const DeployRequest *request = deploy->request;
	const Package *root = linitial(deploy->packages);
	const TemplateValue *given = read_object(request->vars, "vars");
	TemplateValue *project = deploy->project = template_dict();
	TemplateValue *vars = template_dict();
	TemplateValue *dispatch = template_dict();

	foreach_ptr(const Package, package, deploy->packages)
		dict_set(vars, package->name, vars_of(deploy, package, given));
	foreach_ptr(const TemplateValue, entry, dict_items(root->project, "dispatch"))
		if (dict_text(entry, "macro_namespace") != NULL)
			dict_set(dispatch, dict_text(entry, "macro_namespace"),
					 template_list(dict_items(entry, "search_order")));
	dict_set(project, "name", template_string(root->name));
	dict_set(project, "target",
			 template_string(request->target != NULL ? request->target : "prod"));
	dict_set(project, "defer_to", template_string_or_none(request->defer_to));
	dict_set(project, "env", without_secrets(environment));
	dict_set(project, "vars", vars);
	dict_set(project, "dispatch", dispatch);
	dict_set(project, "on-run-start", hooks_of(deploy, "on-run-start"));
	dict_set(project, "on-run-end", hooks_of(deploy, "on-run-end"));
}

void
files_sort(Deploy *deploy)
{
	TemplateValue *files = read_object(deploy->request->files, "files");
	const TemplateValue *environment = dict_take(files, ENVIRONMENT);

	find_packages(deploy, files);
	foreach_ptr(const TemplateValue, path, files->keys)
		add_file(deploy, path->string, list_nth(files->items, foreach_current_index(path)));
	describe_project(deploy, environment);
}

char *
files_stem(const ProjectFile *file)
{
	const char *name = strrchr(file->path, '/') != NULL ? strrchr(file->path, '/') + 1 : file->path;

	return pnstrdup(name, strlen(name) - strlen(file->extension));
}
