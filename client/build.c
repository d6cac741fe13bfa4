/*
 * build.c
 *	  Building the models of a deployment.
 */
#include <stdlib.h>

#include "commands.h"
#include "output.h"
#include "progress.h"
#include "selector.h"

static bool
call_build(Session *session)
{
	const Options *options = session->options;
	char *selector = selector_make(options->schema, &options->select);
	char *exclude = selector_make(options->schema, &options->exclude);
	const char *values[4] = {selector, options->full_refresh ? "true" : "false"};
	int count = 2;
	Buffer statement = {0};
	PGresult *result;
	bool succeeded;

	/* What was not given is left out, so that the server's default holds. */
	buffer_append(&statement, "CALL incmodel_build(selector => $1, full_refresh => $2");
	if (options->workers != NULL)
	{
		values[count++] = options->workers;
		buffer_printf(&statement, ", workers => $%d", count);
	}
	if (options->exclude.count > 0)
	{
		values[count++] = exclude;
		buffer_printf(&statement, ", exclude => $%d", count);
	}
	buffer_append(&statement, ")");

	result = session_run(session, statement.data, count, values);
	succeeded = result != NULL;
	PQclear(result);
	free(statement.data);
	free(exclude);
	free(selector);
	return succeeded;
}

bool
command_build(Session *session)
{
	Progress progress;
	bool succeeded;

	session->warnings = 0;
	progress_start(&progress, session);
	succeeded = call_build(session);
	progress_stop(&progress);

	/* The server has just summed up the models and their rows. */
	output_line(stdout, "Build of schema \"%s\" %s after %.1f s, with %d warning%s.",
				session->options->schema,
				succeeded			   ? "succeeded"
				: session->signal != 0 ? "was canceled"
									   : "failed",
				session_seconds() - progress.started_at, session->warnings,
				text_plural(session->warnings));
	return succeeded;
}
