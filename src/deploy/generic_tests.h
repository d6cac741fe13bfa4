/*
 * generic_tests.h
 *	  Turning the tests in a project's properties into templates that call their macros.
 */
#ifndef INCMODEL_DEPLOY_GENERIC_TESTS_H
#define INCMODEL_DEPLOY_GENERIC_TESTS_H

#include "deploy/state.h"

typedef struct GenericTest
{
	ProjectNode *node;		 /* which is in no list */
	ProjectNode *subject;	 /* the model that it is declared on, or NULL for a source */
	TemplateValue *built_in; /* the same as an entry of option tests, or NULL if it can be none */
} GenericTest;

/* A list of GenericTest for the properties of a node, or of a source's table. */
extern List *generic_tests_of(Deploy *deploy, ProjectNode *owner, bool is_source);

#endif
