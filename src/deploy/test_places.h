/*
 * test_places.h
 *	  Deciding where each test of a project runs.
 */
#ifndef INCMODEL_DEPLOY_TEST_PLACES_H
#define INCMODEL_DEPLOY_TEST_PLACES_H

#include "deploy/state.h"

/*
 * Gives each generic test, and each of a list of singular ones, to a model, or adds it to the
 * nodes.
 */
extern void test_places_assign(Deploy *deploy, const List *singular);

#endif
