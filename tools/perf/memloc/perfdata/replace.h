/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPLACE_H
#define __PERF_MEMLOC_REPLACE_H

#include <stdbool.h>
#include <stdio.h>

/* An output file that takes the place of the old one only once it is whole. */
struct replacement {
	FILE	*stream;
	char	*path;
	char	*temporary;	/* NULL if the stream is a pipe, a device or the standard output */
};

/* These print their errors. A @path of NULL or "-" is the standard output. */
int replacement__open(struct replacement *file, const char *path);
int replacement__close(struct replacement *file, bool keep);

#endif /* __PERF_MEMLOC_REPLACE_H */
