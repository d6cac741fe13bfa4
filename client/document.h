/*
 * document.h
 *	  Reading a YAML document, and writing it as JSON.
 */
#ifndef INCMODEL_CLIENT_DOCUMENT_H
#define INCMODEL_CLIENT_DOCUMENT_H

#include "text.h"

#define LINE_KEY "__line__"

typedef enum NodeKind
{
	NODE_STRING,
	NODE_LITERAL, /* null, a boolean or a number */
	NODE_SEQUENCE,
	NODE_MAPPING
} NodeKind;

typedef struct Member
{
	const char *key; /* NULL in a sequence */
	struct Node *value;
} Member;

/* An alias shares the node of its anchor, so a document stays small until it is written. */
typedef struct Node
{
	NodeKind kind;
	size_t line;
	char *text; /* a string's value, or a literal's JSON */
	Member *members;
	size_t count;
	bool is_merge_key;
	bool is_complete;
	int height;		   /* the levels of collections, once expanded */
	size_t size;	   /* roughly its bytes, once expanded */
	struct Node *next; /* the list of all nodes */
} Node;

typedef struct Document
{
	Node *root; /* NULL if the document is empty or has an error */
	Node *nodes;
	char *error;
	size_t error_line;
} Document;

extern Document document_parse(const char *text);
extern void document_free(Document *document);

/* The value of a key at the top of the document, or NULL. */
extern const Node *document_get(const Document *document, const char *key);

/* With lines, each mapping gains the key LINE_KEY. */
extern void document_append_json(Buffer *json, const Document *document, bool with_lines);

#endif
