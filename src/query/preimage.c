/*
 * preimage.c
 *	  The times in a column that an expression puts into some windows.
 *
 * The expression rises with the column, so bisection finds where it crosses a window's bound.  That
 * needs no knowledge of zones, weeks or offsets.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteManip.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "query/conditions.h"
#include "query/preimage.h"
#include "query/stamps.h"

/* Each is an index scan of its own, and a test of every row. */
#define MAX_RANGES 32

#define MAX_DISTANCE (USECS_PER_DAY * 365 * 200)

/* When the clocks go back, local times come twice.  Some zones have repeated a whole day. */
#define CLOCK_STEP (15 * USECS_PER_MINUTE)
#define MAX_CLOCK_CHANGE (25 * USECS_PER_HOUR)

typedef struct Curve
{
	Var *column;
	Oid type;		   /* the column's base type */
	Calendar calendar; /* of the result */
	bool has_zone;
	ExprState *expression;
	ExprContext *context;
} Curve;

/* Adding a month takes the ends of several days to one, and their hours out of order. */
static bool
adds_months(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Const))
		return exprType(node) == INTERVALOID && !((Const *) node)->constisnull &&
			   DatumGetIntervalP(((Const *) node)->constvalue)->month != 0;
	return expression_tree_walker(node, adds_months, unused);
}

static bool
has_instant(Node *node, void *unused)
{
	return node != NULL && ((!IsA(node, List) && exprType(node) == TIMESTAMPTZOID) ||
							expression_tree_walker(node, has_instant, unused));
}

static Node *
with_input(Node *node, void *unused)
{
	CaseTestExpr *input;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, with_input, unused);
	input = makeNode(CaseTestExpr);
	input->typeId = exprType(node);
	input->typeMod = -1;
	return (Node *) input;
}

static Datum
value_at(const Curve *curve, Timestamp point)
{
	return curve->type == DATEOID ? DirectFunctionCall1(timestamp_date, TimestampGetDatum(point))
								  : TimestampGetDatum(point);
}

static NullableDatum
evaluate(const Curve *curve, ExprState *expression, Timestamp point)
{
	NullableDatum result;

	curve->context->caseValue_datum = value_at(curve, point);
	curve->context->caseValue_isNull = false;
	result.value = ExecEvalExprSwitchContext(expression, curve->context, &result.isnull);
	return result;
}

static Timestamp
height_at(const Curve *curve, Timestamp point)
{
	NullableDatum result = evaluate(curve, curve->expression, point);

	return result.isnull ? DT_NOBEGIN : calendar_point(curve->calendar, result.value);
}

static bool
reaches(const Curve *curve, Timestamp point, Timestamp bound)
{
	return height_at(curve, point) >= bound;
}

static ExprState *
prepare(Node *expression)
{
	return ExecInitExpr(expression_planner((Expr *) with_input(expression, NULL)), NULL);
}

static bool
is_time(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static Node *
as_type(Node *expression, Oid type)
{
	return coerce_to_target_type(NULL, expression, exprType(expression), type, -1,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
}

/* NULL unless the key is a time that rises with a column which is one too. */
static Var *
rising_column(const Expr *key)
{
	Node *column = stamps_base(unconstify(Node *, (const Node *) key));

	return IsA(column, Var) && is_time(getBaseType(exprType(column))) &&
				   is_time(getBaseType(exprType((const Node *) key))) &&
				   !adds_months(unconstify(Node *, (const Node *) key), NULL)
			   ? (Var *) column
			   : NULL;
}

Var *
preimage_column(const Expr *key)
{
	return IsA(key, Var) ? NULL : rising_column(key);
}

/*
 * NULL unless the key is a time that is computed, in whatever way, from one column which is a time
 * too.
 */
static Var *
only_column(const Expr *key)
{
	Node *expression = unconstify(Node *, (const Node *) key);
	List *columns = list_union(pull_vars_of_level(expression, 0), NIL);

	return list_length(columns) == 1 && is_time(getBaseType(exprType(linitial(columns)))) &&
				   is_time(getBaseType(exprType(expression))) && !checkExprHasSubLink(expression) &&
				   !expression_returns_set(expression) && !contain_volatile_functions(expression)
			   ? linitial(columns)
			   : NULL;
}

static bool
begin_curve_over(Curve *curve, Var *column, const Expr *key, Calendar calendar)
{
	Node *expression = copyObject((Node *) key);

	*curve = (Curve){column, .calendar = calendar};
	if (curve->column == NULL)
		return false;
	curve->type = getBaseType(curve->column->vartype);
	curve->context = CreateStandaloneExprContext();
	expression = as_type(expression, calendar.type);
	curve->has_zone =
		curve->type != DATEOID && !IsA(expression, Var) && has_instant(expression, NULL);
	curve->expression = prepare(expression);
	return true;
}

static bool
begin_curve(Curve *curve, const Expr *key, Calendar calendar)
{
	return begin_curve_over(curve, rising_column(key), key, calendar);
}

/* The first point at which the curve reaches the bound.  Returns false if there is none nearby. */
static bool
find_crossing(const Curve *curve, Timestamp bound, Timestamp *crossing)
{
	Timestamp below = bound - 1;
	Timestamp above = bound;

	if (TIMESTAMP_NOT_FINITE(bound) || bound < MIN_TIMESTAMP + 4 * MAX_DISTANCE ||
		bound > END_TIMESTAMP - 4 * MAX_DISTANCE)
		return false;
	for (int64 step = USECS_PER_HOUR; reaches(curve, below, bound) || !reaches(curve, above, bound);
		 step *= 2)
	{
		if (step > MAX_DISTANCE)
			return false;
		below -= step;
		above += step;
	}
	while (above - below > 1)
	{
		Timestamp middle = below + (above - below) / 2;

		*(reaches(curve, middle, bound) ? &above : &below) = middle;
	}
	*crossing = above;
	return true;
}

/* Moves a crossing outward, past any other that a change of the clocks has made. */
static Timestamp
outermost(const Curve *curve, Timestamp crossing, Timestamp bound, bool is_start)
{
	Timestamp result = crossing;

	for (int64 distance = CLOCK_STEP; curve->has_zone && distance <= MAX_CLOCK_CHANGE;
		 distance += CLOCK_STEP)
		if (is_start && reaches(curve, crossing - distance, bound))
			result = crossing - distance - CLOCK_STEP;
		else if (!is_start && !reaches(curve, crossing + distance, bound))
			result = crossing + distance + CLOCK_STEP;
	return result;
}

static Expr *
compare_with(const Curve *curve, const char *operator_name, Timestamp point)
{
	return conditions_compare((Node *) copyObject(curve->column), operator_name,
							  (Node *) makeConst(curve->type, -1, InvalidOid,
												 get_typlen(curve->type), value_at(curve, point),
												 false, get_typbyval(curve->type)));
}

/* NULL if a bound was not found. */
static Expr *
range_condition(const Curve *curve, Window window)
{
	Timestamp start;
	Timestamp end;

	if (!find_crossing(curve, window.start, &start) || !find_crossing(curve, window.end, &end))
		return NULL;
	return make_andclause(
		list_make2(compare_with(curve, ">=", outermost(curve, start, window.start, true)),
				   compare_with(curve, "<", outermost(curve, end, window.end, false))));
}

static List *
range_conditions(const Curve *curve, const List *members)
{
	List *conditions = NIL;

	for (int first = 0, last = 0; last < list_length(members); last++)
	{
		Window range = {((WindowCount *) list_nth(members, first))->window.start,
						((WindowCount *) list_nth(members, last))->window.end};

		if (last + 1 < list_length(members) &&
			(((WindowCount *) list_nth(members, last + 1))->window.start == range.end ||
			 list_length(conditions) + 1 == MAX_RANGES))
			continue;
		conditions = lappend(conditions, range_condition(curve, range));
		first = last + 1;
	}
	return conditions;
}

Expr *
preimage_condition(const Expr *key, const WindowSet *windows, bool column_may_be_null)
{
	Curve curve;
	List *conditions;

	if (!begin_curve(&curve, key, windows->calendar))
		return NULL;
	conditions = range_conditions(&curve, windows->members);
	if (list_member_ptr(conditions, NULL))
		return NULL;

	if (column_may_be_null || conditions == NIL)
		conditions = lappend(conditions, conditions_is_null((Expr *) curve.column));
	return list_length(conditions) > 1 ? make_orclause(conditions) : linitial(conditions);
}

/* As coalesce() does. */
static bool
may_replace_null(const Node *key)
{
	Node **argument = stamps_rising_argument(unconstify(Node *, key));

	return argument != NULL &&
		   (IsA(key, CoalesceExpr) || IsA(key, MinMaxExpr) || may_replace_null(*argument));
}

Expr *
preimage_of_keys(const Expr *key, KeySet *keys)
{
	Calendar calendar = {GRANULARITY_NONE, getBaseType(exprType((const Node *) key))};
	WindowSet *windows = window_set_create(calendar);
	int count = 0;
	const Datum *values = preimage_column(key) != NULL ? keys_values(keys, &count) : NULL;

	if (values == NULL)
		return NULL;
	for (int i = 0; i < count; i++)
	{
		Timestamp point = calendar_point(calendar, values[i]);

		if (TIMESTAMP_NOT_FINITE(point))
			return NULL;
		window_set_add_window(
			windows, (Window){point, point + (calendar.type == DATEOID ? USECS_PER_DAY : 1)});
	}
	return preimage_condition(key, windows,
							  keys_count(keys) > count || may_replace_null((const Node *) key));
}

Expr *
preimage_from(const Expr *key, Datum bound)
{
	Calendar calendar = {GRANULARITY_NONE, getBaseType(exprType((const Node *) key))};
	Timestamp start;
	Curve curve;

	if (preimage_column(key) == NULL || !begin_curve(&curve, key, calendar) ||
		!find_crossing(&curve, calendar_point(calendar, bound), &start))
		return NULL;
	return make_orclause(list_make2(
		compare_with(&curve, ">=", outermost(&curve, start, calendar_point(calendar, bound), true)),
		conditions_is_null((Expr *) curve.column)));
}

Window
preimage_image(const Expr *key, Calendar calendar, Window window)
{
	Calendar input = {GRANULARITY_NONE};
	Window image;
	Curve curve;

	if (IsA(key, Var) || !begin_curve_over(&curve, only_column(key), key, calendar))
		return window;
	input.type = curve.type;
	image.start = height_at(
		&curve, calendar_from_instant(input, calendar_to_instant(calendar, window.start)));
	image.end = height_at(
		&curve, calendar_from_instant(input, calendar_to_instant(calendar, window.end) - 1));
	return TIMESTAMP_NOT_FINITE(image.start) || TIMESTAMP_NOT_FINITE(image.end)
			   ? window
			   : (Window){Min(image.start, image.end), Max(image.start, image.end) + 1};
}

/* The point of the side that is not the curve's column; infinite if it is not a known time. */
static Timestamp
bound_of(const Curve *curve, Node *condition)
{
	Inequality inequality;
	NullableDatum bound;
	Node *side;

	if (!conditions_as_inequality(condition, &inequality) ||
		(!equal(inequality.high, curve->column) && !equal(inequality.low, curve->column)))
		return DT_NOEND;
	side = equal(inequality.high, curve->column) ? inequality.low : inequality.high;
	if (contain_var_clause(side) || checkExprHasSubLink(side) || contain_volatile_functions(side) ||
		!is_time(getBaseType(exprType(side))))
		return DT_NOEND;
	bound = evaluate(curve, prepare(as_type(side, curve->type)), 0);
	return bound.isnull ? DT_NOEND
						: calendar_point((Calendar){GRANULARITY_DAY, curve->type}, bound.value);
}

bool
preimage_is_cut_cleanly(Node *condition, const Expr *key, const Calendar *calendar)
{
	Calendar plain = {GRANULARITY_NONE, getBaseType(exprType((const Node *) key))};
	ExprState *test;
	Timestamp bound;
	Curve curve;
	int64 step;

	if (!begin_curve(&curve, key, calendar != NULL ? *calendar : plain))
		return false;
	bound = bound_of(&curve, condition);
	if (bound < MIN_TIMESTAMP + MAX_DISTANCE || bound > END_TIMESTAMP - MAX_DISTANCE)
		return false;
	test = prepare(condition);
	step = curve.type == DATEOID ? USECS_PER_DAY : 1;

	/* The condition changes its answer just before the bound, or just after it. */
	for (Timestamp point = bound; point <= bound + step; point += step)
	{
		Timestamp before = height_at(&curve, point - step);

		if (DatumGetBool(evaluate(&curve, test, point - step).value) !=
			DatumGetBool(evaluate(&curve, test, point).value))
			return height_at(&curve, point) >=
				   (calendar != NULL ? calendar_window(*calendar, before).end : before + 1);
	}
	return false;
}
