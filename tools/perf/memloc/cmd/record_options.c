// SPDX-License-Identifier: GPL-2.0
/*
 * 'perf mem record' takes the options of two commands. Parsing them in one
 * table tells where the options end, so that none of the workload's is eaten.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <subcmd/parse-options.h>
#include "util/record.h"
#include "util/util.h"
#include "memloc/cmd/record_options.h"
#include "memloc/record/refusals.h"

struct option_table {
	struct option	*options;
	size_t		nr, allocated;
};

int word_list__add(struct word_list *words, const char *fmt, ...)
{
	char *word;
	va_list args;
	int len;

	if (realloc_array_as_needed(words->list, words->allocated, words->nr + 1, NULL))
		return -ENOMEM;
	va_start(args, fmt);
	len = vasprintf(&word, fmt, args);
	va_end(args);
	if (len < 0)
		return -ENOMEM;
	words->list[words->nr++] = word;
	words->list[words->nr] = NULL;
	return 0;
}

void word_list__exit(struct word_list *words)
{
	while (words->nr)
		zfree(&words->list[--words->nr]);
	zfree(&words->list);
}

static int pass_on(const struct option *option, const char *arg, int unset)
{
	if (!option->long_name)
		return word_list__add(option->value, "-%c%s", option->short_name, arg ?: "");
	return word_list__add(option->value, "--%s%s%s%s", unset ? "no-" : "", option->long_name,
			  arg ? "=" : "", arg ?: "");
}

static int table__add(struct option_table *table, struct option option)
{
	for (size_t i = 0; i < table->nr; i++) {
		const struct option *earlier = &table->options[i];

		if (option.long_name && !strcmp(option.long_name, earlier->long_name ?: ""))
			return 0;
		if (option.short_name == earlier->short_name)
			option.short_name = 0;
	}
	if (realloc_array_as_needed(table->options, table->allocated, table->nr + 1, NULL))
		return -ENOMEM;
	table->options[table->nr++] = option;
	table->options[table->nr] = (struct option)OPT_END();
	return 0;
}

static struct option passed_on(const struct option *option, struct word_list *rest)
{
	bool is_switch = option->type == OPTION_BOOLEAN || option->type == OPTION_INCR;

	return (struct option){
		.type = OPTION_CALLBACK,
		.short_name = option->short_name,
		.long_name = option->long_name,
		.argh = option->argh,
		.help = option->help,
		.flags = is_switch ? PARSE_OPT_NOARG :
				     option->flags & (PARSE_OPT_NOARG | PARSE_OPT_OPTARG),
		.callback = pass_on,
		.value = rest,
	};
}

static int table__fill(struct option_table *table, const struct option *own, struct word_list *rest)
{
	int err = 0;

	while (own && !err) {
		if (own->type == OPTION_END)
			own = own->parent;
		else
			err = table__add(table, *own++);
	}
	err = err ?: table__add(table, (struct option)OPT_GROUP("Options of 'perf record'"));
	for (const struct option *option = record_options; option->type != OPTION_END; option++)
		err = err ?: table__add(table, passed_on(option, rest));
	return err;
}

/* They are still parsed, so that they can be refused by name. */
static void table__hide_what_timer_refuses(struct option_table *table)
{
	for (size_t i = 0; i < table->nr; i++) {
		if (timer_refuses(table->options[i].long_name ?: ""))
			table->options[i].flags |= PARSE_OPT_HIDDEN;
	}
}

static bool is_id_list(const char *word)
{
	return word && *word && !word[strspn(word, "0123456789,")];
}

/* Both commands have -p and -t. With a number, they are those of 'perf record'. */
static int add_unambiguous(struct word_list *words, const char *word, const char *next)
{
	const char *name = strstarts(word, "-p") ? "pid" : strstarts(word, "-t") ? "tid" : NULL;

	if (!name || !is_id_list(word[2] ? word + 2 : next))
		return word_list__add(words, "%s", word);
	return word_list__add(words, "--%s%s%s", name, word[2] ? "=" : "", word + 2);
}

int parse_mem_record_options(int argc, const char **argv, const struct option *own, bool timer,
			     const char * const *usage, struct word_list *line,
			     struct word_list *rest)
{
	struct option_table table = {};
	const char **shuffled;
	int err, left = 0;

	err = table__fill(&table, own, rest);
	if (timer)
		table__hide_what_timer_refuses(&table);
	for (int i = 0; i < argc; i++)
		err = err ?: add_unambiguous(line, argv[i], i + 1 < argc ? argv[i + 1] : NULL);

	shuffled = err ? NULL : memdup(line->list, (argc + 1) * sizeof(*line->list));
	if (shuffled)
		left = parse_options(argc, shuffled, table.options, usage,
				     PARSE_OPT_STOP_AT_NON_OPTION);
	else
		err = -ENOMEM;

	for (int i = argc - left; i < argc; i++)
		err = err ?: word_list__add(rest, "%s", argv[i]);
	free(shuffled);
	free(table.options);
	return err ?: left;
}
