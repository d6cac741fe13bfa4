/*
 * main.c
 *	  The client incmodel. It only carries files and messages: their meaning is in the server.
 */
#include <stdlib.h>

#include "commands.h"
#include "output.h"

static bool
run_command(Session *session, Project *project)
{
	const Options *options = session->options;
	bool is_deployed;

	if (options->command == COMMAND_STATUS)
		return command_status(session);
	if (options->command == COMMAND_GRAPH)
		return command_graph(session);

	is_deployed = command_deploy(session, project);
	project_free(project);
	if (!is_deployed || options->command == COMMAND_DEPLOY || options->check ||
		session->signal != 0)
		return is_deployed;
	return command_build(session);
}

int
main(int argc, char **argv)
{
	Options options = {0};
	Project project = {0};
	Session session;
	bool succeeded;

	options_parse(&options, argc, argv);

	/* A wrong folder should not cost a password prompt first. */
	if (options.folder != NULL)
		project = project_read(options.folder, options.vars);
	session_open(&session, &options);
	succeeded = run_command(&session, &project);
	session_close(&session);
	strings_free(&options.select);
	strings_free(&options.exclude);

	if (session.signal != 0)
		return 128 + session.signal;
	if (ferror(stdout))
		output_fatal("could not write to standard output");
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
