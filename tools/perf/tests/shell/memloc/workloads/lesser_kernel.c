// SPDX-License-Identifier: GPL-2.0
/*
 * A preloaded library that fails perf_event_open() by what it asks for, which
 * a seccomp filter cannot see. Build it with one of:
 *
 *   -DOLD_KERNEL	as Linux 4.13: no sample field from PHYS_ADDR on, no build ids
 *   -DNO_PMU		as most VMs: no hardware events
 *   -DNO_PEBS		as some: no precise events
 *   -DMACHINE="name"	as NO_PMU, and uname() gives that architecture
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#ifdef MACHINE
#define NO_PMU

int uname(struct utsname *names)
{
	int (*real)(struct utsname *names) = dlsym(RTLD_NEXT, "uname");
	int ret = real(names);

	strcpy(names->machine, MACHINE);
	return ret;
}
#endif

static int refusal(const struct perf_event_attr *attr)
{
#if defined(OLD_KERNEL)
	if (attr->sample_type >= PERF_SAMPLE_PHYS_ADDR || attr->build_id)
		return -EINVAL;
#elif defined(NO_PMU)
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW)
		return -ENOENT;
#elif defined(NO_PEBS)
	if (attr->precise_ip)
		return -EOPNOTSUPP;
#endif
	return 0;
}

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	long arg[6];
	va_list args;
	int err;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);

	err = number == SYS_perf_event_open ? refusal((void *)arg[0]) : 0;
	if (err) {
		errno = -err;
		return -1;
	}
	return real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}
