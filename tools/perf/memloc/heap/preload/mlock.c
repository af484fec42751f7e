// SPDX-License-Identifier: GPL-2.0
/* Keeps this library's memory out of mlockall(), and out of the limit on it. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/proc_file.h"
#include "memloc/heap/preload/process.h"

/**
 * struct locking - An mlockall() that is done one mapping at a time.
 * @flags: Its argument.
 * @size: The size of the program's mappings.
 */
struct locking {
	int	flags;
	u64	size;
};

static struct bounds shared_memory(void)
{
	struct wire *wire = program.wire;

	return (struct bounds){ (u64)wire, wire ? (u64)(wire + 1) : 0 };
}

/* The range in a line of /proc/PID/maps. It is empty unless the mapping is the program's. */
static struct bounds programs_range(const char *line)
{
	struct bounds range, shared = shared_memory();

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
	struct bounds shared = shared_memory();
	long err;

	next__find(&next_mlockall);
	if (!process__may_call(/*may_be_vforked=*/false))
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
