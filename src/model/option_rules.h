/*
 * option_rules.h
 *	  The rules that tie a model's options together.
 */
#ifndef INCMODEL_MODEL_OPTION_RULES_H
#define INCMODEL_MODEL_OPTION_RULES_H

#include "model/options.h"

/* A list of the contradictions among the options. */
extern List *rules_check(const ModelOptions *options, TemplateUse use);

/* Adds to such a list.  "culprits" names the options that could give way, the likeliest first. */
extern void rules_contradict(List **found, const char *culprits, const char *message,
							 const char *hint);

/* Returns the names in "defaulted" less one that is a culprit.  Raises if none is. */
extern List *rules_give_way(const List *contradictions, List *defaulted);

/* Tells the user about options that are legal but probably not what was meant. */
extern void rules_report_doubts(const ModelOptions *options, TemplateUse use, const char *model);

/* An option that merely does not apply, and so can be left out; or NULL.  Sets *why. */
extern const char *rules_find_needless(const List *contradictions, const char **why);

#endif
