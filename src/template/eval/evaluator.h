/*
 * evaluator.h
 *	  The state of one rendering, and the code that runs expressions and statements.
 */
#ifndef INCMODEL_TEMPLATE_EVAL_EVALUATOR_H
#define INCMODEL_TEMPLATE_EVAL_EVALUATOR_H

#include "template/syntax/ast.h"

/* The variables of the template, or of one call of a macro. */
typedef struct TemplateFrame
{
	struct TemplateFrame *outer; /* the one in which the macro was defined */
	int level;
	TemplateValue *slots[FLEXIBLE_ARRAY_MEMBER]; /* NULL stands for the global of that name */
} TemplateFrame;

struct TemplateEvaluator
{
	TemplatePosition position; /* of the operation under way */
	const TemplateHost *host;
	TemplateFrame *frame;
	TemplateValue *returned; /* set from return() until its macro has ended */
	int64 lookups;			 /* of names, so far */

	/* Held to their limits. */
	int call_depth;
	int loop_steps;
	MemoryContext memory;
	Size memory_before; /* what it had allocated at the start */
};

/* How a statement ended. */
typedef enum TemplateFlow
{
	FLOW_NEXT,
	FLOW_BREAK,
	FLOW_CONTINUE,
	FLOW_RETURN
} TemplateFlow;

/* evaluator.c */
extern TemplateEvaluator *template_evaluator_start(const Template *parsed,
												   const TemplateHost *host);
extern TemplateValue *template_evaluate(TemplateEvaluator *evaluator, const TemplateExpr *expr);
extern List *template_evaluate_all(TemplateEvaluator *evaluator, const List *exprs);
extern TemplateValue *template_apply_steps(TemplateEvaluator *evaluator, TemplateValue *value,
										   const List *steps, int count);

/* call.c */
extern TemplateCall template_evaluate_arguments(TemplateEvaluator *evaluator,
												const TemplateStep *step);
extern TemplateValue *template_invoke(TemplateCall *call, const TemplateValue *callee);
extern TemplateValue *template_call_with_caller(TemplateEvaluator *evaluator,
												const TemplateStatement *statement);

/* macro.c */
extern TemplateValue *template_close_macro(const TemplateStatement *definition,
										   TemplateFrame *frame);

/* loop.c */
extern TemplateFlow template_run_loop(TemplateEvaluator *evaluator,
									  const TemplateStatement *statement, StringInfo output);
extern TemplateValue *template_loop_attribute(TemplateEvaluator *evaluator,
											  const TemplateValue *loop, const char *name);

/* render.c */
extern TemplateFlow template_run_body(TemplateEvaluator *evaluator, const List *body,
									  StringInfo output);

/* variables.c */
extern TemplateFrame *template_make_frame(TemplateFrame *outer, int slot_count);
extern void template_enter_block(TemplateEvaluator *evaluator, const TemplateBlock *block);
extern void template_leave_block(TemplateEvaluator *evaluator, const TemplateBlock *block);
extern TemplateValue *template_read_name(TemplateEvaluator *evaluator, const TemplateExpr *name);
extern void template_assign(TemplateEvaluator *evaluator, const TemplateExpr *target,
							TemplateValue *value);

#endif
