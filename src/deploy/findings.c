/*
 * findings.c
 *	  What a deploy has to say, and going on after a problem so as to say it all.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/findings.h"

#define LINE_MARK " (line "
#define MIN_LIKENESS 6
#define MAX_COMPARED 100

void
findings_add(Deploy *deploy, Place place, const char *node, const char *severity,
			 const char *message)
{
	Finding *finding = palloc(sizeof(Finding));

	*finding = (Finding){place, node, severity, message};
	deploy->findings = lappend(deploy->findings, finding);
	deploy->error_count += strcmp(severity, SEVERITY_ERROR) == 0;
}

/* NULL unless the place is in a template. */
static const char *
text_at(const Deploy *deploy, Place place)
{
	foreach_ptr(const ProjectFile, file, deploy->files)
		if (text_equal(file->path, place.file) && file->content->kind == TEMPLATE_STRING)
			return file->content->string;
	return NULL;
}

/* How many bytes around the two positions are the same. */
static int
likeness(const char *text, const char *here, const char *other, const char *there)
{
	int before = 0;
	int after = 0;

	while (before < MAX_COMPARED && here - before > text && there - before > other &&
		   here[-before - 1] == there[-before - 1])
		before++;
	while (after < MAX_COMPARED && here[after] != '\0' && here[after] == there[after])
		after++;
	return after > 0 || *there == '\0' ? before + after : 0;
}

Place
findings_locate(const Deploy *deploy, Place place, const char *output, const char *position)
{
	const char *text = text_at(deploy, place);
	int first = place.line;
	int best = Min(MIN_LIKENESS, (int) strlen(output)) - 1;
	int line = 1;

	for (const char *at = text; at != NULL; at = *at != '\0' ? at + 1 : NULL)
	{
		int score = line >= first ? likeness(text, at, output, position) : 0;

		if (score > best)
		{
			best = score;
			place.line = line;
		}
		line += *at == '\n';
		CHECK_FOR_INTERRUPTS();
	}
	return place;
}

void
findings_add_error(Deploy *deploy, Place place, const char *node, const char *severity,
				   const ErrorData *error)
{
	char *message = pstrdup(error->message);
	char *mark = strstr(message, LINE_MARK);

	if (mark != NULL && strchr(mark, ')') != NULL && strchr(mark, ')')[1] == '\0')
	{
		place.line = Max(place.line, 1) + (int) strtol(mark + strlen(LINE_MARK), NULL, 10) - 1;
		*mark = '\0';
	}
	else if (error->internalquery != NULL && error->internalpos > 0)
	{
		const char *sql = error->internalquery;
		const char *position =
			sql + pg_mbcharcliplen(sql, (int) strlen(sql), error->internalpos - 1);

		place = findings_locate(deploy, place, sql, position);
	}
	findings_add(deploy, place, node, severity,
				 psprintf("%s.%s%s%s%s", message, error->detail != NULL ? " " : "",
						  error->detail != NULL ? error->detail : "",
						  error->hint != NULL ? " " : "", error->hint != NULL ? error->hint : ""));
}

bool
findings_try(Deploy *deploy, Place place, const char *node, AttemptStep step, void *state)
{
	ErrorData *error = attempt_to_learn(step, state);

	if (error != NULL)
		findings_add_error(deploy, place, node, SEVERITY_ERROR, error);
	return error == NULL;
}

typedef struct NodeTry
{
	Deploy *deploy;
	ProjectNode *node;
	NodeStep step;
} NodeTry;

static void
try_on_node(void *state)
{
	const NodeTry *try = state;

	try->step(try->deploy, try->node);
}

void
findings_try_on(Deploy *deploy, ProjectNode *node, Place place, NodeStep step)
{
	if (!node->has_failed &&
		!findings_try(deploy, place, node->name, try_on_node, &(NodeTry){deploy, node, step}))
		node->has_failed = true;
}

void
findings_raise(const Deploy *deploy)
{
	List *lines = NIL;

	foreach_ptr(const Finding, finding, deploy->findings)
		if (strcmp(finding->severity, SEVERITY_ERROR) == 0)
			lines = lappend(lines, finding->place.file == NULL
									   ? pstrdup(finding->message)
									   : psprintf("%s:%d: %s", finding->place.file,
												  Max(finding->place.line, 1), finding->message));
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg_plural("the project has %d problem", "the project has %d problems",
						  deploy->error_count, deploy->error_count),
			errdetail_internal("%s", text_join(lines, "\n")),
			errhint("Nothing was changed. Correct the files, and deploy again."));
}
