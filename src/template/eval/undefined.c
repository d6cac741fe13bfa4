/*
 * undefined.c
 *	  The value of a name, key or attribute that is not there.
 *
 * It can be tested, stored, passed to a macro and replaced by a default.  Any other use raises
 * the error that the lookup put off, at the place of the lookup.
 */
#include "postgres.h"

#include "template/eval/evaluator.h"
#include "template/iterator.h"

#define MAX_KEYS_IN_HINT 10

typedef struct Undefined
{
	TemplateEvaluator *evaluator;
	TemplatePosition origin;
	const TemplateValue *container; /* NULL for a name */
	const TemplateValue *key;
	const char *reason; /* instead of those two */
	bool is_blank;
	bool is_lenient;
} Undefined;

/* Global names of Jinja's that this language lacks. */
static const char *const jinja_globals[] = {"cycler", "joiner", "lipsum", "self"};

static TemplateValue *
make_undefined(TemplateEvaluator *evaluator, Undefined contents)
{
	Undefined *undefined = palloc(sizeof(Undefined));

	*undefined = contents;
	undefined->evaluator = evaluator;
	undefined->is_lenient = evaluator->host->is_lenient;
	undefined->is_blank |= undefined->is_lenient;
	undefined->origin = evaluator->position;
	return template_opaque(TEMPLATE_UNDEFINED, undefined);
}

TemplateValue *
template_undefined(TemplateEvaluator *evaluator, const TemplateValue *container,
				   const TemplateValue *key)
{
	return make_undefined(evaluator, (Undefined){.container = container, .key = key});
}

TemplateValue *
template_undefined_because(TemplateEvaluator *evaluator, const char *reason)
{
	return make_undefined(evaluator, (Undefined){.reason = reason});
}

/*
 * What an inline "if" without "else" gives.  It may be printed, as nothing; so may any other for a
 * lenient host.
 */
TemplateValue *
template_blank(TemplateEvaluator *evaluator)
{
	return make_undefined(
		evaluator,
		(Undefined){.reason = "inline \"if\" is false and has no \"else\"", .is_blank = true});
}

bool
template_is_blank(const TemplateValue *value)
{
	return value->kind == TEMPLATE_UNDEFINED && ((Undefined *) value->details)->is_blank;
}

/* Such a value is also empty, and equal only to its like. */
bool
template_is_lenient(const TemplateValue *value)
{
	return value->kind == TEMPLATE_UNDEFINED && ((Undefined *) value->details)->is_lenient;
}

static char *
describe_key(const TemplateValue *key)
{
	return template_quotable(template_value_text(key));
}

/* An ereport() clause that lists what the container does have. */
static int
errhint_keys(const TemplateValue *container)
{
	StringInfoData buffer;

	if (container->keys == NIL)
		return container->kind == TEMPLATE_DICT ? errhint("It is empty.")
												: errhint("Check its spelling.");

	initStringInfo(&buffer);
	for (int i = 0; i < Min(list_length(container->keys), MAX_KEYS_IN_HINT); i++)
		appendStringInfo(&buffer, "%s\"%s\"", i > 0 ? ", " : "",
						 describe_key(list_nth(container->keys, i)));
	if (list_length(container->keys) > MAX_KEYS_IN_HINT)
		appendStringInfoString(&buffer, " and more");
	return errhint("It has %s.", buffer.data);
}

pg_noreturn static void
name_error(const char *name)
{
	for (int i = 0; i < lengthof(jinja_globals); i++)
	{
		if (strcmp(name, jinja_globals[i]) == 0)
			template_unsupported(psprintf("built-in \"%s\"", name),
								 "Write out its result, or compute it in SQL.");
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("name \"%s\" is not defined in template", template_quotable(name)),
			errhint("Check its spelling, or put it in quotes if it is meant as a string."));
}

pg_noreturn static void
key_error(const TemplateValue *container, const TemplateValue *key)
{
	const char *kind = template_kind_name(container);
	const char *missing = describe_key(key);

	if (container->kind == TEMPLATE_DICT)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("dict has no key \"%s\"", missing),
				errhint_keys(container));
	if (container->kind == TEMPLATE_OBJECT && container->keys == NIL &&
		key->kind == TEMPLATE_STRING && container->string[0] != '\0')
		kind = psprintf("\"%s\"", template_quotable(container->string));
	if (key->kind == TEMPLATE_STRING)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("%s has no attribute \"%s\"", kind, missing), errhint_keys(container));
	if (template_is_integer(key) && template_has_length(container) &&
		container->kind != TEMPLATE_VIEW)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("index %s is out of range for a %s of length %d", missing, kind,
					   template_length(container)),
				errhint("The first index is 0, and the last is -1."));
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot subscript %s with %s", kind, template_kind_name(key)),
			errhint("A list, tuple or string takes an integer, and a dict takes a key."));
}

void
template_undefined_error(const TemplateValue *value)
{
	const Undefined *undefined = value->details;

	undefined->evaluator->position = undefined->origin;
	if (undefined->reason != NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("%s", undefined->reason),
				errhint("Test the value with \"is defined\", or apply the filter \"default\"."));
	if (undefined->container == NULL)
		name_error(undefined->key->string);
	key_error(undefined->container, undefined->key);
}
