/*
 * define.h
 *	  Registering and dropping a model, and setting its watermark.
 */
#ifndef INCMODEL_COMMAND_DEFINE_H
#define INCMODEL_COMMAND_DEFINE_H

#include "utils/jsonb.h"

#include "model/names.h"
#include "template/value.h"

/* "named" is a dict of the options given as arguments of their own, which override "config". */
extern void define_register(const char *name, const char *query, TemplateValue *named,
							Jsonb *config);

extern void define_drop(const char *name, bool drop_table, bool if_exists);

/* "type" may be unknown, with the value a C string. */
extern void define_watermark(const char *name, Oid type, NullableDatum value);

/* Lets the stored rows count as computed by the model's present query. */
extern void define_keep_rows(const char *name);

/*
 * The same as define_register() for a node of a deployment.  It needs SPI, and returns the options
 * that the model comes to.  A model that exists keeps its owner.
 */
extern const ModelOptions *define_deployed(ModelName name, Oid new_owner, const char *query,
										   TemplateValue *arguments, const char *node);

/*
 * The same as define_drop(), but the rest of the deployment stays even if this was its last model.
 */
extern void define_drop_deployed(const char *name, bool drop_table);

/* An AttemptStep that raises unless the Renderer's first-build branch is one SELECT. */
extern void define_check_first_build(void *renderer);

/* Raises unless the user may create in the schema, or create that. */
extern void define_check_may_create_in(const char *schema);

#endif
