/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_LISTENER_H
#define __PERF_MEMLOC_HEAP_LISTENER_H

/* For --heap. @command is the name of the program that perf runs, or NULL. */
struct listener *heap_listener__new(const char *command);

#endif /* __PERF_MEMLOC_HEAP_LISTENER_H */
