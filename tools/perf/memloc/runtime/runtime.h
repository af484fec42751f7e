/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNTIME_H
#define __PERF_MEMLOC_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct dso;
struct strbuf;

/* Whose work a sample shows. */
enum runtime_work { WORK_PROGRAM, WORK_COLLECTOR, WORK_COMPILER, NR_WORKS };

/* What to say in place of the usual remedy of a @kind for a @cause. A NULL @text says nothing. */
struct own_remedy {
	const char	*cause, *kind, *text;
};

#define PATTERNS(...)	((const char *const[]){ __VA_ARGS__, NULL })

/**
 * struct runtime - An allocator, or the runtime of a language, and how to tune it.
 * @name: What to call it.
 * @library: How the name of its shared library starts, or NULL.
 * @symbol: A function that a program has if it is linked in, or NULL. With @is_default,
 *	one that @library must have.
 * @preload: What LD_PRELOAD takes to give it to a program that uses glibc's malloc(), or NULL.
 * @huge_pages: Settings that make it ask for transparent huge pages, or NULL.
 * @keep_memory: Settings that keep it from returning freed memory to the kernel, or NULL.
 *	With @collects, they give it a larger heap.
 * @otherwise: A sentence on how it gets huge pages without such settings, or NULL.
 * @is_default: It serves where no other does.
 * @collects: It has a garbage collector, and its programs do not call malloc().
 * @section: For a program with no symbols, the ELF section that has @signature; or NULL.
 * @signature: A text that is there only if the runtime is linked in.
 * @heap_name: What to call the heap of its collector.
 * @heap_alignment: If it maps that heap at addresses of its own choice, what the start of each
 *	part is a multiple of. Otherwise 0.
 * @list_hint: A sentence on how to get the names of its generated code, or NULL.
 * @stack_hint: One on how to get whole call stacks.
 * @threads: For each kind of work, patterns of fnmatch() for the threads that do only that.
 *	Each list ends in NULL.
 * @functions: Where it has no such threads, the same for functions.
 * @remedies: Those that are its own, up to one with no cause. It is set if it @collects.
 *
 * Settings are words of the form NAME=VALUE for the environment. They need no quotes.
 */
struct runtime {
	const char	*name, *library, *symbol, *preload;
	const char	*huge_pages, *keep_memory, *otherwise;
	bool		is_default, collects;
	const char	*section, *signature;
	const char	*heap_name;
	u64		heap_alignment;
	const char	*list_hint, *stack_hint;
	const char *const *threads[NR_WORKS], *const *functions[NR_WORKS];
	const struct own_remedy *remedies;
};

extern const struct runtime go_runtime, java_runtime, v8_runtime;
/* It ends in NULL. Where a program has two, the earlier one serves it. */
extern const struct runtime *const runtimes[];

/* Of two runtimes, of which one may be NULL, the earlier. */
const struct runtime *runtime__first(const struct runtime *a, const struct runtime *b);
/* These find only those that collect: by name, by a library's name, or in the ELF file @path. */
const struct runtime *runtime__named(const char *name, size_t length);
const struct runtime *runtime__of_library(const char *file);
const struct runtime *runtime__of_program(const char *path);
/* What @runtime, which may be NULL, says in place of the remedy @text. NULL is nothing. */
const char *runtime__remedy(const struct runtime *runtime, const char *cause, const char *kind,
			    const char *text);

/* The runtime that @dso is, or with @look_inside has in it; or NULL. */
const struct runtime *runtime__of_binary(struct dso *dso, bool look_inside);

/* Whether an @entry of an environment has @setting, which is one of a runtime's. */
bool setting__is_in_force(const char *setting, const char *entry);
/* Appends the table's settings that an @entry of an environment has, a line for each. */
int runtimes__in_force(const char *entry, struct strbuf *settings);

#endif /* __PERF_MEMLOC_RUNTIME_H */
