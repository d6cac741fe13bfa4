/*
 * functions.c
 *	  The global functions that need no host: range, dict, namespace and zip.
 */
#include "postgres.h"

#include "template/bounds.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"
#include "template/iterator.h"

typedef struct Zip
{
	TemplateGenerator generator;
	TemplateEvaluator *evaluator;
	int count;
	TemplateIterator sources[FLEXIBLE_ARRAY_MEMBER];
} Zip;

static TemplateValue *
call_range(const BuiltinCall *call)
{
	TemplateRange *range = palloc0(sizeof(TemplateRange));
	bool has_start = call->arguments[1] != NULL;
	uint64 distance;
	uint64 stride;

	range->start = has_start ? template_integer_argument(call, 0, 0) : 0;
	range->stop = template_integer_argument(call, has_start ? 1 : 0, 0);
	range->step = template_integer_argument(call, 2, 1);
	if (range->step == 0)
		template_argument_error(call, "the step is zero", "Leave it out to count by one.");
	if (range->step > 0 ? range->start >= range->stop : range->start <= range->stop)
		return template_opaque(TEMPLATE_RANGE, range);

	distance = (uint64) Max(range->start, range->stop) - (uint64) Min(range->start, range->stop);
	stride = range->step > 0 ? (uint64) range->step : -(uint64) range->step;
	if ((distance - 1) / stride >= TEMPLATE_MAX_LOOP_STEPS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("range() is longer than the limit of %d loop steps", TEMPLATE_MAX_LOOP_STEPS),
			errhint("Generate the rows in SQL, as with generate_series()."));
	range->length = (distance - 1) / stride + 1;
	return template_opaque(TEMPLATE_RANGE, range);
}

static TemplateValue *
call_dict(const BuiltinCall *call)
{
	TemplateValue *dict = template_dict();

	template_update(call, dict);
	dict->kind = call->builtin->variant;
	return dict;
}

static TemplateValue *
next_zipped(TemplateGenerator *generator)
{
	Zip *zip = (Zip *) generator;
	List *items = NIL;

	template_check_memory(zip->evaluator);
	for (int i = 0; i < zip->count; i++)
	{
		TemplateValue *item = template_next(&zip->sources[i]);

		if (item == NULL)
			return NULL;
		items = lappend(items, item);
	}
	return items != NIL ? template_tuple(items) : NULL;
}

/* dbt's: it gives "default" if it cannot loop over an argument. */
static TemplateValue *
call_zip(const BuiltinCall *call)
{
	static const char *const keywords[] = {"default", NULL};
	const List *sources = call->written->positional;
	Zip *zip = palloc0(offsetof(Zip, sources) + list_length(sources) * sizeof(TemplateIterator));
	TemplateCall named = *call->written;
	TemplateValue *otherwise;

	named.positional = NIL;
	template_bind_arguments(&named, keywords, 0, &otherwise);

	zip->generator.next = next_zipped;
	zip->evaluator = call->written->evaluator;
	zip->count = list_length(sources);
	for (int i = 0; i < zip->count; i++)
	{
		if (!template_is_iterable(list_nth(sources, i)))
			return otherwise != NULL ? otherwise : template_none();
		template_iterate(&zip->sources[i], list_nth(sources, i));
	}
	return template_opaque(TEMPLATE_ITERATOR, zip);
}

const TemplateBuiltin template_functions[] = {
	{"dict", call_dict, ANY_ARGUMENTS, .variant = TEMPLATE_DICT},
	{"namespace", call_dict, ANY_ARGUMENTS, .variant = TEMPLATE_NAMESPACE},
	{"range", call_range, 1, {"start", "stop", "step"}},
	{"zip", call_zip, ANY_ARGUMENTS},
	{NULL},
};
