/*
 * findings.c
 *	  What a deploy has to say, and going on after a problem so as to say it all.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/findings.h"

#define LINE_MARK " (line "

void
findings_add(Deploy *deploy, Place place, const char *node, const char *severity,
			 const char *message)
{
	Finding *finding = palloc(sizeof(Finding));

	*finding = (Finding){place, node, severity, message};
	deploy->findings = lappend(deploy->findings, finding);
	deploy->error_count += strcmp(severity, SEVERITY_ERROR) == 0;
}

/*
 * Of the SQL that an error points into, which is that of the file wherever no tag has printed
 * lines.
 */
static int
line_in_query(const ErrorData *error)
{
	int line = 1;
	const char *at = error->internalquery;

	for (int i = 1; i < error->internalpos && *at != '\0'; i++, at += pg_mblen(at))
		line += *at == '\n';
	return line;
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
		place.line = Max(place.line, 1) + line_in_query(error) - 1;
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
	if (!node->has_failed)
		node->has_failed =
			!findings_try(deploy, place, node->name, try_on_node, &(NodeTry){deploy, node, step});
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
