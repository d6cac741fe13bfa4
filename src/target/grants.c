/*
 * grants.c
 *	  The privileges that option "grants" asks for.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/syscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/models.h"
#include "model/extras.h"
#include "model/option_values.h"
#include "target/grants.h"

/* The exact name, or else the one that SQL would fold it to.  ACL_ID_PUBLIC for PUBLIC. */
static Oid
existing_role(const char *spelling)
{
	const char *name = option_read_name(template_string(spelling), "a role in grants");
	const char *folded = asc_tolower(name, strlen(name));
	Oid role = get_role_oid(name, true);

	if (!OidIsValid(role))
		role = get_role_oid(folded, true);
	if (!OidIsValid(role) && strcmp(folded, "public") != 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("option grants names role \"%s\", which does not exist", name),
				errhint("Create the role, or correct the option."));
	return role;
}

/* The other roles to which the target's owner has given the privilege itself. */
static List *
holders_of(Oid target, const char *privilege)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(target));
	List *holders = NIL;
	Oid owner;
	bool isnull;
	Datum datum;
	const Acl *acl;

	/* Explaining a first build. */
	if (!HeapTupleIsValid(tuple))
		return NIL;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	datum = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);
	acl = isnull ? NULL : DatumGetAclP(datum);
	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		const AclItem *item = &ACL_DAT(acl)[i];

		if (item->ai_grantor == owner && item->ai_grantee != owner &&
			(ACLITEM_GET_PRIVS(*item) & extras_privilege_mode(privilege)) != 0)
			holders = lappend_oid(holders, item->ai_grantee);
	}
	ReleaseSysCache(tuple);
	return holders;
}

static bool
is_among(const MadeGrant *grant, const List *grants)
{
	foreach_ptr(MadeGrant, made, grants)
		if (made->grantee == grant->grantee && text_equal(made->privilege, grant->privilege))
			return true;
	return false;
}

static const char *
grantee_name(Oid grantee)
{
	return grantee == ACL_ID_PUBLIC ? "public"
									: quote_identifier(GetUserNameFromId(grantee, false));
}

/* What the role has passed on goes too, or the server would refuse. */
static char *
statement_for(Oid target, const MadeGrant *grant, bool revokes)
{
	return psprintf(revokes ? "REVOKE %s ON %s FROM %s CASCADE" : "GRANT %s ON %s TO %s",
					grant->privilege, sql_relation_name(target), grantee_name(grant->grantee));
}

static const char *
describe_option(const List *wanted)
{
	List *entries = NIL;

	foreach_ptr(const Grant, grant, wanted)
		entries = lappend(
			entries, psprintf("%s %s", grant->privilege, grant->role != NULL ? grant->role : ""));
	list_sort(entries, text_compare_cells);
	return text_join(entries, ",");
}

static void
revoke_from_others(GrantChanges *changes, Oid target, const List *wanted, const List *accounted_for)
{
	List *privileges = NIL;
	ListCell *cell;

	foreach(cell, wanted)
	{
		const char *privilege = ((Grant *) lfirst(cell))->privilege;

		if (text_list_contains(privileges, privilege))
			continue;
		privileges = lappend(privileges, pstrdup(privilege));
		foreach_oid(holder, holders_of(target, privilege))
		{
			MadeGrant grant = {privilege, holder};

			if (is_among(&grant, accounted_for))
				continue;
			changes->statements = lappend(changes->statements, statement_for(target, &grant, true));
			changes->revoked = lappend(
				changes->revoked, psprintf("%s from %s", privilege, grantee_name(grant.grantee)));
		}
	}
}

GrantChanges
grants_plan(Oid target, const List *wanted, const Progress *progress, bool is_new)
{
	GrantChanges changes = {.listed = describe_option(wanted)};
	List *grants = NIL;

	foreach_ptr(const Grant, option, wanted)
	{
		MadeGrant *grant = palloc(sizeof(MadeGrant));
		bool is_missing;

		if (option->role == NULL)
			continue;
		*grant = (MadeGrant){option->privilege, existing_role(option->role)};
		if (grant->grantee == GetUserId() || is_among(grant, grants))
			continue;
		grants = lappend(grants, grant);
		is_missing = !list_member_oid(holders_of(target, grant->privilege), grant->grantee);
		if (is_missing)
			changes.statements = lappend(changes.statements, statement_for(target, grant, false));
		if (is_missing || is_among(grant, progress->grants))
			changes.owned = lappend(changes.owned, grant);
	}

	foreach_ptr(const MadeGrant, grant, progress->grants)
		if (!is_among(grant, grants) &&
			list_member_oid(holders_of(target, grant->privilege), grant->grantee))
			changes.statements = lappend(changes.statements, statement_for(target, grant, true));
	if (is_new ||
		(progress->granted_as != NULL && !text_equal(progress->granted_as, changes.listed)))
		revoke_from_others(&changes, target, wanted, list_concat(grants, progress->grants));
	return changes;
}
