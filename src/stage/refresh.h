/*
 * refresh.h
 *	  Bringing a model's stages up to date, one after another.
 */
#ifndef INCMODEL_STAGE_REFRESH_H
#define INCMODEL_STAGE_REFRESH_H

#include "stage/deltas.h"

/* Makes their tables anew, from the sources' present rows. */
extern void refresh_rebuild(Refresh *refresh);

/*
 * Takes the sources' deltas through them.  Returns NULL, or else why it has stopped halfway: one
 * of them would have to be computed whole, which costs more than the model's own query.
 */
extern const char *refresh_apply(const Refresh *refresh);

/* The same answer without any tables, as far as the stages that read only sources can give it. */
extern const char *refresh_foresee(const Refresh *refresh);

#endif
