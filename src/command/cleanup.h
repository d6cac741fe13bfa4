/*
 * cleanup.h
 *	  Removing what DROP OWNED and DROP EXTENSION would leave behind.
 */
#ifndef INCMODEL_COMMAND_CLEANUP_H
#define INCMODEL_COMMAND_CLEANUP_H

#include "nodes/nodes.h"

/* For any statement that is about to be executed. */
extern void cleanup_before_drop(const Node *statement);

#endif
