/*
 * listing.h
 *	  Finding the files that belong to a project.
 */
#ifndef INCMODEL_CLIENT_LISTING_H
#define INCMODEL_CLIENT_LISTING_H

#include <stddef.h>

typedef struct Entry
{
	char *path;	 /* relative to the project's folder */
	char *error; /* why it cannot be read, if that is known already */
} Entry;

typedef struct Listing
{
	Entry *entries;
	size_t count;
} Listing;

/*
 * Lists the project in the current directory, by path. One that is over a limit ends the program.
 */
extern Listing listing_make(void);
extern void listing_free(Listing *listing);

#endif
