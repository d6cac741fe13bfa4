/*
 * ddl.c
 *	  Noting what DDL does to a captured source, since no row trigger fires for it.
 *
 * Each run also looks at the triggers and partitions as they are.  This is for what leaves no trace
 * there, or is undone before the next run.  The notes go into the log, and so survive a dump, which
 * a file number or a catalog row's age would not.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/list.h"
#include "base/text.h"
#include "base/types.h"
#include "capture/ddl.h"
#include "capture/install.h"
#include "capture/values.h"

/* Those that have the relation, or any of its partitions or children, as a member. */
static List *
captures_under(const RangeVar *name)
{
	Oid relation = RangeVarGetRelid(name, NoLock, true);

	return OidIsValid(relation) ? catalog_find_captures(find_all_inheritors(relation, NoLock, NULL))
								: NIL;
}

static List *
captures_with(const RangeVar *name)
{
	return catalog_find_captures(list_make1_oid(RangeVarGetRelid(name, NoLock, true)));
}

static void
log_column(const Capture *capture, const char *old_name, const char *new_name)
{
	changelog_append(&(Change){capture->id, CHANGE_COLUMN, values_pair(old_name, new_name)});
}

/* Without a rewrite, only between these two does a value's text come to mean something else. */
static void
note_retyping(const Capture *capture, const AlterTableCmd *command)
{
	Oid type =
		getBaseType(get_atttype(capture->source, get_attnum(capture->source, command->name)));

	if (type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		trigger_log_gap(capture->id, "a column's type was changed");
	else
		trigger_log_whole(capture->id);
}

/* Not if IF NOT EXISTS has found it there.  A volatile default rewrites the table instead. */
static bool
has_just_filled(Oid relation, const char *name)
{
	HeapTuple tuple = SearchSysCacheCopyAttName(relation, name);

	return HeapTupleIsValid(tuple) && ((Form_pg_attribute) GETSTRUCT(tuple))->atthasmissing &&
		   TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
}

static void
note_addition(const Capture *capture, const char *name)
{
	log_column(capture, NULL, name);
	foreach_oid(member, catalog_load_members(capture->id))
		if (has_just_filled(member, name))
		{
			changelog_append(&(Change){capture->id, CHANGE_FILL, values_pair(name, NULL),
									   .command = (int32) GetCurrentCommandId(false)});
			return;
		}
}

static bool
adds_column(const List *commands, const char *name)
{
	foreach_ptr(const AlterTableCmd, command, commands)
		if (command->subtype == AT_AddColumn &&
			text_equal(castNode(ColumnDef, command->def)->colname, name))
			return true;
	return false;
}

static void
note_subcommand(const Capture *capture, const AlterTableCmd *command, const List *all)
{
	switch (command->subtype)
	{
		case AT_AddColumn:
			note_addition(capture, castNode(ColumnDef, command->def)->colname);
			break;
		case AT_DropColumn:
			/* An inheritance child may keep its own. */
			if (get_attnum(capture->source, command->name) == InvalidAttrNumber ||
				adds_column(all, command->name))
				log_column(capture, command->name, NULL);
			break;
		case AT_AlterColumnType:
			if (get_attnum(capture->source, command->name) > 0)
				note_retyping(capture, command);
			break;
		case AT_DisableTrig:
		case AT_DisableTrigAll:
		case AT_DisableTrigUser:
		case AT_EnableReplicaTrig:
		case AT_EnableTrig:
		case AT_EnableTrigAll:
		case AT_EnableTrigUser:
			install_follow_enabling(*capture);
			break;
		default:
			break;
	}
}

static void
follow_partitions_of(const RangeVar *parent)
{
	ListCell *cell;

	foreach(cell, captures_with(parent))
		install_follow_partitions(*(Capture *) lfirst(cell));
}

static void
after_alter_table(const AlterTableStmt *statement)
{
	AlterTableType first = linitial_node(AlterTableCmd, statement->cmds)->subtype;
	ListCell *capture;
	ListCell *command;

	if (first == AT_AttachPartition || first == AT_DetachPartition ||
		first == AT_DetachPartitionFinalize)
	{
		follow_partitions_of(statement->relation);
		return;
	}

	/* The server drops columns before it adds any, in whatever order they are written. */
	foreach(capture, captures_under(statement->relation))
		for (int drops = 1; drops >= 0; drops--)
			foreach(command, statement->cmds)
				if ((lfirst_node(AlterTableCmd, command)->subtype == AT_DropColumn) == drops)
					note_subcommand(lfirst(capture), lfirst(command), statement->cmds);
}

/* The enum or composite type whose values' text the statement changes, or InvalidOid. */
static Oid
altered_type(const Node *statement)
{
	const AlterEnumStmt *labels = (const AlterEnumStmt *) statement;
	const AlterTableStmt *alter = (const AlterTableStmt *) statement;
	const RenameStmt *rename = (const RenameStmt *) statement;
	const RangeVar *relation = NULL;
	ListCell *cell;

	if (IsA(statement, AlterEnumStmt) && labels->oldVal != NULL)
		return typenameTypeId(NULL, makeTypeNameFromNameList(labels->typeName));
	if (IsA(statement, RenameStmt) &&
		(rename->renameType == OBJECT_ATTRIBUTE || rename->renameType == OBJECT_COLUMN))
		relation = rename->relation;
	foreach(cell, IsA(statement, AlterTableStmt) ? alter->cmds : NIL)
	{
		AlterTableType kind = lfirst_node(AlterTableCmd, cell)->subtype;

		if (kind == AT_AddColumn || kind == AT_DropColumn || kind == AT_AlterColumnType)
			relation = alter->relation;
	}
	return relation != NULL ? get_rel_type_id(RangeVarGetRelid(relation, NoLock, true))
							: InvalidOid;
}

static void
note_altered_type(Oid type)
{
	foreach_ptr(Capture, capture, OidIsValid(type) ? catalog_list_captures() : NIL)
		if (list_member_oid(types_within_relation(capture->source), type))
			changelog_append(&(Change){capture->id, CHANGE_TYPE});
}

/*
 * Logs a gap when a capture's trigger is dropped or renamed.  If it were restored before the next
 * run, that run would see no damage.
 */
static void
note_lost_trigger(Oid relation, const char *name)
{
	foreach_ptr(Capture, capture, catalog_find_captures(list_make1_oid(relation)))
	{
		int32 id = capture->id;

		if (text_equal(name, trigger_name(id, false)) || text_equal(name, trigger_name(id, true)))
			trigger_log_gap(id, "a trigger of its capture was dropped or renamed");
	}
}

void
ddl_after_command(const Node *statement)
{
	const RenameStmt *rename = (const RenameStmt *) statement;
	const CreateStmt *create = (const CreateStmt *) statement;
	ListCell *cell;

	if ((IsA(statement, CreateStmt) && create->partbound == NULL) || !catalog_has_captures())
		return;

	note_altered_type(altered_type(statement));
	if (IsA(statement, CreateStmt))
		follow_partitions_of(linitial(create->inhRelations));
	else if (IsA(statement, AlterTableStmt))
		after_alter_table((const AlterTableStmt *) statement);
	else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_TRIGGER)
		note_lost_trigger(RangeVarGetRelid(rename->relation, NoLock, true), rename->subname);
	else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_COLUMN)
	{
		foreach(cell, captures_under(rename->relation))
			log_column(lfirst(cell), rename->subname, rename->newname);
	}
}

void
ddl_before_rewrite(void)
{
	LOCAL_FCINFO(no_arguments, 0);

	InitFunctionCallInfoData(*no_arguments, NULL, 0, InvalidOid, NULL, NULL);
	foreach_ptr(Capture, capture,
				catalog_find_captures(list_make1_oid(
					DatumGetObjectId(pg_event_trigger_table_rewrite_oid(no_arguments)))))
		trigger_log_gap(capture->id, "ALTER TABLE rewrote it");
}

static void
note_lost_column(const DroppedPart *column)
{
	Capture capture = catalog_find_capture(column->relation);

	if (capture.id != 0)
		log_column(&capture, column->name, NULL);
	note_altered_type(get_rel_type_id(column->relation));
}

void
ddl_after_drop(void)
{
	ListCell *cell;

	if (!catalog_has_captures())
		return;
	foreach(cell, catalog_find_dropped_triggers())
		note_lost_trigger(((DroppedPart *) lfirst(cell))->relation,
						  ((DroppedPart *) lfirst(cell))->name);
	foreach(cell, catalog_find_cascaded_columns())
		note_lost_column(lfirst(cell));

	foreach_ptr(const Capture, capture, catalog_forget_dropped_members())
	{
		if (get_rel_name(capture->source) == NULL)
			install_forget(*capture);
		else
			trigger_log_gap(capture->id, "a partition was dropped");
	}
}
