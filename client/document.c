/*
 * document.c
 *	  Reading a YAML document, and writing it as JSON.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "bounds.h"
#include "document.h"
#include "scalar.h"

/* Each node counts for this much beside its text, which bounds their number too. */
#define NODE_SIZE 16

#define STANDARD_TAG(name) "tag:yaml.org,2002:" name

typedef struct Anchor
{
	char *name;
	Node *node;
} Anchor;

typedef struct Reader
{
	const char *text;
	yaml_parser_t parser;
	yaml_event_t event;
	Document *document;
	void *anchors; /* a tree for tsearch() */
	size_t size;   /* of all that was read so far, once expanded */
} Reader;

static Node *read_node(Reader *reader, int depth);

/* Takes the message over. The result is always NULL, for the caller to return. */
static Node *
fail(Reader *reader, size_t line, char *message)
{
	reader->document->error = message;
	reader->document->error_line = line;
	return NULL;
}

static size_t
current_line(const Reader *reader)
{
	return reader->event.start_mark.line + 1;
}

/* Whether that line of the text, or the one before it, has these bytes. */
static bool
is_near(const char *text, size_t line, const char *bytes)
{
	size_t at = 1;

	for (; *text != '\0' && at <= line; at += *text++ == '\n')
		if (at + 1 >= line && strncmp(text, bytes, strlen(bytes)) == 0)
			return true;
	return false;
}

static bool
advance(Reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	Buffer message = {0};
	size_t line = 1;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return true;

	/* For a forbidden character, libyaml has only an offset. */
	if (parser->error == YAML_READER_ERROR)
	{
		for (size_t i = 0; i < parser->problem_offset && reader->text[i] != '\0'; i++)
			line += reader->text[i] == '\n';
	}
	else
		line += parser->problem_mark.line;
	buffer_printf(&message, "invalid YAML: %s",
				  parser->problem != NULL ? parser->problem : "out of memory");
	if (parser->context != NULL)
		buffer_printf(&message, " (%s at line %zu)", parser->context,
					  parser->context_mark.line + 1);
	/* Both look like spaces in an editor, and libyaml does not name them. */
	if (is_near(reader->text, line, "\t"))
		buffer_printf(&message, ". There is a tab here, but YAML is indented with spaces");
	if (is_near(reader->text, line, "\xC2\xA0"))
		buffer_printf(&message, ". There is a no-break space (U+00A0) here: make it a plain space");
	fail(reader, line, message.data);
	return false;
}

static int
compare_anchors(const void *a, const void *b)
{
	return strcmp(((const Anchor *) a)->name, ((const Anchor *) b)->name);
}

static Anchor *
find_anchor(Reader *reader, const yaml_char_t *name)
{
	Anchor wanted = {.name = (char *) name};
	Anchor **found = tfind(&wanted, &reader->anchors, compare_anchors);

	return found != NULL ? *found : NULL;
}

static void
set_anchor(Reader *reader, const yaml_char_t *name, Node *node)
{
	Anchor *anchor = find_anchor(reader, name);

	if (anchor == NULL)
	{
		anchor = allocate(sizeof(Anchor));
		anchor->name = text_format("%s", (const char *) name);
		tsearch(anchor, &reader->anchors, compare_anchors);
	}
	anchor->node = node;
}

static void
free_anchors(Reader *reader)
{
	while (reader->anchors != NULL)
	{
		Anchor *anchor = *(Anchor **) reader->anchors;

		tdelete(anchor, &reader->anchors, compare_anchors);
		free(anchor->name);
		free(anchor);
	}
}

static Node *
new_node(Reader *reader, NodeKind kind, const yaml_char_t *anchor)
{
	Node *node = allocate(sizeof(Node));

	*node = (Node){.kind = kind, .line = current_line(reader), .next = reader->document->nodes};
	reader->document->nodes = node;
	if (anchor != NULL)
		set_anchor(reader, anchor, node);
	return node;
}

/* Checks the limits before something of this size and depth is added to the document. */
static bool
make_room(Reader *reader, size_t size, int depth)
{
	reader->size += size;
	if (depth > MAX_YAML_DEPTH)
		fail(reader, current_line(reader),
			 text_format("YAML is nested deeper than the limit of %d levels", MAX_YAML_DEPTH));
	else if (reader->size > MAX_YAML_MB * MEGABYTE)
		fail(reader, current_line(reader),
			 text_format("YAML expands to more than the limit of %d MB", MAX_YAML_MB));
	return reader->document->error == NULL;
}

static Node *
read_alias(Reader *reader, int depth)
{
	const yaml_char_t *name = reader->event.data.alias.anchor;
	const Anchor *anchor = find_anchor(reader, name);

	if (anchor == NULL || !anchor->node->is_complete)
		return fail(
			reader, current_line(reader),
			text_format("invalid YAML: alias \"%s\" %s", (const char *) name,
						anchor == NULL ? "has no anchor before it" : "is inside its own anchor"));
	return make_room(reader, anchor->node->size, depth + anchor->node->height) ? anchor->node
																			   : NULL;
}

/* A tag can make a string of anything. Any other type must be the one that the text has. */
static bool
apply_tag(const char *tag, const char *text, ScalarType *type)
{
	static const char *const string_tags[] = {"!", STANDARD_TAG("str"), STANDARD_TAG("timestamp"),
											  NULL};
	static const char *const tags[] = {[SCALAR_NULL] = STANDARD_TAG("null"),
									   [SCALAR_BOOL] = STANDARD_TAG("bool"),
									   [SCALAR_INT] = STANDARD_TAG("int"),
									   [SCALAR_FLOAT] = STANDARD_TAG("float")};

	*type = text_is_among(tag, string_tags) ? SCALAR_STRING : scalar_type(text);
	if (*type == SCALAR_INT && text_equal(tag, tags[SCALAR_FLOAT]))
		*type = SCALAR_FLOAT;
	return text_is_among(tag, string_tags) || text_equal(tag, tags[*type]);
}

static Node *
refuse_tag(Reader *reader, const char *tag)
{
	return fail(reader, current_line(reader),
				text_format("YAML tag \"%s\" is not supported for this value", tag));
}

static Node *
read_scalar(Reader *reader)
{
	const char *text = (const char *) reader->event.data.scalar.value;
	const char *tag = (const char *) reader->event.data.scalar.tag;
	size_t length = reader->event.data.scalar.length;
	bool is_plain = tag == NULL && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	ScalarType type = is_plain ? scalar_type(text) : SCALAR_STRING;
	Node *node;

	if (strlen(text) < length)
		return fail(reader, current_line(reader),
					text_format("a YAML string contains a NUL character"));
	if (tag != NULL && !apply_tag(tag, text, &type))
		return refuse_tag(reader, tag);

	node = new_node(reader, type == SCALAR_STRING ? NODE_STRING : NODE_LITERAL,
					reader->event.data.scalar.anchor);
	node->text = type == SCALAR_STRING ? text_copy(text, length) : scalar_literal(text, type);
	if (node->text == NULL)
		return fail(reader, node->line, text_format("number %s is out of range", text));
	node->is_merge_key = is_plain && text_equal(text, "<<");
	node->size = NODE_SIZE + length;
	node->is_complete = true;
	return make_room(reader, node->size, 0) ? node : NULL;
}

static void
add_member(Node *node, const char *key, Node *value)
{
	node->members = array_grow(node->members, node->count, sizeof(Member));
	node->members[node->count++] = (Member){key, value};
}

static bool
merge_mapping(Node *mapping, const Node *source)
{
	if (source->kind != NODE_MAPPING)
		return false;
	for (size_t i = 0; i < source->count; i++)
		add_member(mapping, source->members[i].key, source->members[i].value);
	return true;
}

/* Of several mappings the first wins, so it is added last. */
static bool
merge(Node *mapping, const Node *source)
{
	if (source->kind != NODE_SEQUENCE)
		return merge_mapping(mapping, source);
	for (size_t i = source->count; i > 0; i--)
	{
		if (!merge_mapping(mapping, source->members[i - 1].value))
			return false;
	}
	return true;
}

static int
compare_members(const void *a, const void *b)
{
	const Member *left = *(Member *const *) a;
	const Member *right = *(Member *const *) b;
	int order = strcmp(left->key, right->key);

	return order != 0 ? order : (left > right) - (left < right);
}

/* As in a Python dictionary, a repeated key keeps its first place and its last value. */
static void
remove_duplicates(Node *mapping)
{
	Member **sorted;
	size_t kept = 0;

	if (mapping->count < 2)
		return;
	sorted = allocate(mapping->count * sizeof(Member *));
	for (size_t i = 0; i < mapping->count; i++)
		sorted[i] = &mapping->members[i];
	qsort(sorted, mapping->count, sizeof(Member *), compare_members);
	for (size_t i = mapping->count - 1; i > 0; i--)
	{
		if (text_equal(sorted[i - 1]->key, sorted[i]->key))
		{
			sorted[i - 1]->value = sorted[i]->value;
			sorted[i]->value = NULL;
		}
	}
	free(sorted);
	for (size_t i = 0; i < mapping->count; i++)
	{
		if (mapping->members[i].value != NULL)
			mapping->members[kept++] = mapping->members[i];
	}
	mapping->count = kept;
}

static Node *
read_child(Reader *reader, Node *parent, int depth)
{
	Node *child = read_node(reader, depth);

	if (child != NULL && child->height >= parent->height)
		parent->height = child->height + 1;
	return child;
}

static void
read_items(Reader *reader, Node *sequence, int depth)
{
	while (advance(reader) && reader->event.type != YAML_SEQUENCE_END_EVENT)
	{
		Node *item = read_child(reader, sequence, depth);

		if (item == NULL)
			return;
		add_member(sequence, NULL, item);
	}
}

static void
read_pairs(Reader *reader, Node *mapping, int depth)
{
	/* The mapping's own keys win over merged ones wherever they stand, so they are added last. */
	Node own = {0};

	while (reader->document->error == NULL && advance(reader) &&
		   reader->event.type != YAML_MAPPING_END_EVENT)
	{
		Node *key = read_child(reader, mapping, depth);
		Node *value = key != NULL && advance(reader) ? read_child(reader, mapping, depth) : NULL;

		if (value == NULL)
			break;
		if (key->text == NULL)
			fail(
				reader, key->line,
				text_format(
					"invalid YAML: a key is a list or a mapping; a value that begins with {{ needs quotes"));
		else if (!key->is_merge_key)
			add_member(&own, key->text, value);
		else if (!merge(mapping, value))
			fail(reader, key->line,
				 text_format("invalid YAML: << takes a mapping or a list of mappings"));
	}
	for (size_t i = 0; i < own.count; i++)
		add_member(mapping, own.members[i].key, own.members[i].value);
	free(own.members);
	remove_duplicates(mapping);
}

static Node *
read_collection(Reader *reader, NodeKind kind, const yaml_char_t *anchor, const yaml_char_t *tag,
				int depth)
{
	const char *const tags[] = {
		"!", kind == NODE_MAPPING ? STANDARD_TAG("map") : STANDARD_TAG("seq"), NULL};
	size_t size_before = reader->size;
	Node *node = new_node(reader, kind, anchor);

	if (tag != NULL && !text_is_among((const char *) tag, tags))
		return refuse_tag(reader, (const char *) tag);
	if (!make_room(reader, NODE_SIZE, depth + 1))
		return NULL;
	node->height = 1;
	if (kind == NODE_MAPPING)
		read_pairs(reader, node, depth + 1);
	else
		read_items(reader, node, depth + 1);
	node->size = reader->size - size_before;
	node->is_complete = true;
	return reader->document->error == NULL ? node : NULL;
}

/* Reads the node that begins with the current event, inside so many collections. */
static Node *
read_node(Reader *reader, int depth)
{
	const yaml_event_t *event = &reader->event;

	switch (event->type)
	{
		case YAML_ALIAS_EVENT:
			return read_alias(reader, depth);
		case YAML_SCALAR_EVENT:
			return read_scalar(reader);
		case YAML_SEQUENCE_START_EVENT:
			return read_collection(reader, NODE_SEQUENCE, event->data.sequence_start.anchor,
								   event->data.sequence_start.tag, depth);
		case YAML_MAPPING_START_EVENT:
			return read_collection(reader, NODE_MAPPING, event->data.mapping_start.anchor,
								   event->data.mapping_start.tag, depth);
		default:
			return fail(reader, current_line(reader),
						text_format("invalid YAML: a value is missing"));
	}
}

static Node *
read_stream(Reader *reader)
{
	Node *root = NULL;

	while (advance(reader) && reader->event.type != YAML_STREAM_END_EVENT)
	{
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (root != NULL)
			return fail(reader, current_line(reader),
						text_format("invalid YAML: a second document begins here"));
		if (!advance(reader) || (root = read_node(reader, 0)) == NULL)
			return NULL;
	}
	if (root == NULL || reader->document->error != NULL)
		return NULL;
	return root->kind == NODE_LITERAL && text_equal(root->text, "null") ? NULL : root;
}

Document
document_parse(const char *text)
{
	Document document = {0};
	Reader reader = {.text = text, .document = &document};

	if (!yaml_parser_initialize(&reader.parser))
		return (Document){.error = text_format("out of memory"), .error_line = 1};
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *) text, strlen(text));
	document.root = read_stream(&reader);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	free_anchors(&reader);
	return document;
}

void
document_free(Document *document)
{
	while (document->nodes != NULL)
	{
		Node *node = document->nodes;

		document->nodes = node->next;
		free(node->text);
		free(node->members);
		free(node);
	}
	free(document->error);
	*document = (Document){0};
}

const Node *
document_get(const Document *document, const char *key)
{
	const Node *root = document->root;

	for (size_t i = 0; root != NULL && i < root->count; i++)
	{
		if (text_equal(root->members[i].key, key))
			return root->members[i].value;
	}
	return NULL;
}

static void
append_node(Buffer *json, const Node *node, bool with_lines)
{
	bool is_mapping = node->kind == NODE_MAPPING;
	const char *separator = "";

	if (node->text != NULL)
	{
		if (node->kind == NODE_STRING)
			buffer_append_json(json, node->text);
		else
			buffer_append(json, node->text);
		return;
	}
	buffer_append(json, is_mapping ? "{" : "[");
	for (size_t i = 0; i < node->count; i++)
	{
		const Member *member = &node->members[i];

		if (with_lines && text_equal(member->key, LINE_KEY))
			continue;
		buffer_append(json, separator);
		separator = ",";
		if (is_mapping)
		{
			buffer_append_json(json, member->key);
			buffer_append(json, ":");
		}
		append_node(json, member->value, with_lines);
	}
	if (is_mapping && with_lines)
		buffer_printf(json, "%s\"" LINE_KEY "\":%zu", separator, node->line);
	buffer_append(json, is_mapping ? "}" : "]");
}

void
document_append_json(Buffer *json, const Document *document, bool with_lines)
{
	if (document->root == NULL)
		buffer_append(json, "{}");
	else
		append_node(json, document->root, with_lines);
}
