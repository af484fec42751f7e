// SPDX-License-Identifier: GPL-2.0
/*
 * Linked with --wrap=main, so that one build with the sanitizers is both perf
 * and, when called as fuzz-TARGET, a libFuzzer program.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "fuzz.h"

static const struct {
	const char *name;
	int (*run)(const u8 *data, size_t size);
} targets[] = {
	{ "fuzz-access", fuzz__access },
	{ "fuzz-dram_map", fuzz__dram_map },
	{ "fuzz-mmap3", fuzz__mmap3 },
	{ "fuzz-salvage", fuzz__salvage },
	{ "fuzz-types", fuzz__types },
};

const char *fuzz__file(const u8 *data, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	must(!ftruncate(fd, size) && pwrite(fd, data, size, 0) == (ssize_t)size);
	return path;
}

int __wrap_main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (strcmp(basename(argv[0]), targets[i].name))
			continue;
		page_size = sysconf(_SC_PAGESIZE);
		perf_debug_setup();
		return LLVMFuzzerRunDriver(&argc, &argv, targets[i].run);
	}
	return __real_main(argc, argv);
}
