/*
 * version.h
 *	  Whether the catalog is the one that this library was written for.
 */
#ifndef INCMODEL_CATALOG_VERSION_H
#define INCMODEL_CATALOG_VERSION_H

/*
 * Between installing a new library and ALTER EXTENSION UPDATE it is not.  The routines then refuse,
 * but triggers and event triggers must go on, with only what every released catalog has.
 */
extern bool catalog_is_current(void);
extern void catalog_check_version(void);

#endif
