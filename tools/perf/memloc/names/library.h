/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LIBRARY_H
#define __PERF_MEMLOC_LIBRARY_H

#include <stdbool.h>

struct dso;
struct runtime;

/* Whether @function, from the source @file in @dso, is a library's. Either may be NULL. */
bool is_library_source(struct dso *dso, const char *file, const char *function);
bool is_library_path(const char *file);
/* Whether a managed runtime's class, or a method of one, comes with that runtime. */
bool is_library_class(const char *name);
/* Whether @dso is the kernel, or a shared library that came with the system. */
bool is_library_binary(struct dso *dso);
/* Whether @dso is a program, and not a library, that a package manager has installed. */
bool is_packaged_program(struct dso *dso);

/* The runtime of a language that @dso is or has in it, or NULL. This may read its file. */
const struct runtime *binary__runtime(struct dso *dso);
/* Whether @dso is such a runtime, and has none of the user's code. */
bool binary__is_vm(struct dso *dso);

#endif /* __PERF_MEMLOC_LIBRARY_H */
