/*
 * list.h
 *	  Loops over a List that need no ListCell, as PostgreSQL has them from version 17 on.
 */
#ifndef INCMODEL_BASE_LIST_H
#define INCMODEL_BASE_LIST_H

#include "nodes/pg_list.h"

#ifndef foreach_ptr

/* The outer loop only holds the position, and ends with the inner one, also after a break. */
#define FOREACH_ITEM(declaration, name, list, nth)                                                 \
	for (ForEachState name##__state = {(list), 0}; name##__state.l != NIL; name##__state.l = NIL)  \
		for (declaration; name##__state.i < name##__state.l->length &&                             \
						  ((name) = nth(name##__state.l, name##__state.i), true);                  \
			 name##__state.i++)

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses. */
#define foreach_ptr(type, name, list) FOREACH_ITEM(type *name, name, list, list_nth)
#define foreach_int(name, list) FOREACH_ITEM(int name, name, list, list_nth_int)
#define foreach_oid(name, list) FOREACH_ITEM(Oid name, name, list, list_nth_oid)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

#endif
