/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SHORTEN_H
#define __PERF_MEMLOC_SHORTEN_H

#include <stdbool.h>
#include <stddef.h>

/* A length that leaves room for other things on a line. */
#define SHORT_NAME_LENGTH	56

/*
 * A name of C++ or Rust as its programmer would write it, in at most @length bytes:
 * "map<long, long>::operator[]". Any other name is copied whole. The caller frees
 * the result, which is NULL if memory runs out.
 */
char *name__shorten(const char *name, size_t length);

/* Stands between a function and one that it calls, in a label. */
#define NAME_CALLS		" > "

/* What Go's source says for "[]example.org/search/index.Entry": "[]index.Entry". Freed as above. */
char *name__in_package(const char *name);

#endif /* __PERF_MEMLOC_SHORTEN_H */
