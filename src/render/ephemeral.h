/*
 * ephemeral.h
 *	  Inlining ephemeral models into the SQL that refers to them.  Private to this folder.
 */
#ifndef INCMODEL_RENDER_EPHEMERAL_H
#define INCMODEL_RENDER_EPHEMERAL_H

#include "render/relations.h"
#include "render/render.h"

#define EPHEMERAL_PREFIX "__dbt__cte__"

/* The model's name in a reader's WITH clause.  A batch filters another copy than render() names. */
extern const char *ephemeral_name(const Referent *model, bool is_filtered);

/* The SELECT, under a WITH clause of those that it names, among the ones that ref() has met. */
extern char *ephemeral_inline(Renderer *renderer, const char *sql);

/* Raises if the text names one, for a "place" that can have no WITH clause. */
extern void ephemeral_refuse_in(const Renderer *renderer, const char *text, const char *place);
extern void ephemeral_refuse(const char *model_name, const char *place);

#endif
