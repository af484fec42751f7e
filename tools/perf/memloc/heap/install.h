/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_INSTALL_H
#define __PERF_MEMLOC_HEAP_INSTALL_H

/* The bytes of the library, which the assembler takes in. */
extern const char heap_library[], heap_library_end[];

/* Puts the library where programs can load it. Returns its name for LD_PRELOAD, or NULL. */
char *heap_library__install(void);

#endif /* __PERF_MEMLOC_HEAP_INSTALL_H */
