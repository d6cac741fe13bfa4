/*
 * access.c
 *	  Who may do what with a model, and the locks that keep the answer true.
 *
 * Locks are taken in this order, and held until the transaction ends:
 *
 * 1. The name, by a registration, so that two cannot both create the model.
 * 2. The model: ExclusiveLock for a run, AccessExclusiveLock for any other change.  They conflict
 *	  alike; the modes differ so that incmodel.models can tell who is running.  Batches that are
 *	  loaded side by side take ShareLock, and each the lock on its window.
 * 3. The target, with AccessShareLock, which pins its existence and its owner.  A run then takes
 *	  the stronger lock that its writer needs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "catalog/batches.h"
#include "model/access.h"
#include "model/json.h"

#define ACL_WRITE (ACL_INSERT | ACL_UPDATE | ACL_DELETE)

/* InvalidOid if there is no such relation. */
static Oid
relation_owner(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* Which of the privileges in "mask" the user has on the target. */
static AclMode
target_privileges(const Model *model, AclMode mask)
{
	AclMode held = 0;

	for (AclMode privilege = 1; privilege <= mask; privilege <<= 1)
	{
		bool missing = false;

		if ((mask & privilege) != 0 &&
			pg_class_aclcheck_ext(model->target, GetUserId(), privilege, &missing) == ACLCHECK_OK)
			held |= privilege;
	}
	return held;
}

Oid
access_owner(const Model *model)
{
	Oid owner = relation_owner(model->target);

	return OidIsValid(owner) ? owner : model->owner;
}

bool
access_is_owner(const Model *model)
{
	return has_privs_of_role(GetUserId(), access_owner(model));
}

bool
access_caller_is_owner(const Model *model)
{
	return has_privs_of_role(GetOuterUserId(), model->owner);
}

bool
access_may_read_rows(const Model *model)
{
	return access_is_owner(model) ||
		   (target_privileges(model, ACL_SELECT) != 0 &&
			check_enable_rls(model->target, InvalidOid, true) != RLS_ENABLED);
}

bool
access_may_see_status(const Model *model)
{
	return access_is_owner(model) || target_privileges(model, ACL_SELECT) != 0;
}

bool
access_concerns_user(const Model *model)
{
	return access_is_owner(model) || target_privileges(model, ACL_SELECT | ACL_WRITE) != 0;
}

bool
access_is_allowed(const Model *model, ModelAccess access)
{
	return access == ACCESS_DEPENDENT || access_is_owner(model) ||
		   (access == ACCESS_RUN && target_privileges(model, ACL_WRITE) == ACL_WRITE);
}

void
access_check(const Model *model, ModelAccess access)
{
	if (access_is_allowed(model, access))
		return;
	if (access != ACCESS_RUN)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied: must be the model's owner"),
			errhint("Only the owner of its target may read, change, drop or rebuild a model, or "
					"pass it vars or bounds."));
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to run the model"),
			errhint("Once it is built, its owner can grant INSERT, UPDATE and DELETE on the "
					"target, which together allow a run."));
}

/* Loads the model with its target locked, and with the owner that the target has now. */
static Model *
load_with_target(int32 id)
{
	Model *model = catalog_load_model(id);
	Progress before;
	Oid owner;

	if (model == NULL)
		return NULL;
	if (OidIsValid(model->target))
	{
		LockRelationOid(model->target, AccessShareLock);
		owner = relation_owner(model->target);
		if (OidIsValid(owner))
		{
			model->owner = owner;
			return model;
		}

		/* Dropped while we waited, which may have stored a new owner. */
		model = catalog_load_model(id);
		if (model == NULL)
			return NULL;
		model->target = InvalidOid;
	}
	/* A history goes on in a new table, and these tell that it is one. */
	before = model->progress;
	model->progress = NO_PROGRESS;
	model->progress.holds = before.holds;
	model->progress.last_change_id = before.last_change_id;
	return model;
}

/* A build commits its batches with no change but to the ledger. */
static bool
is_newer_than_snapshot(const Model *model, ModelLocking locking)
{
	return catalog_model_is_newer_than_snapshot(model->id) ||
		   (locking != LOCKING_SHARED &&
			catalog_batches_are_newer_than_snapshot(model->id, (Window){DT_NOBEGIN, DT_NOEND}));
}

Model *
access_open(const Model *found, ModelAccess access, ModelLocking locking, bool *dropped)
{
	LOCKMODE mode = access == ACCESS_DEFINE		? AccessExclusiveLock
					: locking == LOCKING_SHARED ? ShareLock
												: ExclusiveLock;
	Model *model;

	*dropped = false;
	if (access != ACCESS_INSPECT &&
		!catalog_lock_model(found->id, mode, locking != LOCKING_IF_FREE))
		return NULL;

	model = load_with_target(found->id);
	if (model == NULL)
	{
		*dropped = true;
		return NULL;
	}
	/* The owner may have changed while we waited. */
	access_check(model, access);

	/* This transaction's snapshot would not show the rows that the stored progress describes. */
	if (access != ACCESS_INSPECT && IsolationUsesXactSnapshot() &&
		is_newer_than_snapshot(model, locking))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent run or change"),
				errhint("Retry the transaction."));
	return model;
}

static void
check_adoptable(const Model *model, Oid relation)
{
	const TemplateValue *adopt = dict_get(json_to_dict(model->config, "config"), "adopt");
	List *holders = catalog_find_models_by_target(relation);

	if (holders != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation %s is the target of model \"%s\"", sql_relation_name(relation),
					   ((Model *) linitial(holders))->name),
				errhint("Choose another name, or drop that model and adopt its table."));
	if (adopt == NULL || !adopt->boolean)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation %s already exists, and this model did not build it",
					   sql_relation_name(relation)),
				errhint("To take it over as it is, %s. Otherwise choose another name.",
						model->node != NULL
							? "deploy with --adopt"
							: "register the model with config => '{\"adopt\": true}'"));
	if (!has_privs_of_role(model->owner, relation_owner(relation)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to adopt %s", sql_relation_name(relation)),
				errhint("Register the model as the owner of that relation."));
	if (get_rel_relkind(relation) != RELKIND_RELATION &&
		get_rel_relkind(relation) != RELKIND_PARTITIONED_TABLE &&
		get_rel_relkind(relation) != RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot adopt %s", sql_relation_name(relation)),
				errdetail_relkind_not_supported(get_rel_relkind(relation)),
				errhint("Only tables and views can be adopted. Choose another name."));
}

static void
check_before_locking(const RangeVar *name, Oid relation, Oid earlier, void *model)
{
	if (OidIsValid(relation))
		check_adoptable(model, relation);
}

void
access_claim_target(Model *model)
{
	RangeVar *name = makeRangeVar(pstrdup(model->target_schema), pstrdup(model->target_name), -1);
	Oid relation;

	if (OidIsValid(model->target) || model->is_ephemeral)
		return;
	relation = RangeVarGetRelidExtended(name, AccessShareLock, RVR_MISSING_OK, check_before_locking,
										model);
	if (!OidIsValid(relation))
		return;

	/* Its triggers and constraints are its owner's code, and must run as nobody mightier. */
	model->target = relation;
	model->owner = relation_owner(relation);
	model->progress = NO_PROGRESS;
	model->progress.adopted = true;
}
