/*
 * arguments.c
 *	  Matches the arguments of a call to the parameters of a host function.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "template/error.h"
#include "template/value.h"

/* An ereport() clause that shows how to call the function. */
static int
errhint_signature(const TemplateCall *call, const char *const *parameters, int required)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; parameters[i] != NULL; i++)
	{
		const char *comma = i > 0 ? ", " : "";

		if (i < required)
			appendStringInfo(&list, "%s%s", comma, parameters[i]);
		else
			appendStringInfo(&list, "%s[%s%s]", i > 0 ? " " : "", comma, parameters[i]);
	}
	return errhint("Call it as %s(%s).", call->function_name, list.data);
}

static int
find_parameter(const char *const *parameters, const char *name)
{
	for (int i = 0; parameters[i] != NULL; i++)
	{
		if (strcmp(parameters[i], name) == 0)
			return i;
	}
	return -1;
}

void
template_bind_arguments(const TemplateCall *call, const char *const *parameters, int required,
						TemplateValue **values)
{
	int positional = list_length(call->positional);
	int count;
	ListCell *name_cell;
	ListCell *value_cell;

	for (count = 0; parameters[count] != NULL; count++)
		values[count] = count < positional ? list_nth(call->positional, count) : NULL;
	if (positional > count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("too many arguments for %s()", call->function_name),
				errhint_signature(call, parameters, required));

	forboth(name_cell, call->keyword_names, value_cell, call->keyword_values)
	{
		const char *name = lfirst(name_cell);
		int i = find_parameter(parameters, name);

		if (i < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s() has no parameter \"%s\"", call->function_name,
						   template_excerpt(name, strlen(name))),
					errhint_signature(call, parameters, required));
		if (values[i] != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("argument \"%s\" of %s() is given twice", name, call->function_name),
					errhint_signature(call, parameters, required));
		values[i] = lfirst(value_cell);
	}

	for (int i = 0; i < required; i++)
	{
		if (values[i] == NULL)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"%s\" of %s() is missing", parameters[i], call->function_name),
				errhint_signature(call, parameters, required));
	}
}
