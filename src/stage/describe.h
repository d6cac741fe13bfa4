/*
 * describe.h
 *	  What incmodel_explain says of a tracked model's stages.
 */
#ifndef INCMODEL_STAGE_DESCRIBE_H
#define INCMODEL_STAGE_DESCRIBE_H

#include "stage/stage.h"

/* A list of lines: the stages, how each source is followed, and the indexes that those lack. */
extern List *describe_stages(const StagePlan *plan);

#endif
