/*
 * patterns.c
 *	  Python's module re, on the server's engine.
 *
 * The spelling of a pattern is translated, but not its meaning: of two alternatives that both
 * match, the server takes the longer and Python the first.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "model/json.h"
#include "render/patterns.h"
#include "template/operators.h"

/* Python's values. */
#define IGNORECASE 2
#define MULTILINE 8
#define DOTALL 16
#define VERBOSE 64

static const struct
{
	const char *name;
	const char *initial;
	char letter;
	int value;
} flag_names[] = {{"IGNORECASE", "I", 'i', IGNORECASE},
				  {"MULTILINE", "M", 'm', MULTILINE},
				  {"DOTALL", "S", 's', DOTALL},
				  {"VERBOSE", "X", 'x', VERBOSE},
				  {"UNICODE", "U", 'u', 32}};

typedef struct Search
{
	text *pattern;
	int options;
	int group_count;
	TemplateValue *group_names; /* a dict of their numbers */
	pg_wchar *subject;
	int length;
	int next; /* where the next match may start */
	const TemplateEvaluator *evaluator;
} Search;

typedef struct Match
{
	const Search *search;
	regmatch_t groups[FLEXIBLE_ARRAY_MEMBER];
} Match;

/* Takes (?i) and the like off the start. */
static const char *
read_flags(const char *pattern, int64 *flags)
{
	size_t length = strncmp(pattern, "(?", 2) == 0 ? strspn(pattern + 2, "imsxu") : 0;

	if (length == 0 || pattern[length + 2] != ')')
		return pattern;
	for (size_t i = 0; i < lengthof(flag_names); i++)
		if (memchr(pattern + 2, flag_names[i].letter, length) != NULL)
			*flags |= flag_names[i].value;
	return pattern + length + 3;
}

/* Returns the last byte that it has used. */
static const char *
translate_brackets(StringInfo result, const char *at)
{
	const char *first = at + 1 + (at[1] == '^');

	appendBinaryStringInfo(result, at, (int) (first - at));
	for (at = first; *at != '\0' && (*at != ']' || at == first); at++)
	{
		if (*at == '[' || (*at == '\\' && at[1] != '\0'))
		{
			appendStringInfoChar(result, '\\');
			at += *at == '\\';
		}
		appendStringInfoChar(result, *at);
	}
	if (*at == '\0')
		return at - 1;
	appendStringInfoChar(result, ']');
	return at;
}

static const char *
translate_pattern(Search *search, const char *at, int64 flags)
{
	StringInfoData result;
	int groups = 0;

	initStringInfo(&result);
	for (; *at != '\0'; at++)
	{
		CHECK_FOR_INTERRUPTS();
		if (*at == '\\' && at[1] != '\0')
		{
			at++;
			appendStringInfo(&result, "\\%c", *at == 'b' ? 'y' : *at == 'B' ? 'Y' : *at);
		}
		else if (*at == '[')
			at = translate_brackets(&result, at);
		else if (strncmp(at, "(?P<", 4) == 0 && strchr(at, '>') != NULL)
		{
			dict_set(search->group_names, pnstrdup(at + 4, strchr(at, '>') - at - 4),
					 template_int(++groups));
			appendStringInfoChar(&result, '(');
			at = strchr(at, '>');
		}
		else if (*at == '.' && (flags & DOTALL) == 0)
			appendStringInfoString(&result, "[^\\n]");
		else if (*at == '$' && (flags & MULTILINE) == 0)
			appendStringInfoString(&result, "(?=\\n?\\Z)");
		else if (*at == '{' && at[1] == ',')
			appendStringInfoString(&result, "{0");
		else
		{
			groups += *at == '(' && at[1] != '?';
			appendStringInfoChar(&result, *at);
		}
	}
	if ((flags & VERBOSE) != 0)
		appendStringInfoChar(&result, '\n');
	return result.data;
}

/* The server keeps only a few, so this is asked again for each match. */
static regex_t *
compiled(const Search *search)
{
	return RE_compile_and_cache(search->pattern, search->options, DEFAULT_COLLATION_OID);
}

/* The first argument is the pattern, and "frame" has a place for it. */
static Search *
begin_search(const BoundCall *call, const char *frame, int subject_index, int flags_index)
{
	Search *search = palloc0(sizeof(Search));
	int64 flags = builtin_integer(call, flags_index);
	const char *pattern = read_flags(builtin_text(call, 0), &flags);
	const char *subject = builtin_text(call, subject_index);

	search->group_names = template_dict();
	search->pattern =
		cstring_to_text(builtin_expand(frame, TEXTS(translate_pattern(search, pattern, flags))));
	search->options = REG_ADVANCED | ((flags & IGNORECASE) != 0 ? REG_ICASE : 0) |
					  ((flags & MULTILINE) != 0 ? REG_NLANCH : 0) |
					  ((flags & VERBOSE) != 0 ? REG_EXPANDED : 0);
	search->group_count = (int) compiled(search)->re_nsub;
	search->subject = palloc((strlen(subject) + 1) * sizeof(pg_wchar));
	search->length = pg_mb2wchar(subject, search->subject);
	search->evaluator = call->written->evaluator;
	return search;
}

static Match *
next_match(Search *search)
{
	Match *match = palloc(offsetof(Match, groups) + (search->group_count + 1) * sizeof(regmatch_t));
	int status = search->next > search->length
					 ? REG_NOMATCH
					 : pg_regexec(compiled(search), search->subject, search->length, search->next,
								  NULL, search->group_count + 1, match->groups, 0);

	CHECK_FOR_INTERRUPTS();
	template_check_memory(search->evaluator);
	if (status == REG_NOMATCH)
		return NULL;
	if (status != REG_OKAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_REGULAR_EXPRESSION),
				errmsg("regular expression failed in template"), errhint("Simplify the pattern."));
	match->search = search;
	search->next =
		(int) match->groups[0].rm_eo + (match->groups[0].rm_eo == match->groups[0].rm_so);
	return match;
}

static TemplateValue *
part_of(const Search *search, regoff_t start, regoff_t end)
{
	char *part = palloc((end - start) * pg_database_encoding_max_length() + 1);

	template_check_memory(search->evaluator);
	(void) pg_wchar2mb_with_len(search->subject + start, part, (int) (end - start));
	return template_string(part);
}

static regmatch_t
find_group(const Match *match, const TemplateValue *group)
{
	const TemplateValue *number =
		group->kind == TEMPLATE_STRING ? template_get(match->search->group_names, group) : group;

	if (number == NULL || number->kind != TEMPLATE_INT || number->integer < 0 ||
		number->integer > match->search->group_count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the pattern has no group %s", template_value_text(group)),
				errhint("Groups are counted from 1, by their opening parentheses."));
	return match->groups[number->integer];
}

static TemplateValue *
group_text(const Match *match, const TemplateValue *group, TemplateValue *otherwise)
{
	regmatch_t span = find_group(match, group);

	return span.rm_so < 0 ? otherwise : part_of(match->search, span.rm_so, span.rm_eo);
}

static List *
group_texts(const Match *match, TemplateValue *otherwise)
{
	List *texts = NIL;

	for (int i = 1; i <= match->search->group_count; i++)
		texts = lappend(texts, group_text(match, template_int(i), otherwise));
	return texts;
}

static TemplateValue *
call_group(const BoundCall *call)
{
	return group_text(call->self, call->arguments[0], template_none());
}

static TemplateValue *
call_groups(const BoundCall *call)
{
	return template_tuple(group_texts(call->self, call->arguments[0]));
}

static TemplateValue *
call_groupdict(const BoundCall *call)
{
	TemplateValue *dict = template_dict();

	foreach_ptr(TemplateValue, name, ((const Match *) call->self)->search->group_names->keys)
		template_set(dict, name, group_text(call->self, name, call->arguments[0]));
	return dict;
}

static TemplateValue *
call_span(const BoundCall *call)
{
	regmatch_t span = find_group(call->self, call->arguments[0]);

	if (strcmp(call->name, "span") == 0)
		return template_tuple(list_make2(template_int(span.rm_so), template_int(span.rm_eo)));
	return template_int(strcmp(call->name, "start") == 0 ? span.rm_so : span.rm_eo);
}

static TemplateValue *
match_object(const Match *match)
{
	static const Builtin methods[] = {
		{"end", {"group=0"}, call_span},
		{"group", {"group=0"}, call_group},
		{"groupdict", {"default=none"}, call_groupdict},
		{"groups", {"default=none"}, call_groups},
		{"span", {"group=0"}, call_span},
		{"start", {"group=0"}, call_span},
		{NULL},
	};
	TemplateValue *object;

	if (match == NULL)
		return template_none();
	object = builtin_object("<re.Match>", methods, match);
	dict_update(object,
				call_groupdict(&(BoundCall){.self = match, .arguments = {template_none()}}));
	template_set_elements(object, lcons(group_text(match, template_int(0), NULL),
										group_texts(match, template_none())));
	return object;
}

static TemplateValue *
call_search(const BoundCall *call)
{
	const char *frame = strcmp(call->name, "search") == 0  ? "$1"
						: strcmp(call->name, "match") == 0 ? "\\A(?:$1)"
														   : "\\A(?:$1)\\Z";

	return match_object(next_match(begin_search(call, frame, 1, 2)));
}

static TemplateValue *
call_findall(const BoundCall *call)
{
	Search *search = begin_search(call, "$1", 1, 2);
	TemplateValue *empty = template_string("");
	List *found = NIL;

	for (const Match *match; (match = next_match(search)) != NULL;)
		found = template_append_item(
			found, strcmp(call->name, "finditer") == 0 ? match_object(match)
				   : search->group_count > 1
					   ? template_tuple(group_texts(match, empty))
					   : group_text(match, template_int(search->group_count), empty));
	return template_list(found);
}

static TemplateValue *
call_split(const BoundCall *call)
{
	Search *search = begin_search(call, "$1", 1, 3);
	int64 limit = builtin_integer(call, 2);
	regoff_t done = 0;
	List *parts = NIL;
	const Match *match;

	for (int64 count = 0; (limit == 0 || count < limit) && (match = next_match(search)) != NULL;
		 count++)
	{
		parts = template_append_item(parts, part_of(search, done, match->groups[0].rm_so));
		parts = list_concat(parts, group_texts(match, template_none()));
		done = match->groups[0].rm_eo;
	}
	return template_list(lappend(parts, part_of(search, done, search->length)));
}

static void
append_replacement(StringInfo result, const Match *match, const char *at)
{
	static const char escapes[] = "\\ntr";

	for (; *at != '\0'; at++)
	{
		const char *name = NULL;

		if (*at == '\\' && isdigit((unsigned char) at[1]))
		{
			name = pnstrdup(at + 1, isdigit((unsigned char) at[2]) ? 2 : 1);
			at += strlen(name);
		}
		else if (strncmp(at, "\\g<", 3) == 0 && strchr(at, '>') != NULL)
		{
			name = pnstrdup(at + 3, strchr(at, '>') - at - 3);
			at = strchr(at, '>');
		}
		else if (*at == '\\' && at[1] != '\0' && strchr(escapes, at[1]) != NULL)
			template_append_text(result, &"\\\n\t\r"[strchr(escapes, *++at) - escapes], 1);
		else
			template_append_text(result, at, 1);
		if (name != NULL)
			builtin_append(result, group_text(match,
											  isdigit((unsigned char) name[0])
												  ? template_int(strtol(name, NULL, 10))
												  : template_string(name),
											  template_string(""))
									   ->string);
	}
}

static TemplateValue *
call_sub(const BoundCall *call)
{
	Search *search = begin_search(call, "$1", 2, 4);
	int64 limit = builtin_integer(call, 3);
	int64 count = 0;
	regoff_t done = 0;
	StringInfoData result;
	const Match *match;

	initStringInfo(&result);
	for (; (limit == 0 || count < limit) && (match = next_match(search)) != NULL; count++)
	{
		builtin_append(&result, part_of(search, done, match->groups[0].rm_so)->string);
		if (call->arguments[1]->function != NULL)
			builtin_append(&result, template_value_text(
										template_call(call->written, call->arguments[1],
													  list_make1(match_object(match)), NIL, NIL)));
		else
			append_replacement(&result, match, builtin_text(call, 1));
		done = match->groups[0].rm_eo;
	}
	builtin_append(&result, part_of(search, done, search->length)->string);
	if (strcmp(call->name, "subn") == 0)
		return template_tuple(list_make2(template_finish_string(&result), template_int(count)));
	return template_finish_string(&result);
}

static TemplateValue *
call_escape(const BoundCall *call)
{
	StringInfoData result;

	initStringInfo(&result);
	for (const char *at = builtin_text(call, 0); *at != '\0'; at++)
	{
		if (strchr("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", *at) != NULL)
			appendStringInfoChar(&result, '\\');
		template_append_text(&result, at, 1);
	}
	return template_finish_string(&result);
}

static const Builtin searching_functions[] = {
	{"findall", {"pattern", "string", "flags=0"}, call_findall},
	{"finditer", {"pattern", "string", "flags=0"}, call_findall},
	{"fullmatch", {"pattern", "string", "flags=0"}, call_search},
	{"match", {"pattern", "string", "flags=0"}, call_search},
	{"search", {"pattern", "string", "flags=0"}, call_search},
	{"split", {"pattern", "string", "maxsplit=0", "flags=0"}, call_split},
	{"sub", {"pattern", "repl", "string", "count=0", "flags=0"}, call_sub},
	{"subn", {"pattern", "repl", "string", "count=0", "flags=0"}, call_sub},
	{NULL},
};

/* The receiver is a tuple of the module's function, the pattern and the flags. */
static TemplateValue *
call_with_pattern(const TemplateCall *call)
{
	const List *bound = call->receiver->items;

	return template_call(call, linitial(bound), lcons(lsecond(bound), list_copy(call->positional)),
						 lappend(list_copy(call->keyword_names), "flags"),
						 lappend(list_copy(call->keyword_values), lthird(bound)));
}

/* It prints as its pattern, so the module's functions take it too. */
static TemplateValue *
call_compile(const BoundCall *call)
{
	TemplateValue *object = template_object(builtin_text(call, 0));

	for (const Builtin *function = searching_functions; function->name != NULL; function++)
	{
		TemplateValue *method = template_function(function->name, call_with_pattern);

		method->receiver = template_tuple(
			list_make3(builtin_value(function, NULL), call->arguments[0], call->arguments[1]));
		dict_set(object, function->name, method);
	}
	dict_set(object, "pattern", call->arguments[0]);
	return object;
}

TemplateValue *
patterns_module(void)
{
	static const Builtin others[] = {{"compile", {"pattern", "flags=0"}, call_compile},
									 {"escape", {"pattern"}, call_escape},
									 {NULL}};
	TemplateValue *module = builtin_object("re", searching_functions, NULL);

	dict_update(module, builtin_object("re", others, NULL));
	for (size_t i = 0; i < lengthof(flag_names); i++)
	{
		dict_set(module, flag_names[i].name, template_int(flag_names[i].value));
		dict_set(module, flag_names[i].initial, template_int(flag_names[i].value));
	}
	return module;
}
