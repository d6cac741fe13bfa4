/*
 * secrecy.h
 *	  Keeping the values in the extension's tables from roles that row security applies to.
 */
#ifndef INCMODEL_CATALOG_SECRECY_H
#define INCMODEL_CATALOG_SECRECY_H

#include "nodes/nodes.h"

/* For the event trigger after ALTER TABLE. */
extern void catalog_follow_row_security(const Node *statement);

#endif
