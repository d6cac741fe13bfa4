/*
 * mutator.c
 *	  Changes a whole JSON value in an input.  Most changes of single bytes only spoil the syntax.
 */
#include "postgres.h"

extern size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
extern size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char *const odd_values[] = {"null",
										 "true",
										 "false",
										 "0",
										 "-1",
										 "1.5",
										 "1e400",
										 "2147483647",
										 "9223372036854775808",
										 "\"\"",
										 "\"id\"",
										 "\"at\"",
										 "\"{{ none }}\"",
										 "\"{{\"",
										 "\"1 day\"",
										 "\"-1 day\"",
										 "\"999999 years\"",
										 "[]",
										 "[null]",
										 "[1]",
										 "[[]]",
										 "[{}]",
										 "[\"id\"]",
										 "{}",
										 "{\"\":null}",
										 "{\"name\":null}",
										 "[{\"name\":\"base\"}]",
										 "{\"count\":1,\"period\":\"day\"}"};

/* Where the value of a random member of an object begins, or 0 if there is none. */
static size_t
choose_value(const uint8_t *data, size_t size, unsigned *seed)
{
	size_t chosen = 0;
	int count = 0;

	for (size_t i = 2; i < size; i++)
		if (data[i - 2] == '"' && data[i - 1] == ':' && rand_r(seed) % ++count == 0)
			chosen = i;
	return chosen;
}

static size_t
end_of_value(const uint8_t *data, size_t size, size_t at)
{
	bool in_string = false;
	int depth = 0;

	for (; at < size; at++)
		if (data[at] == '\\')
			at++;
		else if (data[at] == '"')
			in_string = !in_string;
		else if (in_string)
			continue;
		else if (data[at] == '[' || data[at] == '{')
			depth++;
		else if (data[at] == ']' || data[at] == '}' ? --depth < 0 : data[at] == ',' && depth == 0)
			return at;
	return size;
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	size_t start = rand_r(&seed) % 2 == 0 ? choose_value(data, size, &seed) : 0;
	size_t end = end_of_value(data, size, start);
	const char *value = odd_values[rand_r(&seed) % lengthof(odd_values)];
	size_t length = strlen(value);

	if (start == 0 || size - (end - start) + length > max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	memmove(data + start + length, data + end, size - end);
	memcpy(data + start, value, length); /* NOLINT(bugprone-not-null-terminated-result) */
	return size - (end - start) + length;
}
