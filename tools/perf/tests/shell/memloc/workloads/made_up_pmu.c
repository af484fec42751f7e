// SPDX-License-Identifier: GPL-2.0
/*
 * A preloaded library that lets perf take its path for PEBS or IBS on any x86
 * machine. Build it with -DVENDOR="GenuineIntel" or "AuthenticAMD". SYSFS_PATH
 * names the made-up PMU, whose events the kernel then counts as page faults:
 * those have a data address, a physical address and a page size too.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#define MADE_UP_TYPE	77

/* perf asks the CPU itself for its name, and then keeps a copy. */
char *strdup(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = malloc(size);

	if (copy)
		memcpy(copy, text, size);
	if (copy && (!strncmp(text, "GenuineIntel,", 13) || !strncmp(text, "AuthenticAMD,", 13)))
		memcpy(copy, VENDOR, strlen(VENDOR));
	return copy;
}

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	long arg[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);

	if (number == SYS_perf_event_open && *(__u32 *)arg[0] == MADE_UP_TYPE) {
		attr = *(struct perf_event_attr *)arg[0];
		attr.size = sizeof(attr);
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
		arg[0] = (long)&attr;
	}
	return real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}
