/*
 * value.h
 *	  The values that template expressions compute with: Python's, as Jinja has them.
 */
#ifndef INCMODEL_TEMPLATE_VALUE_H
#define INCMODEL_TEMPLATE_VALUE_H

#include "nodes/pg_list.h"

typedef enum TemplateValueKind
{
	TEMPLATE_NONE,
	TEMPLATE_BOOL,
	TEMPLATE_INT,
	TEMPLATE_FLOAT,
	TEMPLATE_STRING,
	TEMPLATE_LIST,
	TEMPLATE_TUPLE,
	TEMPLATE_DICT,
	TEMPLATE_FUNCTION, /* the host's, a macro or a method */
	TEMPLATE_OBJECT,   /* supplied by the host: prints as "string", has attributes */

	/* The contents of these are private to the engine. */
	TEMPLATE_RANGE,
	TEMPLATE_VIEW,	   /* a dict's keys(), values() or items() */
	TEMPLATE_ITERATOR, /* what map, select and so on give; it can be read once */
	TEMPLATE_NAMESPACE,
	TEMPLATE_LOOP,
	TEMPLATE_UNDEFINED /* passed only to a host's function that "takes_undefined" */
} TemplateValueKind;

typedef struct TemplateValue TemplateValue;
typedef struct TemplateEvaluator TemplateEvaluator;

/* The arguments of one call.  All three lists keep the order written. */
typedef struct TemplateCall
{
	const char *function_name;
	List *positional;	  /* TemplateValue * */
	List *keyword_names;  /* char *; a {% call %} block adds "caller" */
	List *keyword_values; /* TemplateValue * */
	void *host_state;
	const TemplateValue *receiver; /* the callee's "receiver" */
	const TemplateValue *callee;
	TemplateEvaluator *evaluator;
	bool *block_returned; /* see template_call_block */
} TemplateCall;

typedef TemplateValue *(*TemplateFunction)(const TemplateCall *call);

/* An attribute that is not among the object's keys, or NULL if there is none.  May raise. */
typedef TemplateValue *(*TemplateResolver)(const TemplateValue *object, const char *name,
										   void *host_state);

/* Only lists, dicts, namespaces and objects ever change.  Values are many: keep this small. */
struct TemplateValue
{
	TemplateValueKind kind;
	bool boolean;
	bool is_markup : 1;		  /* of a string that stems from the filter "safe" or "tojson" */
	bool takes_undefined : 1; /* of a host's function, as an argument but not within one */
	unsigned int line : 22;	  /* of a dict that a host has read from a file, or 0 */
	union
	{
		int64 integer;
		double real;
		int64 key_changes; /* of a dict: how often a key was added or removed */
		void *details;	   /* of the other kinds; private to the engine */
	};
	const char *string;			   /* a string, an object's text or a function's name */
	List *keys;					   /* TemplateValue *: of a dict, or an object's attribute names */
	List *items;				   /* TemplateValue *: of a list or tuple, or parallel to "keys" */
	TemplateFunction function;	   /* of a function, or of an object that can be called */
	const TemplateValue *receiver; /* what a function is bound to, if the host says so */
	struct key_index_hash *key_index; /* over "keys" once they are many; private to dict.c */
};

extern TemplateValue *template_none(void);
extern TemplateValue *template_bool(bool value);
extern TemplateValue *template_int(int64 value);
extern TemplateValue *template_float(double value);
extern TemplateValue *template_string(const char *value);
extern TemplateValue *template_string_or_none(const char *value);
extern TemplateValue *template_list(List *items);
extern TemplateValue *template_tuple(List *items);
extern TemplateValue *template_dict(void);
extern TemplateValue *template_function(const char *name, TemplateFunction function);
extern TemplateValue *template_object(const char *text);

/* Gives an object elements to loop over, count and index by number.  With none it is false. */
extern void template_set_elements(TemplateValue *object, List *elements);

extern void template_set_resolver(TemplateValue *object, TemplateResolver resolver);

/*
 * Copies lists, tuples and dicts at every depth.  A template can change those, so a host copies
 * the ones that it hands out more than once, or keeps.
 */
extern TemplateValue *template_copy(TemplateValue *value);

/* All that {% for %} would visit, as a new list.  Raises if it could not loop over the value. */
extern List *template_elements(const TemplateValue *value);

/* Sets a dict's entry or an object's attribute. */
extern void template_set(TemplateValue *container, TemplateValue *key, TemplateValue *value);

/* A dict's entry or an object's attribute, or NULL if there is none. */
extern TemplateValue *template_get(const TemplateValue *container, const TemplateValue *key);

/* Takes a dict's entry out, and returns it; or NULL if there is none. */
extern TemplateValue *template_remove(TemplateValue *dict, const TemplateValue *key);

static inline bool
template_has_items(const TemplateValue *value)
{
	return value->kind == TEMPLATE_LIST || value->kind == TEMPLATE_TUPLE;
}

/* Would {% if value %} take its branch? */
extern bool template_is_true(const TemplateValue *value);

/* What {{ value }} prints.  Raises for a function, and for an object inside a list or dict. */
extern const char *template_value_text(const TemplateValue *value);

/* "string", "list" and so on, for messages. */
extern const char *template_kind_name(const TemplateValue *value);

/*
 * Matches a call's arguments to a NULL-terminated list of parameter names, as Python does, and
 * raises on a mismatch.  An optional parameter that was not given is NULL in "values".
 */
extern void template_bind_arguments(const TemplateCall *call, const char *const *parameters,
									int required, TemplateValue **values);

/* Calls a macro or function from within the host function that was given "from". */
extern TemplateValue *template_call(const TemplateCall *from, TemplateValue *callable,
									List *positional, List *keyword_names, List *keyword_values);

/*
 * The same for a "caller".  If its block used return(), the host function must return the result.
 */
extern TemplateValue *template_call_block(const TemplateCall *from, TemplateValue *caller,
										  bool *returned);

#endif
