/*
 * options.c
 *	  The command line.
 */
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "bounds.h"
#include "options.h"
#include "output.h"

#define EXIT_USAGE 2
#define SPACE " \t\r\n\f\v"

/* The options without a letter are numbered above every character. */
enum
{
	OPTION_SCHEMA = UCHAR_MAX + 1,
	OPTION_VARS,
	OPTION_DEFER,
	OPTION_ADOPT,
	OPTION_CHECK,
	OPTION_PRUNE,
	OPTION_EXCLUDE,
	OPTION_FULL_REFRESH,
	OPTION_WORKERS,
	OPTION_HELP
};

static const struct option long_options[] = {
	{"schema", required_argument, NULL, OPTION_SCHEMA},
	{"target", required_argument, NULL, 't'},
	{"vars", required_argument, NULL, OPTION_VARS},
	{"defer", required_argument, NULL, OPTION_DEFER},
	{"adopt", no_argument, NULL, OPTION_ADOPT},
	{"check", no_argument, NULL, OPTION_CHECK},
	{"prune", no_argument, NULL, OPTION_PRUNE},
	{"select", required_argument, NULL, 's'},
	{"exclude", required_argument, NULL, OPTION_EXCLUDE},
	{"full-refresh", no_argument, NULL, OPTION_FULL_REFRESH},
	{"workers", required_argument, NULL, OPTION_WORKERS},
	{"dbname", required_argument, NULL, 'd'},
	{"host", required_argument, NULL, 'h'},
	{"port", required_argument, NULL, 'p'},
	{"username", required_argument, NULL, 'U'},
	{"no-password", no_argument, NULL, 'w'},
	{"version", no_argument, NULL, 'V'},
	{"help", no_argument, NULL, OPTION_HELP},
	{NULL, 0, NULL, 0},
};

static const char *const command_names[] = {"build", "deploy", "status", "graph"};

static _Noreturn void
show_help(void)
{
	printf("incmodel deploys and builds a dbt project inside PostgreSQL.\n"
		   "\n"
		   "Usage:\n"
		   "  incmodel build DIR --schema SCHEMA [OPTION]...   deploy, then build\n"
		   "  incmodel deploy DIR --schema SCHEMA [OPTION]...  send the project to the server\n"
		   "  incmodel status [OPTION]...                      list problems, and fail if any\n"
		   "  incmodel graph [OPTION]...                       print a Mermaid diagram\n"
		   "\n"
		   "Options of deploy and build:\n"
		   "      --schema SCHEMA     the deployment's schema, by its exact name;\n"
		   "                          status and graph take it too\n"
		   "  -t, --target NAME       the value of target.name\n"
		   "      --vars YAML         values for var(), as a YAML or JSON mapping\n"
		   "      --defer SCHEMA      let ref() fall back to that deployment's tables\n"
		   "      --adopt             take over tables that exist already\n"
		   "      --prune             drop what is gone from the project\n"
		   "      --check             report problems and changes, and change nothing\n"
		   "\n"
		   "Options of build:\n"
		   "  -s, --select WORD...    build only these; graph takes it too\n"
		   "      --exclude WORD...   leave these out\n"
		   "      --full-refresh      rebuild incremental models from scratch\n"
		   "      --workers N         build up to N models at once\n"
		   "\n"
		   "Connection options, which default to the PG* variables as in psql:\n"
		   "  -d, --dbname DBNAME     database name or connection string\n"
		   "  -h, --host HOST         server host or socket directory\n"
		   "  -p, --port PORT         server port\n"
		   "  -U, --username NAME     database user\n"
		   "  -w, --no-password       never prompt for a password\n"
		   "\n"
		   "Other options:\n"
		   "  -V, --version           show the version, then exit\n"
		   "      --help              show this help, then exit\n"
		   "\n"
		   "A project may have %d files and folders, %d levels deep, of %d MB each and\n"
		   "%d MB in all. A YAML file may expand to %d MB and %d levels.\n"
		   "\n"
		   "The exit status is 0 if all went well, 2 for a wrong command line, 128 plus the\n"
		   "signal's number if interrupted, and otherwise 1.\n",
		   MAX_FILES, MAX_FOLDER_DEPTH, MAX_FILE_MB, MAX_PROJECT_MB, MAX_YAML_MB, MAX_YAML_DEPTH);
	exit(EXIT_SUCCESS);
}

static _Noreturn void PRINTF_LIKE(1, 2) refuse(const char *format, ...)
{
	va_list arguments;
	char *message;

	va_start(arguments, format);
	message = text_vformat(format, arguments);
	va_end(arguments);
	output_line(stderr, "incmodel: error: %s\nTry \"incmodel --help\" for more information.",
				message);
	exit(EXIT_USAGE);
}

/* Splits at white space, except in double quotes, as the server does. */
static void
add_words(Strings *words, const char *text)
{
	for (text += strspn(text, SPACE); *text != '\0'; text += strspn(text, SPACE))
	{
		const char *start = text;
		bool is_quoted = false;

		for (; *text != '\0' && (is_quoted || strchr(SPACE, *text) == NULL); text++)
			is_quoted ^= *text == '"';
		if (is_quoted)
			refuse("selector %s lacks a closing quote", start);
		strings_add(words, text_copy(start, text - start));
	}
}

/* As in dbt, the option takes every argument up to the next option. */
static void
take_words(Strings *words, int argc, char **argv)
{
	add_words(words, optarg);
	while (optind < argc && argv[optind][0] != '-')
		add_words(words, argv[optind++]);
}

static const char *
checked_workers(const char *text)
{
	char *end;
	long workers = strtol(text, &end, 10);

	if (end == text || *end != '\0' || workers < 0 || workers > INT_MAX)
		refuse("--workers takes a whole number, not \"%s\"", text);
	return text;
}

/* Returns the commands that take the option. */
static int
take_option(Options *options, int option, int argc, char **argv)
{
	const int deploying = COMMAND_BUILD | COMMAND_DEPLOY;
	const int all = deploying | COMMAND_STATUS | COMMAND_GRAPH;

	switch (option)
	{
		case OPTION_SCHEMA:
			options->schema = optarg;
			return deploying | COMMAND_STATUS | COMMAND_GRAPH;
		case 't':
			options->target = optarg;
			return deploying;
		case OPTION_VARS:
			options->vars = optarg;
			return deploying;
		case OPTION_DEFER:
			options->defer_to = optarg;
			return deploying;
		case OPTION_ADOPT:
			options->adopt = true;
			return deploying;
		case OPTION_CHECK:
			options->check = true;
			return deploying;
		case OPTION_PRUNE:
			options->prune = true;
			return deploying;
		case 's':
			take_words(&options->select, argc, argv);

			/* An empty shell variable must not come to mean every model. */
			if (options->select.count == 0)
				refuse("--select is empty");
			return COMMAND_BUILD | COMMAND_GRAPH;
		case OPTION_EXCLUDE:
			take_words(&options->exclude, argc, argv);
			return COMMAND_BUILD;
		case OPTION_FULL_REFRESH:
			options->full_refresh = true;
			return COMMAND_BUILD;
		case OPTION_WORKERS:
			options->workers = checked_workers(optarg);
			return COMMAND_BUILD;
		case 'd':
			options->dbname = optarg;
			return all;
		case 'h':
			options->host = optarg;
			return all;
		case 'p':
			options->port = optarg;
			return all;
		case 'U':
			options->username = optarg;
			return all;
		case 'w':
			options->never_prompts = true;
			return all;
		case 'V':
			puts("incmodel " INCMODEL_VERSION);
			exit(EXIT_SUCCESS);
		case OPTION_HELP:
			show_help();
		case ':':
			refuse("option %s needs a value", argv[optind - 1]);
		default:
			if (optopt > 0 && optopt <= UCHAR_MAX)
				refuse("invalid option -%c", optopt);

			/* What follows the name could be a password. */
			refuse("invalid option %.*s", (int) strcspn(argv[optind - 1], "="), argv[optind - 1]);
	}
}

static bool
takes_folder(const Options *options)
{
	return options->command == COMMAND_BUILD || options->command == COMMAND_DEPLOY;
}

static void
take_argument(Options *options, const char *argument)
{
	if (options->command == 0)
	{
		for (size_t i = 0; i < lengthof(command_names); i++)
		{
			if (text_equal(argument, command_names[i]))
				options->command = 1 << i;
		}
		if (options->command == 0)
			refuse("there is no command \"%s\"", argument);
	}
	else if (takes_folder(options) && options->folder == NULL)
		options->folder = argument;
	else
		refuse("too many arguments (the first is \"%s\")", argument);
}

static const char *
long_name(int option)
{
	const struct option *known = long_options;

	while (known->name != NULL && known->val != option)
		known++;
	return known->name;
}

void
options_parse(Options *options, int argc, char **argv)
{
	/* The command may come after an option, so each has to remember one that it does not take. */
	int misfits[lengthof(command_names)] = {0};

	opterr = 0;
	while (optind < argc)
	{
		/* The plus keeps the arguments in order, on which --select depends. */
		int option = getopt_long(argc, argv, "+:d:h:p:s:t:U:wV", long_options, NULL);
		int commands;

		if (option == -1)
		{
			if (optind < argc)
				take_argument(options, argv[optind++]);
			continue;
		}
		commands = take_option(options, option, argc, argv);
		for (size_t i = 0; i < lengthof(misfits); i++)
		{
			if ((commands & 1 << i) == 0)
				misfits[i] = option;
		}
	}

	if (options->command == 0)
		refuse("a command is needed: build, deploy, status or graph");
	for (size_t i = 0; i < lengthof(misfits); i++)
	{
		if (options->command == 1U << i && misfits[i] != 0)
			refuse("%s does not take --%s", command_names[i], long_name(misfits[i]));
	}
	if (takes_folder(options) && options->folder == NULL)
		refuse("the project's folder is needed, before any --select or --exclude");
	if (options->schema != NULL ? options->schema[0] == '\0' : takes_folder(options))
		refuse("--schema needs the name of a schema");
}
