/*
 * clock.h
 *	  Whether a query reads the clock by parsing a word such as 'today'.
 */
#ifndef INCMODEL_QUERY_CLOCK_H
#define INCMODEL_QUERY_CLOCK_H

#include "nodes/pg_list.h"

typedef struct ClockWatch
{
	bool parses_times;
	List *constants; /* that have yet to be searched */
} ClockWatch;

/* Takes each node of the query in turn, and is true once they may spell the clock. */
extern bool clock_may_be_spelled(ClockWatch *watch, Node *node);

/* Where the node has the text or document from which it may parse a time; or NULL. */
extern Node **clock_parsed_input(Node *node);

/* Whether its initial state has such a word, which is parsed anew at each use. */
extern bool clock_starts_aggregate(Oid aggregate);

/* Does the text have one of those words? */
extern bool clock_has_word(const char *text);

/* Is the node a cast of such a word to a time? */
extern bool clock_is_cast_from_word(Node *node);

#endif
