/*
 * succession.h
 *	  Following a target to the table that Citus puts in its place.
 */
#ifndef INCMODEL_TARGET_SUCCESSION_H
#define INCMODEL_TARGET_SUCCESSION_H

#include "nodes/nodes.h"

/* For the event trigger after CREATE TABLE. */
extern void succession_after_command(const Node *statement);

#endif
