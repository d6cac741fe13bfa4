/*
 * logic.h
 *	  Hashes of how a query computes each column, and of how it chooses its rows.
 *
 * They ignore layout, aliases, the order of conditions and an output column's cast, and they follow
 * views.  They are stored, so they use no OID, and must come out the same in every later version.
 */
#ifndef INCMODEL_QUERY_LOGIC_H
#define INCMODEL_QUERY_LOGIC_H

#include "query/select.h"
#include "query/spelling.h"

/* What stands in for the logic of a table that another model computes. */
typedef struct LogicInput
{
	Oid relation;
	List *names; /* of its columns, and LOGIC_ROWS */
	uint64 *hashes;
} LogicInput;

typedef struct LogicInputs
{
	List *models; /* LogicInput */
	Oid own_target;

	/*
	 * A table keeps the name that it first had here.  Those that are met are added to both lists.
	 */
	List *tables;
	List *table_names;
} LogicInputs;

/* No column has this name. */
#define LOGIC_ROWS ""

typedef struct Logic
{
	uint64 rows;
	uint64 *columns;
	/*
	 * For each part that its own text takes from a table, view or function, "name logic" in hashes
	 */
	List *outside;
} Logic;

/* If "varying" is given, the constants that it describes do not count. */
extern Logic logic_of_select(const Select *select, LogicInputs *inputs, const Variation *varying);

/* The hash of the rows alone, for any tree that was analysed from that SQL. */
extern uint64 logic_of_rows(Query *query, const char *sql);

extern uint64 logic_hash_text(const char *text);

#endif
