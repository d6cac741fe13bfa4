/*
 * relations.h
 *	  The relation objects of a template: this, ref() and source().
 *
 * A relation that does not exist is rendered as it was spelled, and left for the SQL to miss.
 */
#ifndef INCMODEL_RENDER_RELATIONS_H
#define INCMODEL_RENDER_RELATIONS_H

#include "model/names.h"
#include "render/render.h"
#include "template/value.h"

typedef struct Referent
{
	ModelName name;
	Oid relation;			/* InvalidOid if it does not exist */
	const char *event_time; /* if it declares one */
	int32 model_id;			/* 0 if it is no model's target */
	bool is_ephemeral;
	bool has_namesake; /* the reader has met another ephemeral model of this name first */
	bool prints_database;
} Referent;

extern Referent relations_of_model(const Model *model);
extern Referent relations_ref(const Renderer *reader, const char *name);
extern Referent relations_source(Renderer *reader, const char *source_name, const char *table_name);

/* The same relation, as the target of a model if it is or will be one. */
extern Referent relations_as_target(Referent referent);

/* Notes an input in the renderer, and returns it as the renderer knows it. */
extern Referent relations_met(Renderer *reader, Referent referent);

/* The relation that an argument stands for: such an object, or an SQL name. */
extern Referent relations_of_value(const TemplateValue *value, const char *function_name);

/* The same, but raises if it does not exist. */
extern Referent relations_existing(const TemplateValue *value, const char *function_name);

/* Matches the name exactly, or else ignoring case; on the search_path if it has no schema. */
extern Referent relations_find(ModelName spelled);

#endif
