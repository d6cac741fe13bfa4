/*
 * surrogates.h
 *	  Recognising a surrogate key, such as md5(coalesce(a::text, '') || '-' || ...).
 */
#ifndef INCMODEL_QUERY_SURROGATES_H
#define INCMODEL_QUERY_SURROGATES_H

#include "nodes/primnodes.h"

typedef bool (*SameValue)(Expr *left, Expr *right);

/* Does the expression spell out all these values, so that it differs wherever one of them does? */
extern bool surrogates_is_made_of(Expr *expression, const List *parts, SameValue is_same);

#endif
