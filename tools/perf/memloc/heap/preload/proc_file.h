/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_PROC_FILE_H
#define __PERF_MEMLOC_PRELOAD_PROC_FILE_H

#include "memloc/heap/preload/freestanding.h"

/* Passes the start of each line to @visit. Returns whether the file was read to its end. */
bool proc_file__each_line(const char *path, void visit(const char *line, void *arg), void *arg);

/* Reads a number, and moves @text past it and the character that ends it. */
u64 take_number(const char **text, unsigned int base);
/* Writes @value so that it ends before @end. */
void put_number(char *end, u64 value, unsigned int base);

#endif /* __PERF_MEMLOC_PRELOAD_PROC_FILE_H */
