/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECORD_H
#define __PERF_MEMLOC_RECORD_H

#include <stdbool.h>

struct option;

/* The options that 'perf mem' parsed itself. */
struct mem_record_opts {
	bool		loads, stores;
	bool		phys_addr, data_page_size;
	bool		all_user, all_kernel;
	const char	*cpu_list;
};

/* Handles -e unless it is for the hardware; returns whether it did. */
bool mem_record__choose_event(const char *name);

/* Leaves the words for 'perf record' in @argv, and returns their number or an error. */
int mem_record__parse(int argc, const char ***argv, const struct option *options,
		      const char * const *usage);

/* If not, mem_record__run() does the recording. */
bool mem_record__uses_hardware(void);
int mem_record__run(const struct mem_record_opts *opts);

/* cmd_record(), for the hardware's events. */
int mem_record__run_hardware(int argc, const char **argv);

#endif /* __PERF_MEMLOC_RECORD_H */
