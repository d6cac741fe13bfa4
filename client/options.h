/*
 * options.h
 *	  The command line.
 */
#ifndef INCMODEL_CLIENT_OPTIONS_H
#define INCMODEL_CLIENT_OPTIONS_H

#include "text.h"

/* These are bits, so that an option can name the commands that take it. */
typedef enum Command
{
	COMMAND_BUILD = 1,
	COMMAND_DEPLOY = 2,
	COMMAND_STATUS = 4,
	COMMAND_GRAPH = 8
} Command;

/* A string that was not given is NULL. */
typedef struct Options
{
	Command command;
	const char *folder;

	const char *schema;
	const char *target;
	const char *vars;
	const char *defer_to;
	bool adopt;
	bool check;
	bool prune;

	Strings select;
	Strings exclude;
	bool full_refresh;
	const char *workers;

	const char *dbname;
	const char *host;
	const char *port;
	const char *username;
	bool never_prompts;
} Options;

/* Does not return after --help, --version or a mistake. */
extern void options_parse(Options *options, int argc, char **argv);

#endif
