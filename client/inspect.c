/*
 * inspect.c
 *	  The commands that only look: status and graph.
 */
#include <stdlib.h>

#include "commands.h"
#include "output.h"
#include "selector.h"

#define PROBLEMS_QUERY                                                                                              \
	"SELECT concat_ws('.', schema, model), kind, date_trunc('second', since), detail, hint FROM incmodel.problems " \
	"WHERE $1::text IS NULL OR schema IS NULL OR schema = $1 UNION ALL "                                            \
	"SELECT $1, 'unknown', NULL, 'this schema has no model that you may see', "                                     \
	"'Give the schema that the project was deployed to.' "                                                          \
	"WHERE $1 IS NOT NULL AND NOT EXISTS (SELECT FROM incmodel.models WHERE schema = $1) ORDER BY 1, 2"

enum
{
	COLUMN_MODEL,
	COLUMN_KIND,
	COLUMN_SINCE,
	COLUMN_DETAIL,
	COLUMN_HINT
};

/* A problem takes one line, for the sake of grep, and its hint another. */
static void
print_problem(const PGresult *problems, int row)
{
	static const char *const separators[] = {[COLUMN_KIND] = ": ",
											 [COLUMN_SINCE] = " since ",
											 [COLUMN_DETAIL] = ": ",
											 [COLUMN_HINT] = "\n  hint: "};
	Buffer line = {0};

	output_append_inline(&line, PQgetvalue(problems, row, COLUMN_MODEL));
	for (int column = COLUMN_KIND; column <= COLUMN_HINT; column++)
	{
		if (PQgetisnull(problems, row, column))
			continue;
		buffer_append(&line, line.length > 0 ? separators[column] : "");
		output_append_inline(&line, PQgetvalue(problems, row, column));
	}
	output_line(stdout, "%s", line.data);
	free(line.data);
}

bool
command_status(Session *session)
{
	PGresult *problems = session_run(session, PROBLEMS_QUERY, 1, &session->options->schema);
	int count;

	if (problems == NULL)
		return false;

	/* When all is well it prints nothing, since cron mails whatever a job prints. */
	count = PQntuples(problems);
	for (int row = 0; row < count; row++)
		print_problem(problems, row);
	PQclear(problems);
	return count == 0;
}

bool
command_graph(Session *session)
{
	char *selector = selector_make(session->options->schema, &session->options->select);
	const char *const values[] = {selector};
	PGresult *diagram = session_run(session, "SELECT incmodel_graph($1)", lengthof(values), values);

	free(selector);
	if (diagram == NULL)
		return false;
	for (int row = 0; row < PQntuples(diagram); row++)
		output_line(stdout, "%s", PQgetvalue(diagram, row, 0));
	PQclear(diagram);
	return true;
}
