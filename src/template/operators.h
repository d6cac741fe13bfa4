/*
 * operators.h
 *	  What the evaluator does with values.  Each operation gives Python's result, or raises.
 */
#ifndef INCMODEL_TEMPLATE_OPERATORS_H
#define INCMODEL_TEMPLATE_OPERATORS_H

#include "lib/stringinfo.h"

#include "template/error.h"
#include "template/value.h"

/* The parser relies on operators of one precedence being adjacent. */
typedef enum TemplateOperator
{
	OPERATOR_OR,
	OPERATOR_AND,
	OPERATOR_NOT,
	OPERATOR_EQUAL,
	OPERATOR_NOT_EQUAL,
	OPERATOR_LESS,
	OPERATOR_LESS_EQUAL,
	OPERATOR_GREATER,
	OPERATOR_GREATER_EQUAL,
	OPERATOR_IN,
	OPERATOR_NOT_IN,
	OPERATOR_PLUS,
	OPERATOR_MINUS,
	OPERATOR_CONCATENATE,
	OPERATOR_MULTIPLY,
	OPERATOR_DIVIDE,
	OPERATOR_FLOOR_DIVIDE,
	OPERATOR_MODULO,
	OPERATOR_POWER,
	OPERATOR_ATTRIBUTE,
	OPERATOR_SUBSCRIPT,
	OPERATOR_CALL,
	OPERATOR_SLICE,
	OPERATOR_FILTER,
	OPERATOR_TEST
} TemplateOperator;

/* A boolean is an integer wherever one is expected. */
static inline bool
template_is_integer(const TemplateValue *value)
{
	return value->kind == TEMPLATE_INT || value->kind == TEMPLATE_BOOL;
}

static inline int64
template_as_integer(const TemplateValue *value)
{
	return value->kind == TEMPLATE_BOOL ? value->boolean : value->integer;
}

static inline bool
template_is_number(const TemplateValue *value)
{
	return template_is_integer(value) || value->kind == TEMPLATE_FLOAT;
}

static inline double
template_as_float(const TemplateValue *value)
{
	return value->kind == TEMPLATE_FLOAT ? value->real : (double) template_as_integer(value);
}

static inline bool
template_is_sequence(const TemplateValue *value)
{
	return value->kind == TEMPLATE_STRING || template_has_items(value);
}

/*
 * What an object makes of an operator that has it on either side, or NULL if nothing.  It is asked
 * for arithmetic, for OPERATOR_EQUAL, OPERATOR_LESS and OPERATOR_IN.  A sign has no "left".
 */
typedef TemplateValue *(*TemplateOperation)(TemplateOperator op, const TemplateValue *left,
											const TemplateValue *right);

/* The "details" of an object, if it has any. */
typedef struct TemplateObjectDetails
{
	bool has_elements;
	List *elements;
	TemplateResolver resolver;
	TemplateOperation operation;
	bool is_mapping;
} TemplateObjectDetails;

static inline bool
template_has_elements(const TemplateValue *value)
{
	return value->kind == TEMPLATE_OBJECT && value->details != NULL &&
		   ((TemplateObjectDetails *) value->details)->has_elements;
}

/* value.c */
extern TemplateObjectDetails *template_object_details(TemplateValue *object);
extern bool template_object_has(const TemplateValue *value, TemplateResolver resolver);
extern TemplateValue *template_operate(TemplateOperator op, const TemplateValue *left,
									   const TemplateValue *right);
extern TemplateValue *template_opaque(TemplateValueKind kind, void *details);
extern TemplateValue *template_finish_string(StringInfo buffer);
extern TemplateValue *template_substring(const char *start, const char *end);
extern List *template_append_item(List *items, const TemplateValue *item);
extern Size template_value_size(const TemplateValue *value);
extern void template_check_size(double size);
extern void template_check_storable(const TemplateValue *container, const TemplateValue *item);
extern TemplateValue *template_for_host(TemplateValue *value);

/* access.c: what is not there is an undefined value */
extern TemplateValue *template_attribute(TemplateEvaluator *evaluator, const TemplateValue *value,
										 const TemplateValue *name);
extern TemplateValue *template_subscript(TemplateEvaluator *evaluator, const TemplateValue *value,
										 const TemplateValue *key);
extern TemplateValue *template_own_attribute(TemplateEvaluator *evaluator,
											 const TemplateValue *value, const TemplateValue *name);
extern TemplateValue *template_slice(const TemplateValue *value, const List *parts);
extern TemplateValue *template_reverse(const TemplateValue *sequence);

/* convert.c */
extern int64 template_truncate(const TemplateValue *number);

/* evaluator.c */
extern void template_check_memory(const TemplateEvaluator *evaluator);

/* markup.c */
extern TemplateValue *template_markup(const char *text);
extern TemplateValue *template_inherit_markup(const TemplateValue *from, TemplateValue *result);
extern void template_check_unescaped(const TemplateValue *markup, const TemplateValue *addition);
pg_noreturn extern void template_markup_error(void);

/* undefined.c */
extern TemplateValue *template_undefined(TemplateEvaluator *evaluator,
										 const TemplateValue *container, const TemplateValue *key);
extern TemplateValue *template_undefined_because(TemplateEvaluator *evaluator, const char *reason);
extern TemplateValue *template_blank(TemplateEvaluator *evaluator);
extern bool template_is_blank(const TemplateValue *value);
extern bool template_is_lenient(const TemplateValue *value);
pg_noreturn extern void template_undefined_error(const TemplateValue *value);

static inline void
template_check_defined(const TemplateValue *value)
{
	if (value->kind == TEMPLATE_UNDEFINED)
		template_undefined_error(value);
}

/* For the uses that Jinja allows of an undefined value. */
static inline void
template_check_usable(const TemplateValue *value)
{
	if (!template_is_lenient(value))
		template_check_defined(value);
}

/* arithmetic.c */
extern TemplateValue *template_unary(TemplateOperator op, const TemplateValue *operand);
extern TemplateValue *template_arithmetic(TemplateOperator op, const TemplateValue *left,
										  const TemplateValue *right);

/* compare.c */
extern bool template_equal(const TemplateValue *left, const TemplateValue *right);
extern bool template_compare(TemplateOperator op, const TemplateValue *left,
							 const TemplateValue *right);

/* operators.c */
extern const char *template_operator_name(TemplateOperator op);
pg_noreturn extern void template_operand_error(TemplateOperator op, const TemplateValue *left,
											   const TemplateValue *right);
pg_noreturn extern void template_integer_range_error(void);

/* percent.c: format % values */
extern TemplateValue *template_percent_format(const TemplateValue *format,
											  const TemplateValue *values);

/* print.c */
extern void template_append_text(StringInfo buffer, const char *text, size_t length);
extern void template_append_repeated(StringInfo buffer, const char *text, int64 count);
extern void template_append_value(StringInfo buffer, const TemplateValue *value);

extern void template_append_repr(StringInfo buffer, const TemplateValue *value);

#endif
