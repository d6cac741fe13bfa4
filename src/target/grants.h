/*
 * grants.h
 *	  The privileges that option "grants" asks for.
 */
#ifndef INCMODEL_TARGET_GRANTS_H
#define INCMODEL_TARGET_GRANTS_H

#include "nodes/pg_list.h"

#include "catalog/models.h"

typedef struct GrantChanges
{
	List *statements;
	List *owned;   /* MadeGrant: what the model will have granted */
	List *revoked; /* char *: what the statements take away though the model did not grant it */
	const char *listed; /* the option, in a form that tells whether it has changed */
} GrantChanges;

/*
 * "wanted" is a list of Grant.  What the model granted and no longer wants is revoked.  If the
 * target is new to the model, or the option has changed, a listed privilege is also revoked from
 * any other role that has it from the owner.
 */
extern GrantChanges grants_plan(Oid target, const List *wanted, const Progress *progress,
								bool is_new);

#endif
