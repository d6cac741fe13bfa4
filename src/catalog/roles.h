/*
 * roles.h
 *	  What a role has stored besides its models.
 */
#ifndef INCMODEL_CATALOG_ROLES_H
#define INCMODEL_CATALOG_ROLES_H

/*
 * Deletes its macros, defaults and sources, and any that a dropped role has left.  Forgets what
 * models have granted it.
 */
extern void catalog_forget_role(Oid role);

/*
 * The role that a dump names.  One that does not exist here is the current user, who also gets that
 * role's tables.
 */
extern Oid catalog_read_role(const char *spelling);

/* Taken to store a source, macros or defaults, each of which is deleted and then inserted. */
extern void catalog_lock_entries(Oid role);

/* For two different things of one name, which only a restore can give a role. */
extern void catalog_refuse_rivals(const char *what, const char *routine);

#endif
