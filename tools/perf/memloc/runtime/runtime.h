/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNTIME_H
#define __PERF_MEMLOC_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

struct dso;
struct strbuf;

/**
 * struct runtime - An allocator, or the runtime of a language, and how to tune it.
 * @name: What to call it.
 * @library: How the name of its shared library starts, or NULL.
 * @symbol: A function that a program has if it is linked in, or NULL. With @is_default,
 *	one that @library must have.
 * @preload: What LD_PRELOAD takes to give it to a program that uses glibc's malloc(), or NULL.
 * @huge_pages: Settings that make it ask for transparent huge pages, or NULL.
 * @keep_memory: Settings that keep it from returning freed memory to the kernel, or NULL.
 * @otherwise: A sentence on how it gets huge pages without such settings, or NULL.
 * @is_default: It serves where no other does.
 * @collects: It has a garbage collector, and its programs do not call malloc().
 *
 * Settings are words of the form NAME=VALUE for the environment. They need no quotes.
 */
struct runtime {
	const char	*name, *library, *symbol, *preload;
	const char	*huge_pages, *keep_memory, *otherwise;
	bool		is_default, collects;
};

/* It ends in one with no name. Where a program has two, the earlier one serves it. */
extern const struct runtime runtimes[];

/* The runtime that @dso is, or with @look_inside has in it; or NULL. */
const struct runtime *runtime__of_binary(struct dso *dso, bool look_inside);

/* Whether an @entry of an environment has @setting, which is one of a runtime's. */
bool setting__is_in_force(const char *setting, const char *entry);
/* Appends the table's settings that an @entry of an environment has, a line for each. */
int runtimes__in_force(const char *entry, struct strbuf *settings);

#endif /* __PERF_MEMLOC_RUNTIME_H */
