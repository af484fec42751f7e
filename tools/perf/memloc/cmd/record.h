/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECORD_H
#define __PERF_MEMLOC_RECORD_H

#include <stdbool.h>
#include "memloc/cmd/record_options.h"

struct option;

/* The options that 'perf mem' parsed itself. */
struct mem_record_opts {
	bool		loads, stores;
	bool		phys_addr, data_page_size;
	bool		all_user, all_kernel;
	const char	*cpu_list;
};

/**
 * struct mem_record - The command line of 'perf mem record'.
 * @hardware_options: The options that 'perf mem' has for the hardware's events.
 * @hardware_chosen: -e named one of those events.
 * @event: The software event that -e named, or NULL.
 * @has_latency: --ldlat was given.
 * @with_timer: --with-timer was given.
 * @heap: --heap was given.
 * @program: The first word of the command that is to be run, or NULL.
 * @children: --children was given.
 * @no_calls: --no-trace-calls was given.
 * @words: The whole line, into which the values of string options point.
 * @rest: The options that are left for 'perf record', and then the command.
 */
struct mem_record {
	const struct option	*hardware_options;
	bool			hardware_chosen;
	const char		*event;
	bool			has_latency;
	bool			with_timer;
	bool			heap;
	const char		*program;
	bool			children;
	bool			no_calls;
	struct word_list		words;
	struct word_list		rest;
};

/* Fills in @command. Leaves its rest in @argv, and returns their number or an error. */
int mem_record__parse(struct mem_record *command, int argc, const char ***argv,
		      const struct option *options, const char * const *usage);

/* If not, mem_record__run() does the recording. */
bool mem_record__uses_hardware(const struct mem_record *command);

/* These record, and free what @command holds. */
int mem_record__run(struct mem_record *command, const struct mem_record_opts *opts);
int mem_record__run_hardware(struct mem_record *command, int argc, const char **argv);

#endif /* __PERF_MEMLOC_RECORD_H */
