/*
 * relation_object.h
 *	  What a template can do with a relation.
 */
#ifndef INCMODEL_RENDER_RELATION_OBJECT_H
#define INCMODEL_RENDER_RELATION_OBJECT_H

#include "render/relations.h"

/* A filtered one prints with the name of its database: see query/inputs.h. */
extern TemplateValue *relations_object(Referent referent, bool is_filtered);

#endif
