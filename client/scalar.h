/*
 * scalar.h
 *	  Typing an unquoted YAML scalar as PyYAML's safe loader does, since dbt uses that.
 */
#ifndef INCMODEL_CLIENT_SCALAR_H
#define INCMODEL_CLIENT_SCALAR_H

typedef enum ScalarType
{
	SCALAR_STRING,
	SCALAR_NULL,
	SCALAR_BOOL,
	SCALAR_INT,
	SCALAR_FLOAT
} ScalarType;

/* Dates, infinities and NaN are strings here, because JSON has none. */
extern ScalarType scalar_type(const char *text);

/* The JSON for a text that is of this type and no string, or NULL if it is out of range. */
extern char *scalar_literal(const char *text, ScalarType type);

#endif
