/*
 * failure.h
 *	  Logging a failed run, although its transaction rolls back.
 */
#ifndef INCMODEL_RUN_FAILURE_H
#define INCMODEL_RUN_FAILURE_H

#include "catalog/runs.h"

/* An error, as the status views show it. */
extern const char *failure_text(const ErrorData *error);

/* Has a background worker log the run, if one is free. */
extern void failure_record(const RunRecord *record, const ErrorData *error);

/* The worker's side. */
extern void failure_store(void *payload);

/* Puts an error's text and hint into a record. */
extern void failure_describe(RunRecord *record, const ErrorData *error);

#endif
