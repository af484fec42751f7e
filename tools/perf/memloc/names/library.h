/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LIBRARY_H
#define __PERF_MEMLOC_LIBRARY_H

#include <stdbool.h>

struct dso;

/* Whether @function, from the source @file in @dso, is a library's. Either may be NULL. */
bool is_library_source(struct dso *dso, const char *file, const char *function);
bool is_library_path(const char *file);
/* Whether a managed runtime's class, or a method of one, comes with that runtime. */
bool is_library_class(const char *name);
/* Whether @dso is the kernel, or a shared library that came with the system. */
bool is_library_binary(struct dso *dso);
/* Whether @dso is a program, and not a library, that a package manager has installed. */
bool is_packaged_program(struct dso *dso);

#endif /* __PERF_MEMLOC_LIBRARY_H */
