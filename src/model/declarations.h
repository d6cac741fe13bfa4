/*
 * declarations.h
 *	  A model's contract, constraints and tests, in dbt's shapes.
 */
#ifndef INCMODEL_MODEL_DECLARATIONS_H
#define INCMODEL_MODEL_DECLARATIONS_H

#include "template/value.h"

typedef enum TestKind
{
	TEST_UNIQUE,
	TEST_NOT_NULL,
	TEST_ACCEPTED_VALUES,
	TEST_RELATIONSHIPS,
	TEST_EXPRESSION,
	TEST_QUERY,
} TestKind;

typedef struct DataTest
{
	TestKind kind;
	const char *kind_name;
	const char *name;	/* NULL unless given */
	const char *column; /* NULL only for an expression or a query */
	bool only_warns;
	const char *where;

	List *values; /* char *, as SQL */
	const char *to;
	const char *field;
	const char *expression;

	/* A template for a SELECT of the failures; the rest is SQL, as dbt takes it. */
	const char *query;
	const char *limit;
	const char *fail_calc;
	const char *warn_if;
	const char *error_if;
} DataTest;

typedef enum ConstraintKind
{
	DECLARED_NOT_NULL,
	DECLARED_UNIQUE,
	DECLARED_PRIMARY_KEY,
	DECLARED_CHECK,
	DECLARED_FOREIGN_KEY,
} ConstraintKind;

typedef struct DeclaredConstraint
{
	ConstraintKind kind;
	const char *name; /* NULL unless given */
	List *columns;
	const char *expression;
	const char *to;
	List *to_columns;
} DeclaredConstraint;

typedef struct DeclaredColumn
{
	const char *name;
	const char *data_type; /* may be NULL, unless the contract is enforced */
} DeclaredColumn;

typedef struct Declarations
{
	bool is_enforced;
	List *columns;
	List *constraints;
	List *tests;
} Declarations;

/* Each adds what one option says. */
extern void declarations_read_contract(Declarations *declared, const TemplateValue *value);
extern void declarations_read_columns(Declarations *declared, const TemplateValue *value);
extern void declarations_read_constraints(Declarations *declared, const TemplateValue *value);
extern void declarations_read_tests(Declarations *declared, const TemplateValue *value);

/* False if a contract is enforced, but lacks columns or types. */
extern bool declarations_are_complete(const Declarations *declared);

#endif
