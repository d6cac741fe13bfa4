/*
 * commands.h
 *	  The commands. Each prints what there is to say, and returns whether all went well.
 */
#ifndef INCMODEL_CLIENT_COMMANDS_H
#define INCMODEL_CLIENT_COMMANDS_H

#include "project.h"
#include "session.h"

extern bool command_deploy(Session *session, const Project *project);
extern bool command_build(Session *session);
extern bool command_status(Session *session);
extern bool command_graph(Session *session);

#endif
