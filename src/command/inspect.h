/*
 * inspect.h
 *	  The calls that look at a model and change nothing.
 */
#ifndef INCMODEL_COMMAND_INSPECT_H
#define INCMODEL_COMMAND_INSPECT_H

#include "command/verify.h"
#include "run/tests.h"

/* The rendered SELECT. */
extern char *inspect_compile(const char *name, const RunRequest *request);

/* The plan, in lines that each end in a line break. */
extern char *inspect_explain(const char *name, const RunRequest *request);

/* A list of TestResult, without samples, for the whole target. */
extern List *inspect_test(const char *name);

extern Verification inspect_verify(const char *name);

#endif
