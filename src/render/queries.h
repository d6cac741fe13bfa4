/*
 * queries.h
 *	  The queries that a template runs while it is rendered.
 */
#ifndef INCMODEL_RENDER_QUERIES_H
#define INCMODEL_RENDER_QUERIES_H

#include "render/builtin.h"

/* It is shared by a renderer's passes: copy a list before a template can change it. */
typedef struct QueryResult
{
	List *names;   /* TemplateValue */
	List *columns; /* for each name, a list of TemplateValue */
	int row_count;
	const char *text; /* all values, one on each line */
} QueryResult;

/* Runs one read-only SELECT, unless the renderer has its result already. */
extern const QueryResult *queries_run(RenderPass *pass, const char *sql);

/* adapter.execute() */
extern TemplateValue *queries_call_execute(const BoundCall *call);

/* run_query() and its kin. */
extern const Builtin query_functions[];

#endif
