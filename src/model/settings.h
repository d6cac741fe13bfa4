/*
 * settings.h
 *	  The settings that make a model's SQL mean the same for every caller.
 */
#ifndef INCMODEL_MODEL_SETTINGS_H
#define INCMODEL_MODEL_SETTINGS_H

#include "base/role.h"
#include "catalog/models.h"
#include "model/options.h"

/*
 * Fills model->settings: from the session if there are none yet, then from the options.
 * model->config must still be the earlier registration's.
 */
extern void settings_record(Model *model, const ModelOptions *options);

/* Becomes the model's owner, under its settings, until settings_leave(). */
extern RoleSwitch settings_enter(const Model *model);
extern void settings_leave(RoleSwitch previous);

/* The present values of all those settings; and the name of one that has changed since, or NULL. */
extern List *settings_sample(void);
extern const char *settings_find_changed(const List *sample);

#endif
