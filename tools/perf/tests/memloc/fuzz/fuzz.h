/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TESTS_MEMLOC_FUZZ_H
#define __PERF_TESTS_MEMLOC_FUZZ_H

#include <stddef.h>
#include <stdlib.h>
#include <linux/types.h>

/* Unlike assert(), this stays in every build. */
#define must(condition)	((condition) ? (void)0 : abort())

/* Of libFuzzer and the linker. */
int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*target)(const u8 *data, size_t size));
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);

/* The path of a file that holds these bytes until the next call. */
const char *fuzz__file(const u8 *data, size_t size);

int fuzz__access(const u8 *data, size_t size);
int fuzz__dram_map(const u8 *data, size_t size);
int fuzz__mmap3(const u8 *data, size_t size);
int fuzz__salvage(const u8 *data, size_t size);
int fuzz__types(const u8 *data, size_t size);

#endif /* __PERF_TESTS_MEMLOC_FUZZ_H */
