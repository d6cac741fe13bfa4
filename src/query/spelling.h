/*
 * spelling.h
 *	  What one node of an expression does, as text that names no OID.
 */
#ifndef INCMODEL_QUERY_SPELLING_H
#define INCMODEL_QUERY_SPELLING_H

#include "nodes/primnodes.h"

/* Which constants differ from run to run: those that stand in "answers", and not in "written". */
typedef struct Variation
{
	const char *written;
	const char *answers; /* NULL stands for all texts */
} Variation;

/* The node itself, without its arguments. */
extern const char *spelling_of_node(const Node *node);

/* A user's function, with its body. */
extern const char *spelling_of_function(Oid function);

/* A constant of the statement "sql".  One that varies is spelled "?"; "varying" may be NULL. */
extern const char *spelling_of_constant(const Const *constant, const char *sql,
										const Variation *varying);

/* Is this an IN whose list has such a constant, and so may have any length? */
extern bool spelling_lists_unwritten(const ScalarArrayOpExpr *call, const char *sql,
									 const Variation *varying);

/* What a cast converts; NULL if the node is no cast. */
extern Node *spelling_cast_operand(Node *node);
extern Node *spelling_without_implicit_casts(Node *node);

#endif
