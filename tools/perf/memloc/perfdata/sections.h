/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SECTIONS_H
#define __PERF_MEMLOC_SECTIONS_H

#include "util/header.h"

struct input;

int sections__find(struct perf_header *header, const struct input *in,
		   const struct perf_file_header *on_disk);
int sections__process(struct perf_header *header, int fd, void *data,
		      int (*process)(struct perf_file_section *section, struct perf_header *header,
				     int feat, int fd, void *data));

#endif /* __PERF_MEMLOC_SECTIONS_H */
