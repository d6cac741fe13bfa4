/*
 * key_expression.h
 *	  A unique_key that strings columns together, as dbt allows.
 */
#ifndef INCMODEL_MODEL_KEY_EXPRESSION_H
#define INCMODEL_MODEL_KEY_EXPRESSION_H

#include "template/value.h"

/*
 * The option's value with each such expression replaced by its columns, which tell the same rows
 * apart.  Anything else is left as it is, for the reader of the option to judge.
 */
extern TemplateValue *key_expression_expand(TemplateValue *key);

#endif
