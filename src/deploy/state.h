/*
 * state.h
 *	  What the steps of a deploy share.  README.md in this folder has their order.
 */
#ifndef INCMODEL_DEPLOY_STATE_H
#define INCMODEL_DEPLOY_STATE_H

#include "model/names.h"
#include "render/render.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct DeployRequest
{
	const char *files; /* these two are JSON */
	const char *vars;
	const char *schema;
	const char *target;
	const char *defer_to;
	bool adopts;
	bool is_dry_run;
	bool prunes;
} DeployRequest;

typedef struct Place
{
	const char *file; /* or NULL */
	int line;		  /* or 0 */
} Place;

/* The project itself, or one of its packages. */
typedef struct Package
{
	const char *name;
	const char *folder;		/* empty, or with a closing slash */
	TemplateValue *project; /* its dbt_project.yml */
	Place place;
	Renderer *renderer; /* for the templates in its YAML */
} Package;

/* What a file is, by the folder that it is in. */
typedef enum Role
{
	ROLE_MODEL,
	ROLE_SEED,
	ROLE_SNAPSHOT,
	ROLE_TEST,
	ROLE_MACRO,
	ROLE_ANALYSIS,
	ROLE_DOCS,
} Role;

typedef struct ProjectFile
{
	const char *path;
	const char *inner_path; /* below the folder that gives it its role */
	const char *extension;
	const Package *package;
	Role role;
	TemplateValue *content; /* a text, or for YAML its document */
} ProjectFile;

/* A model, seed, snapshot or test. */
typedef struct ProjectNode
{
	Role role;
	const Package *package;
	const char *name;
	const char *model_name; /* under which it is registered */
	const char *version;
	bool is_latest;
	const char *inner_path;
	Place place; /* of its text */
	const char *text;
	const TemplateValue *properties; /* its entry in a YAML file, or an empty dict */
	Place properties_place;

	TemplateValue *description; /* as Deployment.node has it */
	TemplateValue *arguments;
	TemplateValue *config; /* all its options together, as the project gives them */
	bool is_enabled;
	bool has_failed;
	List *inputs; /* ProjectNode */
	int visit;	  /* for walks of the graph */
} ProjectNode;

typedef struct Deploy
{
	const DeployRequest *request;
	Oid owner; /* of new models */
	List *findings;
	int error_count;

	List *packages; /* the project comes first */
	List *files;
	/* The files that are not among those, because the client could not read them. */
	List *unreadable;
	TemplateValue *project; /* as Deployment.project has it */
	TemplateValue *docs;
	List *nodes;
	TemplateValue *by_name; /* the index of each enabled node in that list, by its model_name */
	List *sources;			/* ProjectNode, each with its properties and description only */
	int last_visit;
} Deploy;

#endif
