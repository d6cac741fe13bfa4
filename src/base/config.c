/*
 * config.c
 *	  The extension's configuration parameters.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "base/config.h"

#define DEFAULT_KEEP_RUNS 100
#define DEFAULT_HOLD_WARNING_AFTER 60000

static const struct config_enum_entry pushdown_uses[] = {
	{"off", PUSHDOWN_OFF}, {"on", PUSHDOWN_ON}, {"always", PUSHDOWN_ALWAYS}, {NULL}};

bool incmodel_direct_write = true;
int incmodel_pushdown = PUSHDOWN_ON;
int incmodel_keep_runs = DEFAULT_KEEP_RUNS;
int incmodel_hold_warning_after = DEFAULT_HOLD_WARNING_AFTER;

void
config_define_parameters(void)
{
	DefineCustomBoolVariable("incmodel.direct_write",
							 "Lets runs write to plain tables without going through SQL.", NULL,
							 &incmodel_direct_write, true, PGC_USERSET, 0, NULL, NULL, NULL);

	DefineCustomEnumVariable(
		"incmodel.pushdown",
		"Lets Citus's workers write a target that is co-located with its sources.", NULL,
		&incmodel_pushdown, PUSHDOWN_ON, pushdown_uses, PGC_USERSET, 0, NULL, NULL, NULL);

	/* Not for every user, or a role that may only run a model could erase its history. */
	DefineCustomIntVariable("incmodel.keep_runs", "Sets how many runs are kept for each model.",
							NULL, &incmodel_keep_runs, DEFAULT_KEEP_RUNS, 1, INT_MAX, PGC_SUSET, 0,
							NULL, NULL, NULL);

	DefineCustomIntVariable("incmodel.hold_warning_after",
							"Sets how long a watermark is held back before runs warn about it.",
							NULL, &incmodel_hold_warning_after, DEFAULT_HOLD_WARNING_AFTER, 0,
							INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);

	MarkGUCPrefixReserved("incmodel");
}
