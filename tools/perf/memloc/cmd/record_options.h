/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECORD_OPTIONS_H
#define __PERF_MEMLOC_RECORD_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>

struct option;

/* A command line under construction. It owns its words, and ends in NULL. */
struct word_list {
	const char	**list;
	size_t		nr, allocated;
};

int word_list__add(struct word_list *words, const char *fmt, ...) __printf(2, 3);
void word_list__exit(struct word_list *words);

/*
 * Parses the options of 'perf mem record', which are @own. Those of 'perf record'
 * go to @rest, and then the command, whose options are left alone. The values of
 * string options point into @line. With @timer, the help leaves out what that
 * refuses. Returns the number of words in the command, or an error.
 */
int parse_mem_record_options(int argc, const char **argv, const struct option *own, bool timer,
			     const char * const *usage, struct word_list *line,
			     struct word_list *rest);

#endif /* __PERF_MEMLOC_RECORD_OPTIONS_H */
