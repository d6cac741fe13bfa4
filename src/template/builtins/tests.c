/*
 * tests.c
 *	  What can follow "is".
 */
#include "postgres.h"

#include "template/builtins/builtins.h"
#include "template/iterator.h"
#include "template/letters.h"

#define KIND(kind) (1 << TEMPLATE_##kind)

/* The variant is a set of kinds. */
static TemplateValue *
test_kind(const BuiltinCall *call)
{
	return template_bool((call->builtin->variant & (1 << call->self->kind)) != 0);
}

static TemplateValue *
test_boolean(const BuiltinCall *call)
{
	return template_bool(call->self->kind == TEMPLATE_BOOL &&
						 call->self->boolean == call->builtin->variant);
}

static TemplateValue *
test_mapping(const BuiltinCall *call)
{
	return template_bool(
		call->self->kind == TEMPLATE_DICT ||
		(call->self->kind == TEMPLATE_OBJECT && template_object_details(call->self)->is_mapping));
}

static TemplateValue *
test_iterable(const BuiltinCall *call)
{
	return template_bool(template_is_iterable(call->self) || call->self->kind == TEMPLATE_LOOP);
}

static TemplateValue *
test_sequence(const BuiltinCall *call)
{
	return template_bool(template_has_length(call->self) && call->self->kind != TEMPLATE_VIEW);
}

static TemplateValue *
test_callable(const BuiltinCall *call)
{
	return template_bool(call->self->function != NULL || call->self->kind == TEMPLATE_LOOP);
}

/* The variant is the remainder. */
static TemplateValue *
test_remainder(const BuiltinCall *call)
{
	const TemplateValue *divisor =
		call->arguments[0] != NULL ? call->arguments[0] : template_int(2);

	return template_bool(template_equal(template_arithmetic(OPERATOR_MODULO, call->self, divisor),
										template_int(call->builtin->variant)));
}

static TemplateValue *
test_comparison(const BuiltinCall *call)
{
	return template_bool(template_compare(call->builtin->variant, call->self, call->arguments[0]));
}

static TemplateValue *
test_sameas(const BuiltinCall *call)
{
	const int shared_at_whim = KIND(INT) | KIND(FLOAT) | KIND(STRING) | KIND(TUPLE);
	const TemplateValue *other = call->arguments[0];

	if (call->self->kind == other->kind && (shared_at_whim & (1 << other->kind)) != 0 &&
		template_equal(call->self, other))
		template_unsupported(
			psprintf("\"sameas\" between equal values of type %s", template_kind_name(other)),
			"Compare them with \"==\".");
	return template_bool(call->self == other ||
						 (other->kind == TEMPLATE_OBJECT && template_equal(call->self, other)));
}

static TemplateValue *
test_case(const BuiltinCall *call)
{
	return template_bool(template_has_case(call->self->string, call->builtin->variant));
}

const TemplateBuiltin template_tests[] = {
	{"boolean", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(BOOL)},
	{"callable", test_callable},
	{"defined", test_kind, .flags = TAKES_UNDEFINED, .variant = ~KIND(UNDEFINED)},
	{"divisibleby", test_remainder, 1, {"num"}, .variant = 0},
	{"even", test_remainder, .variant = 0},
	{"false", test_boolean, .flags = TAKES_UNDEFINED, .variant = false},
	{"float", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(FLOAT)},
	{"in", test_comparison, 1, {"seq"}, TAKES_UNDEFINED, .variant = OPERATOR_IN},
	{"integer", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(INT)},
	{"iterable", test_iterable},
	{"lower", test_case, .flags = TAKES_TEXT, .variant = CASE_LOWER},
	{"mapping", test_mapping, .flags = TAKES_UNDEFINED},
	{"none", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(NONE)},
	{"number", test_kind, .flags = TAKES_UNDEFINED,
	 .variant = KIND(BOOL) | KIND(INT) | KIND(FLOAT)},
	{"odd", test_remainder, .variant = 1},
	{"sameas", test_sameas, 1, {"other"}, TAKES_UNDEFINED},
	{"sequence", test_sequence},
	{"string", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(STRING)},
	{"true", test_boolean, .flags = TAKES_UNDEFINED, .variant = true},
	{"undefined", test_kind, .flags = TAKES_UNDEFINED, .variant = KIND(UNDEFINED)},
	{"upper", test_case, .flags = TAKES_TEXT, .variant = CASE_UPPER},

	/* The symbols are for select() and its kin. */
	{"==", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_EQUAL},
	{"eq", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_EQUAL},
	{"equalto", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_EQUAL},
	{"!=", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_NOT_EQUAL},
	{"ne", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_NOT_EQUAL},
	{"<", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_LESS},
	{"lt", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_LESS},
	{"lessthan", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_LESS},
	{"<=", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_LESS_EQUAL},
	{"le", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_LESS_EQUAL},
	{">", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_GREATER},
	{"gt", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_GREATER},
	{"greaterthan", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_GREATER},
	{">=", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_GREATER_EQUAL},
	{"ge", test_comparison, 1, {"other"}, TAKES_UNDEFINED, .variant = OPERATOR_GREATER_EQUAL},
	{NULL},
};
