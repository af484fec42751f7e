/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BUILDS_H
#define __PERF_MEMLOC_BUILDS_H

#include <stdbool.h>
#include <stddef.h>

struct binaries;

/**
 * struct builds - What became of the binaries between two recordings.
 * @rebuilt: Whether one of them was built again, so that source lines may have moved.
 * @renames: The file names that changed. They live as long as the recordings.
 * @nr_renames: How many there are.
 * @allocated: How many @renames has room for.
 */
struct builds {
	bool	rebuilt;
	struct rename {
		const char	*from, *to;
	}	*renames;
	size_t	nr_renames, allocated;
};

/* Returns 0 or -ENOMEM. */
int builds__init(struct builds *builds, struct binaries *old, struct binaries *new);
void builds__exit(struct builds *builds);

/*
 * Code with no symbol is named after its file. Returns what the new recording would
 * call the old one's @name, for the caller to free, or NULL if memory runs out.
 */
char *builds__new_name(const struct builds *builds, const char *name);

#endif /* __PERF_MEMLOC_BUILDS_H */
