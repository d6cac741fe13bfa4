/*
 * findings.h
 *	  What a deploy has to say, and going on after a problem so as to say it all.
 */
#ifndef INCMODEL_DEPLOY_FINDINGS_H
#define INCMODEL_DEPLOY_FINDINGS_H

#include "base/attempt.h"
#include "deploy/state.h"

#define SEVERITY_ERROR "error"
#define SEVERITY_WARNING "warning"
#define SEVERITY_NOTICE "notice"
#define SEVERITY_INFO "info"

typedef struct Finding
{
	Place place;
	const char *node; /* or NULL */
	const char *severity;
	const char *message;
} Finding;

extern void findings_add(Deploy *deploy, Place place, const char *node, const char *severity,
						 const char *message);

/* An error that names a line of the text at "place" is put there. */
extern void findings_add_error(Deploy *deploy, Place place, const char *node, const char *severity,
							   const ErrorData *error);

/* Runs a step, and makes a finding of its error.  Returns whether there was none. */
extern bool findings_try(Deploy *deploy, Place place, const char *node, AttemptStep step,
						 void *state);

/* The same for a step on a node, which does nothing once the node has failed. */
typedef void (*NodeStep)(Deploy *deploy, ProjectNode *node);
extern void findings_try_on(Deploy *deploy, ProjectNode *node, Place place, NodeStep step);

/* Raises one error for all of them. */
extern void findings_raise(const Deploy *deploy);

/*
 * The line, from that place on, that a position in a template's output most likely comes from. Tags
 * add and swallow lines, so it is found by the text around it.  The place itself if none is alike.
 */
extern Place findings_locate(const Deploy *deploy, Place place, const char *output,
							 const char *position);

#endif
