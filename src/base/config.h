/*
 * config.h
 *	  The extension's configuration parameters.
 */
#ifndef INCMODEL_BASE_CONFIG_H
#define INCMODEL_BASE_CONFIG_H

typedef enum PushdownUse
{
	PUSHDOWN_OFF,
	PUSHDOWN_ON,
	PUSHDOWN_ALWAYS, /* for a few rows and local targets too, so that tests need no Citus */
} PushdownUse;

extern bool incmodel_direct_write;
extern int incmodel_pushdown; /* PushdownUse */
extern int incmodel_keep_runs;
extern int incmodel_hold_warning_after; /* milliseconds */

extern void config_define_parameters(void);

#endif
