/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESTINATION_H
#define __PERF_MEMLOC_DESTINATION_H

#include <stdbool.h>
#include <sys/types.h>
#include "memloc/perfdata/replace.h"

struct perf_data;

/**
 * struct inject_output - A buffered output that replaces an existing file only once it is whole.
 * @data: What perf inject writes to.
 * @path: Its name, as the user gave it.
 * @file: The replacement of what was there.
 * @committed: It is whole, and in its place.
 */
struct inject_output {
	struct perf_data	*data;
	const char		*path;
	struct replacement	file;
	bool			committed;
};

/* Opens @data for writing. data->path may then name the draft. */
int inject_output__open(struct inject_output *output, struct perf_data *data, bool live);
/* Writes out the buffer, so that the descriptor can be used. Returns its offset, or -1. */
off_t inject_output__flush(struct inject_output *output);
/* Says why the last write failed. Returns the error. */
int inject_output__failed(const struct inject_output *output);
int inject_output__commit(struct inject_output *output);
/* Leaves no trace of an output that was not committed. */
void inject_output__close(struct inject_output *output);

#endif /* __PERF_MEMLOC_DESTINATION_H */
