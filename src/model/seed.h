/*
 * seed.h
 *	  A seed: a model whose definition is a CSV text.
 */
#ifndef INCMODEL_MODEL_SEED_H
#define INCMODEL_MODEL_SEED_H

#include "access/tupdesc.h"
#include "utils/tuplestore.h"

#include "model/options.h"

/*
 * A SELECT of its rows.  Raises if the text is no table, or a value does not fit option
 * column_types.
 */
extern char *seed_select(const char *csv, const SeedOptions *options);

/* What the function in that SELECT does. */
extern void seed_read(const char *csv, const char *delimiter, TupleDesc columns,
					  Tuplestorestate *rows);

#endif
