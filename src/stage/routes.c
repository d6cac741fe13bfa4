/*
 * routes.c
 *	  Choosing how the changes of each input find the slices of a query.
 *
 * One table, if possible that of the facts, gives the slices their columns.  The others determine
 * those too, or are linked to a table that does.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "base/list.h"
#include "query/slice_keys.h"
#include "query/stability.h"
#include "query/stamps.h"
#include "query/unique.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "stage/routes.h"

/* Where no key is unique, several together may still pick few rows. */
#define MAX_SLICE_COLUMNS 3

/* Finding the links takes time in the cube of this. */
#define MAX_LINKED 40

typedef struct Routing
{
	const StagePlan *plan;
	Stage *stage;
	const List *unusable;
	List *lookups;
} Routing;

const Route *
routes_find(const Stage *stage, const Occurrence *occurrence)
{
	foreach_ptr(const Route, route, stage->routes)
		if (route->occurrence == occurrence)
			return route;
	return NULL;
}

/* Anchors */

static bool
has_type_of_column(const Stage *stage, const Determinant *determinant)
{
	Form_pg_attribute column = TupleDescAttr(stage->columns, determinant->column);
	Oid type = keys_type(column->atttypid, column->attcollation);

	return OidIsValid(type) && type == keys_type_of(determinant->key.expression);
}

static bool
is_usable(const Routing *routing, const Determinant *determinant)
{
	return has_type_of_column(routing->stage, determinant) &&
		   !list_member_int(routing->unusable, determinant->column);
}

static const Determinant *
copy_of_column(const Routing *routing, const Occurrence *occurrence, int number)
{
	const Determinant *found = NULL;

	foreach_ptr(const Determinant, determinant, occurrence->determinants)
	{
		const Var *column = merit_plain_column(determinant->key.expression);

		if (column != NULL && column->varattno == number && is_usable(routing, determinant) &&
			(found == NULL || (found->key.is_joined && !determinant->key.is_joined)))
			found = determinant;
	}
	return found;
}

/* A list of Determinant for one of the occurrence's unique keys, or NIL. */
static List *
unique_determinants(const Routing *routing, const Occurrence *occurrence)
{
	foreach_ptr(const List, key,
				occurrence->determinants != NIL ? merit_unique_keys(routing->plan, occurrence)
												: NIL)
	{
		List *chosen = NIL;

		foreach_int(number, key)
			chosen = lappend(
				chosen, unconstify(Determinant *, copy_of_column(routing, occurrence, number)));
		if (!list_member_ptr(chosen, NULL))
			return chosen;
	}
	return NIL;
}

static bool
has_key(const List *determinants, const Expr *key)
{
	foreach_ptr(Determinant, determinant, determinants)
		if (equal(determinant->key.expression, key))
			return true;
	return false;
}

/* A list of Determinant, the best first. */
static List *
best_determinants(const Routing *routing, const Occurrence *occurrence)
{
	List *by_merit[MERIT_UNIQUE + 1] = {NIL};
	List *chosen = NIL;

	foreach_ptr(Determinant, determinant, occurrence->determinants)
		if (is_usable(routing, determinant))
		{
			Merit merit = merit_of(routing->plan, occurrence, &determinant->key);

			by_merit[merit] = lappend(by_merit[merit], determinant);
		}
	for (int merit = MERIT_UNIQUE; merit >= MERIT_CONSTANT; merit--)
		foreach_ptr(Determinant, determinant, by_merit[merit])
		{
			if (list_length(chosen) == MAX_SLICE_COLUMNS ||
				(chosen != NIL && (by_merit[MERIT_UNIQUE] != NIL || merit <= MERIT_BULKY)))
				return chosen;
			if (!has_key(chosen, determinant->key.expression))
				chosen = lappend(chosen, determinant);
		}
	return chosen;
}

static bool
determines_any(const Occurrence *occurrence, const List *columns)
{
	foreach_int(column, columns)
		if (slicing_find(occurrence, column) != NULL)
			return true;
	return false;
}

/* A join cannot filter a table that is grouped first, so the slices must name its groups too. */
static void
reach_groups(const Routing *routing, Anchor *anchor, const Occurrence *own, const Occurrence *other)
{
	foreach_ptr(const Determinant, group,
				determines_any(other, anchor->columns) ? NIL : other->determinants)
	{
		const Determinant *shared = slicing_find(own, group->column);

		if (group->key.is_grouped && shared != NULL && is_usable(routing, shared) &&
			contain_var_clause((Node *) group->key.expression))
		{
			anchor->columns = lappend_int(anchor->columns, group->column);
			anchor->is_composite = false;
			return;
		}
	}
}

typedef struct Choice
{
	const Occurrence *occurrence;
	List *determinants;
	bool is_unique;
	int rank;
} Choice;

/*
 * In the order of their weight: it has an index, is no dimension, has the values itself, and has a
 * key.
 */
static Choice
weigh(const Routing *routing, const Occurrence *occurrence)
{
	Choice choice = {occurrence, unique_determinants(routing, occurrence)};
	const Determinant *first;
	Merit merit;

	choice.is_unique = choice.determinants != NIL;
	if (!choice.is_unique)
		choice.determinants = best_determinants(routing, occurrence);
	if (choice.determinants == NIL)
		return choice;
	first = linitial(choice.determinants);
	merit = choice.is_unique ? MERIT_UNIQUE : merit_of(routing->plan, occurrence, &first->key);
	choice.rank = merit >= MERIT_INDEXED;
	choice.rank =
		2 * choice.rank +
		!list_member_ptr(routing->lookups, rt_fetch(occurrence->entry, occurrence->query->rtable));
	choice.rank = 2 * choice.rank + !first->key.is_joined;
	choice.rank = (MERIT_UNIQUE + 1) * choice.rank + (int) merit;
	choice.rank = 2 * choice.rank + OidIsValid(occurrence->relation) + 1;
	return choice;
}

/* For the best of the occurrences that have no route yet; NULL if none determines anything. */
static Anchor *
choose_anchor(const Routing *routing)
{
	Anchor *anchor = palloc0(sizeof(Anchor));
	Choice best = {NULL};

	foreach_ptr(const Occurrence, occurrence, routing->stage->occurrences)
	{
		Choice choice =
			routes_find(routing->stage, occurrence) == NULL ? weigh(routing, occurrence) : best;

		if (choice.rank > best.rank)
			best = choice;
	}
	if (best.determinants == NIL)
		return NULL;

	/* Only the server's own types are sure to be compared by its "=". */
	anchor->is_composite = best.is_unique && list_length(best.determinants) > 1;
	foreach_ptr(const Determinant, determinant, best.determinants)
	{
		anchor->columns = lappend_int(anchor->columns, determinant->column);
		anchor->is_composite &= keys_type_of(determinant->key.expression) < FirstNormalObjectId &&
								keys_are_hashable(keys_type_of(determinant->key.expression));
	}
	foreach_ptr(const Occurrence, other, routing->stage->occurrences)
		reach_groups(routing, anchor, best.occurrence, other);
	return anchor;
}

/* Routes */

List *
routes_keys(const Occurrence *occurrence, const Anchor *anchor)
{
	List *keys = NIL;

	foreach_int(column, anchor->columns)
	{
		if (slicing_find(occurrence, column) == NULL)
			return NIL;
		keys = lappend(keys, slicing_find(occurrence, column)->key.expression);
	}
	return keys;
}

static void
add_direct_routes(const Routing *routing, const Anchor *anchor)
{
	foreach_ptr(const Occurrence, occurrence, routing->stage->occurrences)
	{
		Route *route = palloc(sizeof(Route));

		*route = (Route){occurrence, routes_keys(occurrence, anchor), anchor};
		foreach_int(column, route->keys != NIL ? anchor->columns : NIL)
			if (!has_type_of_column(routing->stage, slicing_find(occurrence, column)))
				route->keys = NIL;
		if (route->keys != NIL && routes_find(routing->stage, occurrence) == NULL)
			routing->stage->routes = lappend(routing->stage->routes, route);
	}
}

/*
 * The expression over "to" that the other side of a match is, or NULL.  Every row that the match
 * meets must be made from a row of "to": so no UNION may lie between, and no outer join may have
 * made the value up.
 */
static Expr *
origin_in(const Occurrence *from, const Match *match, const Occurrence *to)
{
	const Stamp *origin = stamps_find(stamps_of_expression(list_make1(unconstify(Occurrence *, to)),
														   match->query, (Node *) match->other),
									  to);

	if (origin == NULL || !origin->is_exact ||
		to->set_operations != from->set_operations - match->set_operations ||
		keys_type_of(origin->key) != keys_type_of(match->key) ||
		checkExprHasSubLink((Node *) origin->key) ||
		!stability_of_expression((Node *) origin->key) ||
		expression_returns_set((Node *) origin->key))
		return NULL;
	return to->is_outer_joined && (match->minds_nulls || merit_plain_column(origin->key) == NULL)
			   ? NULL
			   : origin->key;
}

/* A route with the best merit of its links, which has no keys if there are none. */
typedef struct RatedRoute
{
	Route route;
	Merit merit;
} RatedRoute;

static RatedRoute
find_path(const Routing *routing, const Occurrence *from, const Route *via)
{
	RatedRoute path = {{from, .via = via}, MERIT_CONSTANT};

	foreach_ptr(const Match, match, from->matches)
	{
		Link *link = palloc(sizeof(Link));

		*link = (Link){match->key, origin_in(from, match, via->occurrence), match->minds_nulls};
		if (link->other == NULL ||
			(path.route.links != NIL &&
			 (link->minds_nulls || ((Link *) linitial(path.route.links))->minds_nulls)))
			continue;
		path.route.keys = lappend(path.route.keys, link->key);
		path.route.links = lappend(path.route.links, link);
		path.merit = Max(path.merit, merit_of(routing->plan, via->occurrence,
											  &(SliceKey){link->other, .is_joined = true}));
	}
	return path;
}

/*
 * One row that may fail a filter is cheaper to look up than many, and then often ends the search.
 */
static int
worth_of(RatedRoute path)
{
	return path.route.keys == NIL													  ? 0
		   : path.merit == MERIT_UNIQUE && path.route.via->occurrence->filters != NIL ? 3
		   : path.merit >= MERIT_INDEXED											  ? 2
																					  : 1;
}

/*
 * Adds the best route that leads over an occurrence which has one. Filtered tables come first, to
 * be led over.
 */
static bool
add_linked_route(const Routing *routing)
{
	RatedRoute best = {{NULL}};
	int best_worth = 0;

	foreach_ptr(const Occurrence, occurrence, routing->stage->occurrences)
		foreach_ptr(const Route, via,
					routes_find(routing->stage, occurrence) == NULL ? routing->stage->routes : NIL)
		{
			RatedRoute path = find_path(routing, occurrence, via);
			int worth = 2 * worth_of(path) + (path.route.keys != NIL && occurrence->filters != NIL);

			if (worth > best_worth)
			{
				best = path;
				best_worth = worth;
			}
		}
	if (best_worth > 0)
		routing->stage->routes = lappend(routing->stage->routes,
										 memcpy(palloc(sizeof(Route)), &best.route, sizeof(Route)));
	return best_worth > 0;
}

void
routes_plan(const StagePlan *plan, Stage *stage, const List *unusable)
{
	Routing routing = {plan, stage, unusable};
	Anchor *anchor;

	stage->occurrences = slicing_trace(stage->query);
	stage->anchors = stage->routes = NIL;
	if (list_length(stage->occurrences) > 1)
		routing.lookups = unique_lookups(stage->query);
	while ((anchor = choose_anchor(&routing)) != NULL)
	{
		stage->anchors = lappend(stage->anchors, anchor);
		add_direct_routes(&routing, anchor);
		while (list_length(stage->occurrences) <= MAX_LINKED && add_linked_route(&routing))
			CHECK_FOR_INTERRUPTS();
	}
}
