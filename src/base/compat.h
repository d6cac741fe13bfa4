/*
 * compat.h
 *	  Every difference between the supported server versions.
 */
#ifndef INCMODEL_BASE_COMPAT_H
#define INCMODEL_BASE_COMPAT_H

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteManip.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/backend_status.h"

#if PG_VERSION_NUM < 150000
#error "incmodel needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "optimizer/prep.h"
#include "parser/parse_relation.h"
#include "varatt.h"

#define compat_schema_aclcheck(schema, role, mode)                                                 \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#define compat_database_aclcheck(database, role, mode)                                             \
	object_aclcheck(DatabaseRelationId, database, role, mode)
/* Only the planner can expand a join's whole row that is marked as nullable, so the marks go. */
#define compat_unmark_nullable(query, node)                                                        \
	remove_nulling_relids(node, bms_add_range(NULL, 1, list_length((query)->rtable)), NULL)
#define compat_flatten_joins(query, node)                                                          \
	compat_unmark_nullable(                                                                        \
		query, flatten_join_alias_vars(NULL, query, compat_unmark_nullable(query, node)))
/* A column has a mark for each join that can make it NULL.  The second keeps only one side's. */
#define compat_mark_nullable(column, join)                                                         \
	((column)->varnullingrels = bms_add_member((column)->varnullingrels, (join)->rtindex))
#define compat_keep_nullable(query, join, side)                                                    \
	(*(query) =                                                                                    \
		 *(Query *) remove_nulling_relids((Node *) (query), bms_make_singleton((join)->rtindex),   \
										  get_relids_in_jointree(side, true, true)))
#define compat_set_trigger_firing(table, name, when)                                               \
	EnableDisableTrigger(table, name, InvalidOid, when, false, false, ShareRowExclusiveLock)
#define compat_selected_columns(query, rte)                                                        \
	(getRTEPermissionInfo((query)->rteperminfos, rte)->selectedCols)
#define compat_has_permissions(rte) ((rte)->perminfoindex != 0)
#define compat_take_permissions(query, former, rte)                                                \
	((query)->rteperminfos =                                                                       \
		 list_make1(copyObject(getRTEPermissionInfo((former)->rteperminfos, rte))),                \
	 (rte)->perminfoindex = 1)
#define compat_add_permissions(query, rte) addRTEPermissionInfo(&(query)->rteperminfos, rte)
#define compat_permissions(query, rte) getRTEPermissionInfo((query)->rteperminfos, rte)
#define compat_drop_permissions(rte) ((rte)->perminfoindex = 0)
#define compat_clear_permissions(query) ((query)->rteperminfos = NIL)
#define compat_local_backend(index) pgstat_get_local_beentry_by_index(index)
#define compat_decode_zone_abbreviation(word, kind)                                                \
	DecodeTimezoneAbbrev(0, word, kind, &(int){0}, &(pg_tz *){NULL}, &(DateTimeErrorExtra){0})
#define compat_tuplesort_getdatum(sort, value, isnull)                                             \
	tuplesort_getdatum(sort, true, false, value, isnull, NULL)
#define compat_insert_index_tuples(info, slot, estate, update, which)                              \
	ExecInsertIndexTuples(info, slot, estate, update, false, NULL, NIL, (which) == TU_Summarizing)

typedef TU_UpdateIndexes CompatUpdateIndexes;
#define COMPAT_UPDATE_NO_INDEXES TU_None
#define COMPAT_UPDATE_ALL_INDEXES TU_All
#else
#define compat_schema_aclcheck(schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#define compat_database_aclcheck(database, role, mode) pg_database_aclcheck(database, role, mode)
#define compat_flatten_joins(query, node) flatten_join_alias_vars(query, node)
#define compat_mark_nullable(column, join) ((void) 0)
#define compat_keep_nullable(query, join, side) ((void) 0)
#define compat_tuplesort_getdatum(sort, value, isnull)                                             \
	tuplesort_getdatum(sort, true, value, isnull, NULL)
#define compat_set_trigger_firing(table, name, when)                                               \
	EnableDisableTrigger(table, name, when, false, ShareRowExclusiveLock)
#define compat_selected_columns(query, rte) ((rte)->selectedCols)
#define compat_has_permissions(rte) true
#define compat_take_permissions(query, former, rte) ((void) 0)
#define compat_add_permissions(query, rte) (rte)
#define compat_permissions(query, rte) (rte)
#define compat_drop_permissions(rte) ((rte)->requiredPerms = 0)
#define compat_clear_permissions(query) ((void) 0)
#define compat_local_backend(index) pgstat_fetch_stat_local_beentry(index)
#define compat_decode_zone_abbreviation(word, kind)                                                \
	(*(kind) = DecodeTimezoneAbbrev(0, word, &(int){0}, &(pg_tz *){NULL}))
#define compat_insert_index_tuples(info, slot, estate, update, which)                              \
	ExecInsertIndexTuples(info, slot, estate, update, false, NULL, NIL)

typedef bool CompatUpdateIndexes;
#define COMPAT_UPDATE_NO_INDEXES false
#define COMPAT_UPDATE_ALL_INDEXES true
#endif

#if PG_VERSION_NUM >= 170000
#define compat_holds_lock(tag, mode) LockHeldByMe(tag, mode, false)
#define compat_is_json_query(node) IsA(node, JsonExpr)
#define compat_json_query_input(node) (&((JsonExpr *) (node))->formatted_expr)
#define COMPAT_ACL_MAINTAIN ACL_MAINTAIN
#else
#define compat_is_json_query(node) false
#define compat_json_query_input(node) NULL
#define COMPAT_ACL_MAINTAIN (1 << 14) /* which is not among ACL_ALL_RIGHTS_RELATION */
#define compat_holds_lock(tag, mode) LockHeldByMe(tag, mode)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define compat_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0)
#define compat_index_beginscan(table, index, snapshot, keys)                                       \
	index_beginscan(table, index, snapshot, NULL, keys, 0)
#define compat_primary_key_index(table) RelationGetPrimaryKeyIndex(table, false)
/* The expressions behind the pseudo-relation that grouped columns refer to. */
#define compat_group_expressions(rte) ((rte)->rtekind == RTE_GROUP ? (rte)->groupexprs : NIL)
#define compat_flatten_aliases(query, node)                                                        \
	compat_flatten_joins(query, (query)->hasGroupRTE ? flatten_group_exprs(NULL, query, node)      \
													 : (Node *) (node))
/* Makes the query refer to those expressions themselves. */
#define compat_ungroup(query)                                                                      \
	do                                                                                             \
	{                                                                                              \
		(query)->targetList =                                                                      \
			(List *) flatten_group_exprs(NULL, query, (Node *) (query)->targetList);               \
		(query)->havingQual = flatten_group_exprs(NULL, query, (query)->havingQual);               \
		(query)->hasGroupRTE = false;                                                              \
		foreach_ptr(RangeTblEntry, group, (query)->rtable)                                         \
			if (group->rtekind == RTE_GROUP)                                                       \
				*group = (RangeTblEntry){.type = T_RangeTblEntry,                                  \
										 .rtekind = RTE_RESULT,                                    \
										 .eref = makeAlias("*RESULT*", NIL)};                      \
	} while (0)
#define compat_publishes_generated_identity(desc)                                                  \
	((desc).gencols_valid_for_update && (desc).gencols_valid_for_delete)
#define compat_is_virtual(column) ((column)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define compat_mark_dropped(desc, index)                                                           \
	(TupleDescAttr(desc, index)->attisdropped = true, populate_compact_attribute(desc, index))
/* A NOT NULL constraint can be NOT VALID. */
#define compat_column_is_not_null(desc, index)                                                     \
	(TupleDescCompactAttr(desc, index)->attnullability == ATTNULLABLE_VALID)
#else
#define compat_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#define compat_index_beginscan(table, index, snapshot, keys)                                       \
	index_beginscan(table, index, snapshot, keys, 0)
#define compat_primary_key_index(table) RelationGetPrimaryKeyIndex(table)
#define compat_mark_dropped(desc, index) (TupleDescAttr(desc, index)->attisdropped = true)
#define compat_group_expressions(rte) NIL
#define compat_ungroup(query) ((void) 0)
#define compat_flatten_aliases(query, node) compat_flatten_joins(query, node)
#define compat_publishes_generated_identity(desc) true
#define compat_is_virtual(column) false
#define compat_column_is_not_null(desc, index) (TupleDescAttr(desc, index)->attnotnull)
#endif

/* Raises unless the text is the name of a type. */
#if PG_VERSION_NUM >= 160000
#define compat_parse_type_name(text) typeStringToTypeName(text, NULL)
#else
#define compat_parse_type_name(text) typeStringToTypeName(text)
#endif

#endif
