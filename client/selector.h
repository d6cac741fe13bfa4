/*
 * selector.h
 *	  Writing selectors for the server.
 */
#ifndef INCMODEL_CLIENT_SELECTOR_H
#define INCMODEL_CLIENT_SELECTOR_H

#include "text.h"

/* Selects any of the words, or everything if there are none. A schema, if given, confines that. */
extern char *selector_make(const char *schema, const Strings *words);

#endif
