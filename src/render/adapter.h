/*
 * adapter.h
 *	  dbt's "adapter" and "api": what a template can learn of relations and their columns.
 */
#ifndef INCMODEL_RENDER_ADAPTER_H
#define INCMODEL_RENDER_ADAPTER_H

#include "catalog/pg_attribute.h"

#include "render/builtin.h"

extern TemplateValue *adapter_object(RenderPass *pass);
extern TemplateValue *adapter_api(RenderPass *pass);

/* Those of the adapter's methods that are global names too. */
extern const Builtin adapter_functions[];

/* A list of Form_pg_attribute.  Locks the relation. */
extern List *adapter_columns(Oid relation);

/* A macro of dbt's that gives the names of a query's columns. */
extern TemplateValue *adapter_columns_in_query(const BoundCall *call);

#endif
