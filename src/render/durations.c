/*
 * durations.c
 *	  Python's timedelta.
 */
#include "postgres.h"

#include <math.h>

#include "render/durations.h"
#include "template/operators.h"

/* Far beyond the years that a date can have, and yet the sum of two cannot overflow. */
#define MAX_DAYS 40000000

static int64
floor_divide(int64 dividend, int64 divisor)
{
	return template_arithmetic(OPERATOR_FLOOR_DIVIDE, template_int(dividend), template_int(divisor))
		->integer;
}

static TemplateValue *
call_total_seconds(const BoundCall *call)
{
	return template_float((double) ((const TemplateValue *) call->self)->integer / USECS_PER_SEC);
}

static TemplateValue *
resolve_attribute(const TemplateValue *object, const char *name, void *unused)
{
	static const Builtin total_seconds = {"total_seconds", {NULL}, call_total_seconds};
	int64 days = floor_divide(object->receiver->integer, USECS_PER_DAY);
	int64 rest = object->receiver->integer - days * USECS_PER_DAY;

	if (strcmp(name, "days") == 0)
		return template_int(days);
	if (strcmp(name, "seconds") == 0)
		return template_int(rest / USECS_PER_SEC);
	if (strcmp(name, "microseconds") == 0)
		return template_int(rest % USECS_PER_SEC);
	return strcmp(name, total_seconds.name) == 0 ? builtin_value(&total_seconds, object->receiver)
												 : NULL;
}

bool
durations_read(const TemplateValue *value, int64 *microseconds)
{
	if (!template_object_has(value, resolve_attribute))
		return false;
	*microseconds = value->receiver->integer;
	return true;
}

static TemplateValue *
duration_of_number(const TemplateValue *number)
{
	if (!(fabs(template_as_float(number)) < (double) MAX_DAYS * USECS_PER_DAY))
		ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
				errmsg("timedelta out of range in template"),
				errhint("Stay below %d days.", MAX_DAYS));
	return durations_object(number->kind == TEMPLATE_FLOAT ? (int64) rint(number->real)
														   : template_as_integer(number));
}

static TemplateValue *
operate(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	int64 unused;
	bool is_left = durations_read(left, &unused);
	bool is_right = durations_read(right, &unused);
	bool divides = op == OPERATOR_DIVIDE || op == OPERATOR_FLOOR_DIVIDE;

	if (left == NULL)
		return duration_of_number(template_unary(op, right->receiver));
	if (is_left && is_right && (op == OPERATOR_EQUAL || op == OPERATOR_LESS))
		return template_bool(template_compare(op, left->receiver, right->receiver));
	if (is_left && is_right && divides)
		return template_arithmetic(op, left->receiver, right->receiver);
	if (is_left && is_right &&
		(op == OPERATOR_PLUS || op == OPERATOR_MINUS || op == OPERATOR_MODULO))
		return duration_of_number(template_arithmetic(op, left->receiver, right->receiver));
	if (template_is_number(right) && (op == OPERATOR_MULTIPLY || divides))
		return duration_of_number(template_arithmetic(op, left->receiver, right));
	if (template_is_number(left) && op == OPERATOR_MULTIPLY)
		return duration_of_number(template_arithmetic(op, left, right->receiver));
	return NULL;
}

TemplateValue *
durations_object(int64 microseconds)
{
	int days = (int) floor_divide(microseconds, USECS_PER_DAY);
	int64 rest = microseconds - days * USECS_PER_DAY;
	TemplateValue *object = template_object(
		psprintf("%s%d:%02d:%02d%s",
				 days == 0 ? "" : psprintf("%d day%s, ", days, abs(days) == 1 ? "" : "s"),
				 (int) (rest / USECS_PER_HOUR), (int) (rest / USECS_PER_MINUTE % MINS_PER_HOUR),
				 (int) (rest / USECS_PER_SEC % SECS_PER_MINUTE),
				 rest % USECS_PER_SEC == 0 ? "" : psprintf(".%06d", (int) (rest % USECS_PER_SEC))));

	object->receiver = template_int(microseconds);
	template_set_resolver(object, resolve_attribute);
	template_object_details(object)->operation = operate;

	/* That is how an object is made false. */
	if (microseconds == 0)
		template_set_elements(object, NIL);
	return object;
}

static TemplateValue *
call_timedelta(const BoundCall *call)
{
	static const int64 units[] = {USECS_PER_DAY,  USECS_PER_SEC,	1, 1000, USECS_PER_MINUTE,
								  USECS_PER_HOUR, 7 * USECS_PER_DAY};
	TemplateValue *sum = template_int(0);

	for (int i = 0; i < (int) lengthof(units); i++)
	{
		if (!template_is_number(call->arguments[i]))
			(void) builtin_integer(call, i);
		sum = template_arithmetic(
			OPERATOR_PLUS, sum,
			template_arithmetic(OPERATOR_MULTIPLY, call->arguments[i], template_int(units[i])));
	}
	return duration_of_number(sum);
}

const Builtin durations_constructor = {
	"timedelta",
	{"days=0", "seconds=0", "microseconds=0", "milliseconds=0", "minutes=0", "hours=0", "weeks=0"},
	call_timedelta};
