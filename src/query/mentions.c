/*
 * mentions.c
 *	  The relations that SQL names, whether or not they exist yet.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parser.h"

#include "base/text.h"
#include "query/mentions.h"

typedef struct Search
{
	List *ctes; /* the names that are in scope */
	List *relations;
} Search;

static bool find_relations(Node *node, Search *search);

/*
 * Unless they are recursive, each sees only those before it: in "orders AS (TABLE orders)", none.
 */
static void
enter_with_clause(const WithClause *with, Search *search)
{
	ListCell *cell;

	foreach(cell, with->recursive ? with->ctes : NIL)
		search->ctes = lappend(search->ctes, lfirst_node(CommonTableExpr, cell)->ctename);
	foreach(cell, with->ctes)
	{
		(void) find_relations(lfirst_node(CommonTableExpr, cell)->ctequery, search);
		search->ctes = lappend(search->ctes, lfirst_node(CommonTableExpr, cell)->ctename);
	}
}

static bool
find_relations(Node *node, Search *search)
{
	int outer_ctes = list_length(search->ctes);

	if (node == NULL || IsA(node, WithClause))
		return false;
	if (IsA(node, RangeVar))
	{
		RangeVar *name = (RangeVar *) node;

		if (name->schemaname != NULL || !text_list_contains(search->ctes, name->relname))
			search->relations = lappend(search->relations, name);
		return false;
	}

	if (IsA(node, SelectStmt) && ((SelectStmt *) node)->withClause != NULL)
		enter_with_clause(((SelectStmt *) node)->withClause, search);
	(void) raw_expression_tree_walker(node, find_relations, search);
	search->ctes = list_truncate(search->ctes, outer_ctes);
	return false;
}

List *
mentions_relations(const char *sql)
{
	Search search = {NIL, NIL};
	ListCell *cell;

	foreach(cell, raw_parser(sql, RAW_PARSE_DEFAULT))
		if (IsA(lfirst_node(RawStmt, cell)->stmt, SelectStmt))
			(void) find_relations(lfirst_node(RawStmt, cell)->stmt, &search);
	return search.relations;
}
