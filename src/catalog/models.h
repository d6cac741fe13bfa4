/*
 * models.h
 *	  Stored definitions and their progress.  Nothing here checks privileges.
 */
#ifndef INCMODEL_CATALOG_MODELS_H
#define INCMODEL_CATALOG_MODELS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"

#include "catalog/locks.h"

/* A privilege that a model has granted.  It stays with a role that is renamed. */
typedef struct MadeGrant
{
	const char *privilege;
	Oid grantee; /* ACL_ID_PUBLIC for PUBLIC */
} MadeGrant;

/* What describes the target's contents, and is forgotten with them.  See incmodel.progress. */
typedef struct Progress
{
	const char *built_as;
	List *built_key; /* this and the next three hold char * */
	List *built_grouping;
	List *complete_columns;
	List *constraints;
	List *grants; /* MadeGrant */
	const char *granted_as;
	List *hook_objects; /* these two hold char * */
	List *identity_columns;
	List *inputs; /* models' ids */
	const char *earliest_event;
	const char *view_sql;
	const char *view_definition;
	bool adopted;
	bool keys_are_unique;
	const char *mark_column;
	const char *mark;
	const char *pending_mark;
	TimestampTz pending_at;
	TimestampTz horizon;
	TimestampTz refreshed_at;
	const char *tracked_as;
	int64 last_change_id;
	bool has_rows;
	const char *holds;
	List *unfilled_columns; /* char * */
	const char *retention;
	const char *retention_column;
	List *logic; /* char *; see plan/query_change.c */
	List *logic_digest;
	List *logic_tables; /* OIDs */
	List *logic_table_names;
	List *opaque_inputs; /* models' ids */
	List *mark_sources;	 /* OIDs */
	List *source_marks;	 /* these two hold char *; see feed/marks.c */
	List *mark_witness;
	const char *lowest_stamp; /* see feed/purge.h */
	int64 revision;			  /* as it was loaded */
	List *followers;		  /* pairs of integers; see feed/announce.c */
} Progress;

#define NO_PROGRESS                                                                                \
	((Progress){.pending_at = DT_NOBEGIN, .horizon = DT_NOBEGIN, .refreshed_at = DT_NOBEGIN})

typedef struct Model
{
	int32 id;
	const char *schema;
	const char *name;
	Oid owner;
	Oid target;				   /* InvalidOid if not built */
	const char *target_schema; /* these four are as the options last had them */
	const char *target_name;
	const char *event_time;
	bool is_ephemeral;
	bool is_deployed; /* as a part of a dbt project, whose schema it has */

	/* The rest is filled in only by catalog_load_model(). */
	const char *query;
	const char *node; /* JSON, if it is deployed; see model/deployment.h */
	Jsonb *arguments;
	Jsonb *config;
	Jsonb *settings;
	Progress progress;
	TimestampTz succeeded_at; /* when its last successful run ended; DT_NOBEGIN if none has */
	bool is_edited;			  /* its definition or its defaults have changed since then */
	bool is_consumer;		  /* of any source's changes */
	bool is_resolved_anew;	  /* its config and settings are newer than those stored */
} Model;

/* The progress of a model whose target another model reads. */
typedef struct Upstream
{
	int32 id;
	const char *name;
	Oid target;
	Progress progress;
} Upstream;

/* These return lists of Model. */
extern List *catalog_find_models(const char *name);
extern List *catalog_find_models_ignoring_case(const char *name);
extern List *catalog_find_models_by_target(Oid target);
extern List *catalog_find_unbuilt_models(const char *target_schema, const char *target_name);
extern List *catalog_list_models(void); /* by id */

/* These return NULL if it was dropped. */
extern Model *catalog_find_model_by_id(int32 id);
extern Model *catalog_load_model(int32 id);
extern List *catalog_load_upstreams(const List *targets);

/* Has the model changed since this transaction took its snapshot? */
extern bool catalog_model_is_newer_than_snapshot(int32 id);

/* Sets model->id. */
extern void catalog_insert_model(Model *model);
/* "is_edit" says that a user has changed it, and not a run that found its options outdated. */
extern void catalog_update_definition(const Model *model, bool is_edit);
/* For an edit of something that the definition does not hold. */
extern void catalog_touch_definition(int32 id);
extern void catalog_delete_model(int32 id);

typedef enum ProgressUpdate
{
	UPDATE_BY_COMMAND, /* It writes no rows, and so is no new revision to followers. */
	UPDATE_BY_RUN,
	UPDATE_BY_SUCCESS, /* at the end of a run */
} ProgressUpdate;

/* Stores the model's target, owner and progress. */
extern void catalog_update_progress(const Model *model, ProgressUpdate cause);

extern void catalog_replace_target(Oid former, Oid target);

/* The targets that dropped models have left behind. */
extern void catalog_insert_orphan(Oid target);
extern bool catalog_is_orphan(Oid relation);

/* For the event triggers around a DROP. */
extern void catalog_remember_owners(void);
extern void catalog_forget_dropped_targets(void);

#endif
