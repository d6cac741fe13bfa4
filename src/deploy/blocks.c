/*
 * blocks.c
 *	  The named blocks of a project's files: macros, generic tests, snapshots and docs.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "base/list.h"
#include "catalog/deployments.h"
#include "deploy/blocks.h"
#include "deploy/findings.h"
#include "model/json.h"
#include "render/library.h"

#define SPACE " \t\r\n"

static const char *const block_tags[] = {"data_test",		"docs",		"macro",
										 "materialization", "snapshot", "test"};

typedef struct Tag
{
	const char *start;
	const char *word;
	const char *rest; /* after the word */
	const char *end;
} Tag;

static const char *
after(const char *text, const char *closer)
{
	const char *found = strstr(text, closer);

	return found != NULL ? found + strlen(closer) : text + strlen(text);
}

/* A string may have the closer in it. */
static const char *
end_of_code(const char *at, const char *closer)
{
	char quote = '\0';

	for (; *at != '\0'; at++)
		if (quote != '\0' && *at == '\\' && at[1] != '\0')
			at++;
		else if (quote != '\0' ? *at == quote : *at == '\'' || *at == '"')
			quote = (char) (quote != '\0' ? '\0' : *at);
		else if (quote == '\0' && strncmp(at, closer, 2) == 0)
			return at + 2;
	return at;
}

/*
 * The next that is outside comments and expressions, or with "is_raw", anywhere.  Its start is NULL
 * if there is none.
 */
static Tag
next_tag(const char *at, bool is_raw)
{
	while ((at = strchr(at, '{')) != NULL && at[1] != '%')
		at = is_raw			? at + 1
			 : at[1] == '#' ? after(at, "#}")
			 : at[1] == '{' ? end_of_code(at, "}}")
							: at + 1;
	if (at != NULL)
	{
		const char *word = at + 2 + strspn(at + 2, "-+" SPACE);
		size_t length = strspn(word, NAME_LETTERS);

		return (Tag){at, pnstrdup(word, length), word + length,
					 is_raw ? after(word, "%}") : end_of_code(word, "%}")};
	}
	return (Tag){NULL};
}

static bool
opens_block(const char *word)
{
	for (size_t i = 0; i < lengthof(block_tags); i++)
		if (strcmp(word, block_tags[i]) == 0)
			return true;
	return false;
}

static Tag
find_closing(Tag opening)
{
	const char *wanted = psprintf("end%s", opening.word);
	bool is_raw = strcmp(opening.word, "raw") == 0;
	Tag tag = opening;

	for (int depth = 1; depth > 0 && (tag = next_tag(tag.end, is_raw)).start != NULL;)
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_raw && strcmp(tag.word, "raw") == 0 && (tag = find_closing(tag)).start == NULL)
			break;
		depth += (!is_raw && strcmp(tag.word, opening.word) == 0) - (strcmp(tag.word, wanted) == 0);
	}
	return tag;
}

List *
blocks_of(Deploy *deploy, const ProjectFile *file)
{
	const char *counted = file->content->string;
	Place place = {file->path, 1};
	List *blocks = NIL;

	for (Tag tag = next_tag(counted, false); tag.start != NULL; tag = next_tag(tag.end, false))
	{
		Tag opening = tag;
		const char *name = tag.rest + strspn(tag.rest, SPACE);
		const char *header = name + strspn(name, NAME_LETTERS);
		FileBlock *block;

		if (!opens_block(tag.word) && strcmp(tag.word, "raw") != 0)
			continue;
		for (; counted < tag.start; counted++)
			place.line += *counted == '\n';
		tag = find_closing(opening);
		if (tag.start == NULL)
		{
			findings_add(deploy, place, NULL, SEVERITY_ERROR,
						 psprintf("block \"%s\" is never closed. End it with {%% end%s %%}.",
								  opening.word, opening.word));
			break;
		}
		block = palloc(sizeof(FileBlock));
		*block = (FileBlock){opening.word,
							 pnstrdup(name, header - name),
							 pnstrdup(header, opening.end - header),
							 pnstrdup(opening.end, tag.start - opening.end),
							 tag.start[2] == '-' ? "{%-" : "{%",
							 place};
		if (opens_block(opening.word))
			blocks = lappend(blocks, block);
	}
	return blocks;
}

static void
parse(void *source)
{
	(void) template_parse(source);
}

ErrorData *
blocks_try_parsing(const char *source)
{
	return attempt_to_learn(parse, pstrdup(source));
}

/* A macro that cannot run here matters only to a model that calls it. */
static Deployed *
macro_of(Deploy *deploy, const ProjectFile *file, const FileBlock *block)
{
	Deployed *macro = palloc(sizeof(Deployed));
	const char *name =
		strcmp(block->tag, "macro") == 0 ? block->name : psprintf("test_%s", block->name);
	char *source = psprintf("{%% macro %s%s%s%s endmacro %%}", name, block->header, block->body,
							block->closing);
	ErrorData *error = blocks_try_parsing(source);

	if (error != NULL)
		findings_add_error(deploy, block->place, name,
						   error->sqlerrcode == ERRCODE_SYNTAX_ERROR &&
								   file->package == linitial(deploy->packages)
							   ? SEVERITY_ERROR
							   : SEVERITY_WARNING,
						   error);
	if (strcmp(name, "ref") == 0 || strcmp(name, "source") == 0)
	{
		dict_set(deploy->project, "overrides", dict_part(deploy->project, "overrides"));
		dict_set(dict_get(deploy->project, "overrides"), name, template_bool(true));
	}
	else if (library_is_reserved(name) && file->package == linitial(deploy->packages))
		findings_add(
			deploy, block->place, name, SEVERITY_WARNING,
			psprintf(
				"macro \"%s\" cannot take the place of the built-in one, which the models get.",
				name));
	*macro = (Deployed){file->package->name, name, source};
	return macro;
}

static bool
is_macro(const FileBlock *block)
{
	return strcmp(block->tag, "macro") == 0 || strcmp(block->tag, "test") == 0 ||
		   strcmp(block->tag, "data_test") == 0;
}

static char *
digest_of(const List *macros)
{
	uint64 digest = 0;

	foreach_ptr(const Deployed, macro, macros)
		foreach_ptr(const char, text, list_make2(pstrdup(macro->package), pstrdup(macro->body)))
			digest = hash_bytes_extended((const unsigned char *) text, (int) strlen(text), digest);
	return psprintf(UINT64_FORMAT, digest);
}

void
blocks_store(Deploy *deploy)
{
	TemplateValue *seen = template_dict();
	List *macros = NIL;

	foreach_ptr(const ProjectFile, file, deploy->files)
	{
		bool has_docs = strcmp(file->extension, ".md") == 0;

		if (!has_docs && (file->role != ROLE_MACRO || file->content->kind != TEMPLATE_STRING))
			continue;
		foreach_ptr(const FileBlock, block, blocks_of(deploy, file))
		{
			const char *key = psprintf("%s %s %s", file->package->name, block->tag, block->name);

			if (has_docs && strcmp(block->tag, "docs") == 0)
			{
				dict_set(deploy->docs, psprintf("%s.%s", file->package->name, block->name),
						 template_string(block->body));
				if (dict_get(deploy->docs, block->name) == NULL ||
					file->package == linitial(deploy->packages))
					dict_set(deploy->docs, block->name, template_string(block->body));
			}
			else if (has_docs || !is_macro(block))
				findings_add(
					deploy, block->place, block->name, SEVERITY_NOTICE,
					psprintf("passed over: %s \"%s\" is not run.", block->tag, block->name));
			else if (dict_get(seen, key) != NULL)
				findings_add(deploy, block->place, block->name, SEVERITY_ERROR,
							 psprintf("%s \"%s\" is also defined in %s. Remove one of them.",
									  block->tag, block->name, dict_text(seen, key)));
			else
				macros = lappend(macros, macro_of(deploy, file, block));
			dict_set(seen, key, template_string(file->path));
		}
	}
	catalog_store_deployed(deploy->request->schema, DEPLOYED_MACRO, macros);
	dict_set(deploy->project, "macros", template_string(digest_of(macros)));
}
