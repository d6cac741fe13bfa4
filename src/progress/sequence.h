/*
 * sequence.h
 *	  The sequence that numbers a table's rows.
 *
 * "key" is an expression over the table.  It has a sequence if it is a column, perhaps cast, whose
 * default or identity takes its next value.
 */
#ifndef INCMODEL_PROGRESS_SEQUENCE_H
#define INCMODEL_PROGRESS_SEQUENCE_H

#include "nodes/primnodes.h"

/*
 * Its highest value so far, as text.  NULL if there is no such sequence, or it is not in use here.
 */
extern const char *sequence_last_value(Oid table, const Expr *key);

/* The sequence, if one session may use its values long after another has used higher ones. */
extern Oid sequence_out_of_order(Oid table, const Expr *key);

#endif
