/*
 * comments.c
 *	  A deployed model's descriptions, as comments on its target.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/json.h"
#include "target/comments.h"

static List *
add_comment(List *statements, Oid target, int column, const char *object, const char *description)
{
	if (description == NULL || description[0] == '\0' ||
		text_equal(description, GetComment(target, RelationRelationId, column)))
		return statements;
	return lappend(statements,
				   psprintf("COMMENT ON %s IS %s", object, quote_literal_cstr(description)));
}

List *
comments_plan(Oid target, const ModelOptions *options, const Deployment *deployment)
{
	List *statements = NIL;
	TupleDesc columns;

	if (deployment == NULL || options->persist_docs == NULL || !OidIsValid(target))
		return NIL;
	if (dict_flag(options->persist_docs, "relation", false))
		statements = add_comment(
			statements, target, 0,
			psprintf("%s %s", get_rel_relkind(target) == RELKIND_VIEW ? "VIEW" : "TABLE",
					 sql_relation_name(target)),
			dict_text(deployment->node, "description"));
	if (!dict_flag(options->persist_docs, "columns", false))
		return statements;
	columns = sql_table_columns(target);
	foreach_ptr(const TemplateValue, column, dict_part(deployment->node, "columns")->items)
	{
		int index = columns_find(columns, dict_text(column, "name"));

		if (index >= 0)
			statements = add_comment(statements, target, index + 1,
									 psprintf("COLUMN %s.%s", sql_relation_name(target),
											  sql_column(NULL, columns, index)),
									 dict_text(column, "description"));
	}
	return statements;
}
