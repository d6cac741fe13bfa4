/*
 * date_parsing.h
 *	  Reading a datetime from a text, as Python's strptime() and fromisoformat() do.
 */
#ifndef INCMODEL_RENDER_DATE_PARSING_H
#define INCMODEL_RENDER_DATE_PARSING_H

#include "render/datetimes.h"

/* Both raise for a text that does not fit. */
extern Moment date_parsing_by_format(const char *text, const char *format);
extern Moment date_parsing_iso(const char *text);

#endif
