/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SOURCE_FILE_H
#define __PERF_MEMLOC_SOURCE_FILE_H

#include <stddef.h>
#include "memloc/model/place.h"

/**
 * struct source_file - The text that some code was compiled from. All zeroes is one with none.
 * @text: The whole file, with a NUL in place of each end of a line; or NULL.
 * @lines: Where each line starts.
 * @nr_lines: How many there are.
 * @problem: Sentences on why there is no text, or NULL. They outlive the file.
 */
struct source_file {
	char		*text;
	char		**lines;
	size_t		nr_lines;
	const char	*problem;
};

/*
 * Finds the file that @code was compiled from at @path. @folders is NULL, or a list with colons
 * of where it may have moved. A file that is newer than the binary is refused.
 */
void source_file__open(struct source_file *file, const char *path, struct instruction code,
		       const char *folders);
void source_file__close(struct source_file *file);

/* Lines count from 1. NULL if there is no such line. */
static inline const char *source_file__line(const struct source_file *file, size_t line)
{
	return line && line <= file->nr_lines ? file->lines[line - 1] : NULL;
}

#endif /* __PERF_MEMLOC_SOURCE_FILE_H */
