/*
 * durations.h
 *	  Python's timedelta.
 */
#ifndef INCMODEL_RENDER_DURATIONS_H
#define INCMODEL_RENDER_DURATIONS_H

#include "render/builtin.h"

extern const Builtin durations_constructor;

extern TemplateValue *durations_object(int64 microseconds);

/* Returns false if the value is NULL, or no timedelta. */
extern bool durations_read(const TemplateValue *value, int64 *microseconds);

#endif
