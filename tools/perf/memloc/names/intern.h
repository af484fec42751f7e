/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INTERN_H
#define __PERF_MEMLOC_INTERN_H

#include <linux/compiler.h>

/*
 * String interning: equal texts get one pointer, which stays valid until perf ends. These
 * return NULL if memory runs out, and are for one thread. intern() takes over @text,
 * which may be NULL.
 */
const char *intern(char *text);
__printf(1, 2) const char *internf(const char *format, ...);

#endif /* __PERF_MEMLOC_INTERN_H */
