/*
 * generators.c
 *	  The filters that give an iterator, and read their input only as that is read.
 */
#include "postgres.h"

#include "template/builtins/builtins.h"
#include "template/iterator.h"
#include "template/sort.h"

/* Bits of the variant of select and its kin. */
#define REJECTS 0x01
#define BY_ATTRIBUTE 0x02

typedef struct StreamRows
{
	TemplateGenerator generator;
	TemplateValue *(*next)(struct StreamRows *stream);
	BuiltinCall call;
	TemplateCall written; /* for map and select: the arguments of "applied" */
	TemplateIterator source;

	/* Each filter uses what it needs. */
	const TemplateBuiltin *applied;
	List *path;
	TemplateValue *otherwise;
	TemplateValue *held; /* the keys seen, the next batch's first item, or all items */
	int64 count;
	int64 position;
} StreamRows;

static TemplateValue *
next_in_stream(TemplateGenerator *generator)
{
	StreamRows *stream = (StreamRows *) generator;

	template_check_memory(stream->written.evaluator);
	if (stream->source.source == NULL)
	{
		/* These filters take anything false for empty. */
		if (stream->call.builtin->required == ANY_ARGUMENTS && !template_is_true(stream->call.self))
			return NULL;
		template_iterate(&stream->source, stream->call.self);
	}
	return stream->next(stream);
}

static StreamRows *
make_stream(const BuiltinCall *call, TemplateValue *(*next)(StreamRows *stream))
{
	StreamRows *stream = palloc(sizeof(StreamRows));

	*stream = (StreamRows){
		.generator.next = next_in_stream, .next = next, .call = *call, .written = *call->written};
	stream->call.written = &stream->written;
	return stream;
}

static TemplateValue *
stream_value(StreamRows *stream)
{
	return template_opaque(TEMPLATE_ITERATOR, stream);
}

/* Takes the first of the remaining positional arguments. */
static TemplateValue *
shift_argument(StreamRows *stream, const char *missing)
{
	List *positional = stream->written.positional;

	if (positional == NIL)
		template_argument_error(&stream->call, psprintf("it needs the name of %s", missing),
								"Give that first, in quotes.");
	stream->written.positional = list_copy_tail(positional, 1);
	return linitial(positional);
}

static TemplateValue *
next_mapped(StreamRows *stream)
{
	TemplateValue *item = template_next(&stream->source);

	if (item == NULL)
		return NULL;
	if (stream->applied != NULL)
		return template_apply_builtin(stream->applied, &stream->written, item);
	return template_follow_path(stream->written.evaluator, item, stream->path, stream->otherwise);
}

static TemplateValue *
filter_map(const BuiltinCall *call)
{
	static const char *const keywords[] = {"attribute", "default", NULL};
	StreamRows *stream = make_stream(call, next_mapped);
	TemplateValue *arguments[2];

	if (call->written->positional != NIL)
		stream->applied =
			template_find_filter(template_value_text(shift_argument(stream, "a filter")));
	else
	{
		template_bind_arguments(call->written, keywords, 1, arguments);
		stream->path = template_key_path(arguments[0]);
		if (arguments[1] != NULL && arguments[1]->kind != TEMPLATE_NONE)
			stream->otherwise = arguments[1];
	}
	return stream_value(stream);
}

static TemplateValue *
next_selected(StreamRows *stream)
{
	TemplateValue *item;

	while ((item = template_next(&stream->source)) != NULL)
	{
		TemplateValue *verdict =
			template_follow_path(stream->written.evaluator, item, stream->path, NULL);

		if (stream->applied != NULL)
			verdict = template_apply_builtin(stream->applied, &stream->written, verdict);
		if (template_is_true(verdict) != ((stream->call.builtin->variant & REJECTS) != 0))
			break;
	}
	return item;
}

static TemplateValue *
filter_select(const BuiltinCall *call)
{
	StreamRows *stream = make_stream(call, next_selected);

	if ((call->builtin->variant & BY_ATTRIBUTE) != 0)
		stream->path = template_key_path(shift_argument(stream, "an attribute"));
	if (stream->written.positional != NIL)
		stream->applied = template_find_test(template_value_text(shift_argument(stream, "a test")));
	return stream_value(stream);
}

static TemplateValue *
next_unique(StreamRows *stream)
{
	TemplateValue *item;

	while ((item = template_next(&stream->source)) != NULL)
	{
		TemplateValue *key = template_comparison_key(stream->written.evaluator, item, stream->path,
													 template_flag_argument(&stream->call, 0));

		if (template_get(stream->held, key) == NULL)
		{
			template_set(stream->held, key, key);
			break;
		}
	}
	return item;
}

static TemplateValue *
filter_unique(const BuiltinCall *call)
{
	StreamRows *stream = make_stream(call, next_unique);

	stream->path = template_key_path(call->arguments[1]);
	stream->held = template_dict();
	return stream_value(stream);
}

/* For batch and slice. */
static TemplateValue *
make_groups(const BuiltinCall *call, TemplateValue *(*next)(StreamRows *stream))
{
	StreamRows *stream = make_stream(call, next);

	stream->count = template_integer_argument(call, 0, 0);
	stream->otherwise = template_has_argument(call, 1) ? call->arguments[1] : NULL;
	if (stream->count <= 0)
		template_unsupported(psprintf("filter \"%s\" with a count below one", call->builtin->name),
							 "Give it a positive number.");
	return stream_value(stream);
}

static TemplateValue *
next_batch(StreamRows *stream)
{
	List *batch = NIL;

	if (stream->position++ == 0)
		stream->held = template_next(&stream->source);
	while (stream->held != NULL && list_length(batch) < stream->count)
	{
		batch = template_append_item(batch, stream->held);
		stream->held = template_next(&stream->source);
	}
	if (batch == NIL)
		return NULL;

	while (stream->otherwise != NULL && list_length(batch) < stream->count)
		batch = template_append_item(batch, stream->otherwise);
	return template_list(batch);
}

static TemplateValue *
filter_batch(const BuiltinCall *call)
{
	return make_groups(call, next_batch);
}

/* The first slices are one longer, if the items do not divide evenly. */
static TemplateValue *
next_slice(StreamRows *stream)
{
	int64 number = stream->position++;
	int64 size;
	int64 longer;
	List *items = NIL;

	if (stream->held == NULL)
		stream->held = template_list(template_elements(stream->call.self));
	if (number >= stream->count)
		return NULL;

	size = list_length(stream->held->items) / stream->count;
	longer = list_length(stream->held->items) % stream->count;
	for (int64 i = 0; i < size + (number < longer); i++)
		items =
			lappend(items, list_nth(stream->held->items, number * size + Min(number, longer) + i));
	if (stream->otherwise != NULL && number >= longer)
		items = lappend(items, stream->otherwise);
	return template_list(items);
}

static TemplateValue *
filter_slice(const BuiltinCall *call)
{
	return make_groups(call, next_slice);
}

static TemplateValue *
next_reversed(StreamRows *stream)
{
	if (--stream->position < 0 || stream->position >= template_length(stream->call.self))
		return NULL;
	return template_item_at(stream->call.self, stream->position);
}

static TemplateValue *
filter_reverse(const BuiltinCall *call)
{
	StreamRows *stream;

	if (call->self->kind == TEMPLATE_STRING)
		return template_reverse(call->self);
	if (!template_has_length(call->self))
		return template_list(template_reversed(template_elements(call->self)));

	stream = make_stream(call, next_reversed);
	stream->position = template_length(call->self);
	template_iterate(&stream->source, call->self);
	return stream_value(stream);
}

static TemplateValue *
next_item(StreamRows *stream)
{
	return template_next(&stream->source);
}

static TemplateValue *
filter_items(const BuiltinCall *call)
{
	StreamRows *stream = make_stream(call, next_item);

	if (call->self->kind != TEMPLATE_DICT)
		template_type_error(call, call->self, "a dict");
	stream->call.self = template_view(call->self, VIEW_ITEMS);
	return stream_value(stream);
}

const TemplateBuiltin template_iterator_filters[] = {
	{"batch", filter_batch, 1, {"linecount", "fill_with"}},
	{"items", filter_items},
	{"map", filter_map, ANY_ARGUMENTS},
	{"reject", filter_select, ANY_ARGUMENTS, .variant = REJECTS},
	{"rejectattr", filter_select, ANY_ARGUMENTS, .variant = REJECTS | BY_ATTRIBUTE},
	{"reverse", filter_reverse},
	{"select", filter_select, ANY_ARGUMENTS},
	{"selectattr", filter_select, ANY_ARGUMENTS, .variant = BY_ATTRIBUTE},
	{"slice", filter_slice, 1, {"slices", "fill_with"}},
	{"unique", filter_unique, 0, {"case_sensitive", "attribute"}},
	{NULL},
};
