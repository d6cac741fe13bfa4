/*
 * preimage.h
 *	  The times in a column that an expression puts into some windows.
 */
#ifndef INCMODEL_QUERY_PREIMAGE_H
#define INCMODEL_QUERY_PREIMAGE_H

#include "nodes/primnodes.h"

#include "base/window_set.h"
#include "query/slice_keys.h"

/*
 * A condition on the one column that "key" reads, which every row meets whose key is in one of the
 * windows or is NULL.  An index can serve it, and it cannot fail.  NULL if there is no such
 * condition, as for a key that does not rise with a time.
 */
extern Expr *preimage_condition(const Expr *key, const WindowSet *windows, bool column_may_be_null);

/* The same for the rows whose key is one of these. */
extern Expr *preimage_of_keys(const Expr *key, KeySet *keys);

/* The same for the rows whose key is at least "bound", a value of the key's type. */
extern Expr *preimage_from(const Expr *key, Datum bound);

/*
 * The other way round: the stretch of time that the key gives to the rows whose column lies in a
 * window, judged by that window's two ends.  It is the window itself if that cannot be told.
 */
extern Window preimage_image(const Expr *key, Calendar calendar, Window window);

/*
 * The column that such a condition would be on.  NULL if there is none, or the key is that column.
 */
extern Var *preimage_column(const Expr *key);

/*
 * Does an inequality between a time column and a constant hold for all times with one value of
 * "key", or for none?  With a calendar, the values in one of its windows count as one.
 */
extern bool preimage_is_cut_cleanly(Node *condition, const Expr *key, const Calendar *calendar);

#endif
