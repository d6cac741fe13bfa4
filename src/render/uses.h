/*
 * uses.h
 *	  How a template uses global names, in any branch, as far as its text tells.
 */
#ifndef INCMODEL_RENDER_USES_H
#define INCMODEL_RENDER_USES_H

#include "template/template.h"

/* name, name(...), name.attribute or name.attribute(...) */
typedef struct Mention
{
	const char *name;
	const char *attribute; /* may be NULL */
	bool is_called;
	bool is_tested;		  /* as by "is defined" or the filter "default" */
	bool is_variable;	  /* the template assigns this name somewhere */
	const char *argument; /* a call's first, if that is a string literal */
	int offset;
	const char *namespace; /* of such a call: a second one, or macro_namespace */
} Mention;

extern List *uses_in(const Template *parsed);

/* "line 3, column 14" */
extern const char *uses_position(const Template *parsed, const Mention *mention);

#endif
