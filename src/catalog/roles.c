/*
 * roles.c
 *	  What a role has stored besides its models.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/varlena.h"

#include "catalog/locks.h"
#include "catalog/roles.h"
#include "catalog/statement.h"

#define OF_ROLE " WHERE owner NOT IN (SELECT oid FROM pg_roles WHERE oid <> $1)"

void
catalog_forget_role(Oid role)
{
	static Statement forget = {"WITH m AS (DELETE FROM incmodel.macro" OF_ROLE "), "
							   "d AS (DELETE FROM incmodel.defaults" OF_ROLE ") "
							   "DELETE FROM incmodel.source" OF_ROLE};
	static Statement forget_grants = {
		"UPDATE incmodel.progress SET (grants, grantees) = (SELECT array_agg(privilege), "
		"array_agg(grantee) FROM unnest(grants, grantees) g (privilege, grantee) "
		"WHERE grantee <> $1) WHERE $1 = ANY (grantees)"};

	STATEMENT_EXECUTE(&forget, argument_oid(role));
	STATEMENT_EXECUTE(&forget_grants, argument_oid(role));
}

Oid
catalog_read_role(const char *spelling)
{
	List *names;
	Oid role = InvalidOid;

	/* This is how regrole prints PUBLIC. */
	if (strcmp(spelling, "-") == 0)
		return ACL_ID_PUBLIC;
	if (SplitIdentifierString(pstrdup(spelling), '.', &names) && list_length(names) == 1)
		role = get_role_oid(linitial(names), true);
	return OidIsValid(role) ? role : GetUserId();
}

void
catalog_lock_entries(Oid role)
{
	catalog_lock_name(psprintf("entries of %u", role));
}

void
catalog_refuse_rivals(const char *what, const char *routine)
{
	ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
			errmsg("the model's owner has two versions of %s", what),
			errdetail("A restore gave it what belonged to a role that does not exist here."),
			errhint("Store the right one again with %s.", routine));
}
