/*
 * attempt.h
 *	  Running a step whose failure the caller wants to handle.
 */
#ifndef INCMODEL_BASE_ATTEMPT_H
#define INCMODEL_BASE_ATTEMPT_H

typedef void (*AttemptStep)(void *state);

/* Runs "step" in a subtransaction.  Returns its error, with all its work undone, or NULL. */
extern ErrorData *attempt(AttemptStep step, void *state);

/* The same, but a cancel, a timeout or a deadlock is no verdict on the step and is raised. */
extern ErrorData *attempt_unless_interrupted(AttemptStep step, void *state);

/* Did somebody, or a statement timeout, ask the session to stop? */
extern bool attempt_was_cancelled(const ErrorData *error);

/*
 * For a step whose failure is an answer about the model, such as a guess that does not parse.  A
 * lack of memory or disk, or an I/O error, is no such answer, and is raised too.
 */
extern ErrorData *attempt_to_learn(AttemptStep step, void *state);

#endif
