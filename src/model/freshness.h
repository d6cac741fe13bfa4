/*
 * freshness.h
 *	  How recent a source's rows must be, in dbt's shape.
 */
#ifndef INCMODEL_MODEL_FRESHNESS_H
#define INCMODEL_MODEL_FRESHNESS_H

#include "template/value.h"

/* The texts are NULL if they were not given. */
typedef struct Freshness
{
	const char *loaded_at; /* SQL */
	const char *filter;
	const char *warn_after; /* these two are intervals */
	const char *error_after;
} Freshness;

/* From a dict that may have loaded_at_field and freshness.  Raises for a value of another shape. */
extern Freshness freshness_read(const TemplateValue *config);

#endif
