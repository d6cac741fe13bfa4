/*
 * outline.h
 *	  What can be told about a model without running it.
 */
#ifndef INCMODEL_BUILD_OUTLINE_H
#define INCMODEL_BUILD_OUTLINE_H

#include "catalog/models.h"
#include "template/value.h"

typedef struct Outline
{
	bool is_enabled;
	bool is_view; /* or ephemeral */
	bool has_tests;
	bool is_test;	/* of a project, which no model could take */
	bool is_new;	/* no run of it has succeeded */
	bool is_edited; /* since the last one did */
	const TemplateValue *config;
	const TemplateValue *node; /* an empty dict unless it is deployed */
	List *tags;				   /* char * */
	const char *refresh_interval;
	TimestampTz refreshed_at;

	/* Only from outline_inputs().  The first three are lists of models' ids. */
	List *refs;
	List *guesses;	 /* what a template that could not be followed may well read */
	List *side_refs; /* of its hooks, tests and foreign keys */
	List *relations; /* RangeVar, as its SQL names them */
	List *search_path;
	List *source_names; /* char *, as its source() calls have them */
	List *streamed;		/* OIDs */
} Outline;

/*
 * A template that fails raises nothing here, and counts for as much as could be made of it: its run
 * will say what is wrong.  Anyone may call these; "vars" must come from the model's owner.
 */
extern Outline outline_options(const Model *found);
extern Outline outline_inputs(const Model *found, Jsonb *vars);

#endif
