// SPDX-License-Identifier: GPL-2.0
/* The calls after which this library's memory or system calls would be held against the program. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <linux/seccomp.h>
#include "memloc/heap/preload/events.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/proc_file.h"

/**
 * struct locking - An mlockall() that is done one mapping at a time.
 * @flags: Its argument.
 * @size: The size of the program's mappings.
 */
struct locking {
	int	flags;
	u64	size;
};

/* The range in a line of /proc/PID/maps. It is empty unless the mapping is the program's. */
static struct bounds programs_range(const char *line)
{
	struct bounds range, shared = events__shared_memory();

	range.start = take_number(&line, 16);
	range.end = take_number(&line, 16);
	if ((s64)range.start < 0 || bounds__has(&own_code, range.start) ||
	    bounds__has(&shared, range.start))
		range.end = range.start;
	return range;
}

static void measure_mapping(const char *line, void *locking)
{
	struct bounds range = programs_range(line);

	((struct locking *)locking)->size += range.end - range.start;
}

/* Like mlockall(), this passes over pages that cannot be brought in. */
static void lock_mapping(const char *line, void *locking)
{
	struct bounds range = programs_range(line);

	if (((struct locking *)locking)->flags & MCL_ONFAULT)
		sys(mlock2, range.start, range.end - range.start, MLOCK_ONFAULT);
	else
		sys(mlock, range.start, range.end - range.start);
}

/* Returns false if the program would exceed its limit even without this library. */
static bool lock_programs_mappings(int flags)
{
	struct locking locking = { .flags = flags };
	struct rlimit limit = {};

	if (!proc_file__each_line("/proc/self/maps", measure_mapping, &locking) ||
	    sys(getrlimit, RLIMIT_MEMLOCK, &limit) || locking.size > limit.rlim_cur)
		return false;
	/* Without MCL_FUTURE, the call also takes back an earlier one's. */
	if (flags & MCL_FUTURE ? sys(mlockall, flags & ~MCL_CURRENT) : sys(munlockall, 0))
		return false;
	return proc_file__each_line("/proc/self/maps", lock_mapping, &locking);
}

/* The kernel compares the limit with the size of all mappings, ours too. */
HOOK(mlockall, int flags)
{
	struct bounds shared = events__shared_memory();
	long err;

	next__find(&next_mlockall);
	/* A sanitizer ignores the call, for its terabytes of shadow. A filter may kill for ours. */
	if (events__have_filter() || next__obstacle() == HEAP_SANITIZER)
		return next_mlockall.function(flags);
	err = sys(mlockall, flags);
	if (!err) {
		sys(munlock, own_code.start, own_code.end - own_code.start);
		sys(munlock, shared.start, shared.end - shared.start);
	}
	if (!err || (err == -ENOMEM && lock_programs_mappings(flags)))
		return NULL;
	/* It fails again, and sets errno. */
	return next_mlockall.function(flags);
}

/* Without a @filter, a call for that mode only asks what the kernel supports. */
static void expect_seccomp(bool is_strict, u64 filter)
{
	if (is_strict)
		events__stop_for_strict_seccomp();
	else if (filter)
		events__expect_filter();
}

HOOK(prctl, int option, u64 mode, u64 filter, u64 d, u64 e)
{
	if (option == PR_SET_SECCOMP)
		expect_seccomp(mode == SECCOMP_MODE_STRICT, filter);
	next__find(&next_prctl);
	return next_prctl.function(option, mode, filter, d, e);
}

/*
 * It must end in a tail call, since the system call may be clone() or vfork(). That also
 * leaves a last argument on the stack as it is. To pass it on would write to that word,
 * which for a shorter call is a variable of the caller.
 */
HOOK(syscall, long nr, u64 a, u64 b, u64 c, u64 d, u64 e)
{
	if (nr == SYS_prctl && (u32)a == PR_SET_SECCOMP)
		expect_seccomp(b == SECCOMP_MODE_STRICT, c);
	/* libseccomp asks whether the call exists with flags that the strict mode refuses. */
	if (nr == SYS_seccomp && (u32)a <= SECCOMP_SET_MODE_FILTER)
		expect_seccomp((u32)a == SECCOMP_SET_MODE_STRICT && !(u32)b, c);
	next__find(&next_syscall);
	return next_syscall.function(nr, a, b, c, d, e);
}

/* A look-up takes the loader's lock, which a signal handler or a forked child may not get. */
static __attribute__((constructor)) void look_up_early(void)
{
	next__find(&next_prctl);
	next__find(&next_syscall);
}
