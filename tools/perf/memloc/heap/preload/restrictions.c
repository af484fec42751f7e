// SPDX-License-Identifier: GPL-2.0
/* The calls after which this library's memory or system calls would be held against the program. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <linux/seccomp.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/proc_file.h"
#include "memloc/heap/preload/process.h"
#include "memloc/heap/preload/restrictions.h"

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
	/* A sanitizer ignores the call, for its terabytes of shadow. A filter may kill for ours. */
	if (next__obstacle() == HEAP_SANITIZER || !process__may_call(/*waits=*/true))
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

/*
 * A limit on memory is set higher by what we have mapped, and is read back without that.
 * A program that inherits it through exec tells by its low bits, which the kernel ignores.
 */
static struct padded_limit {
	u64	asked, given;
} padded_limits[2][2];

static u64 padding(int resource)
{
	u64 size = own_code.end - own_code.start + (resource == RLIMIT_AS) * sizeof(struct wire);

	return (size | (PAGE_BYTES - 1)) + 1 + PADDED_MARK;
}

static u64 unpadded(int resource, bool is_hard, u64 limit)
{
	const struct padded_limit *last = &padded_limits[resource == RLIMIT_AS][is_hard];

	if (limit == last->given)
		return last->asked;
	if ((limit & PADDED_MASK) == PADDED_MARK && limit >= padding(resource))
		return limit - padding(resource);
	return limit;
}

static bool needs_padding(int resource)
{
	return resource == RLIMIT_AS || resource == RLIMIT_DATA;
}

/* As prlimit(), which is also what glibc calls for getrlimit() and setrlimit(). */
static noinline void *pad_limit(int resource, const u64 asked[2], u64 old[2])
{
	u64 given[2], before[2];
	long err;

	for (int i = 0; asked && i < 2; i++)
		given[i] = asked[i] > ~0ULL - padding(resource) ? asked[i] :
			   (asked[i] & ~PADDED_MASK) + padding(resource);
	err = sys(prlimit64, 0, resource, asked ? given : NULL, before);

	/* A hard limit that was set without us leaves no room above it. */
	if (err == -EPERM && asked && !sys(prlimit64, 0, resource, NULL, before) &&
	    asked[1] <= unpadded(resource, /*is_hard=*/true, before[1])) {
		given[1] = before[1];
		given[0] = given[0] < given[1] ? given[0] : given[1];
		err = sys(prlimit64, 0, resource, given, NULL);
	}
	if (err) {
		errno = -err;
		return (void *)-1;
	}
	for (int i = 0; i < 2; i++) {
		u64 was = unpadded(resource, i, before[i]);

		if (asked)
			padded_limits[resource == RLIMIT_AS][i] =
				(struct padded_limit){ asked[i], given[i] };
		if (old)
			old[i] = was;
	}
	return NULL;
}

static const int resources[] = { RLIMIT_AS, RLIMIT_DATA };

void limits__unpad(int pid)
{
	for (size_t i = 0; i < 2; i++) {
		u64 given[2] = {}, asked[2];

		sys(prlimit64, pid, resources[i], NULL, given);
		asked[0] = unpadded(resources[i], /*is_hard=*/false, given[0]);
		asked[1] = unpadded(resources[i], /*is_hard=*/true, given[1]);
		if (asked[0] != given[0] || asked[1] != given[1])
			sys(prlimit64, pid, resources[i], asked, NULL);
	}
}

char *limits__unpad_in_shell(char *text)
{
	for (size_t i = 0; i < 2; i++) {
		u64 given[2] = {};

		sys(prlimit64, 0, resources[i], NULL, given);
		for (int is_hard = 0; is_hard < 2; is_hard++) {
			u64 asked = unpadded(resources[i], is_hard, given[is_hard]);

			if (asked == given[is_hard])
				continue;
			__builtin_memcpy(text, ULIMIT, sizeof(ULIMIT));
			text[sizeof("ulimit ")] = "SH"[is_hard];
			text[sizeof("ulimit -")] = "vd"[i];
			text += sizeof(ULIMIT) - 1;
			put_number(text - 2, asked / 1024, 10);
		}
	}
	return text;
}

/* Another process may not have this library, so its limit is set as it is. */
static noinline void *pad_limit_of(int pid, int resource, const u64 asked[2], u64 old[2])
{
	long err;

	if (!pid || (process__may_call(/*waits=*/true) && pid == sys(getpid, 0)))
		return pad_limit(resource, asked, old);
	err = sys(prlimit64, pid, resource, asked, old);
	if (err) {
		errno = -err;
		return (void *)-1;
	}
	for (int i = 0; old && i < 2; i++)
		old[i] = unpadded(resource, i, old[i]);
	return NULL;
}

HOOK(getrlimit, int resource, u64 *old)
{
	return needs_padding(resource) ? pad_limit(resource, NULL, old) :
					 next__need(&next_getrlimit)(resource, old);
}

HOOK(setrlimit, int resource, const u64 *new)
{
	return needs_padding(resource) ? pad_limit(resource, new, NULL) :
					 next__need(&next_setrlimit)(resource, new);
}

HOOK(prlimit, int pid, int resource, const u64 *new, u64 *old)
{
	return needs_padding(resource) ? pad_limit_of(pid, resource, new, old) :
	       next__need(&next_prlimit)(pid, resource, new, old);
}

/* On x86-64 these are the same. */
asm(".globl getrlimit64, setrlimit64, prlimit64\n"
	"getrlimit64 = getrlimit; setrlimit64 = setrlimit; prlimit64 = prlimit");

/* Without a @filter, a call for that mode only asks what the kernel supports. */
static void expect_seccomp(bool is_strict, u64 filter)
{
	if (is_strict)
		process__stop(HEAP_NO_CLOCK);
	else if (filter)
		process__expect_filter();
}

static void expect_prctl(int option, u64 mode, u64 filter)
{
	if (option == PR_SET_SECCOMP)
		expect_seccomp(mode == SECCOMP_MODE_STRICT, filter);
	/* This precedes a filter, which may then come by a system call that passes no hook. */
	if (option == PR_SET_NO_NEW_PRIVS)
		process__expect_filter();
	if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
		process__stop(HEAP_NO_CLOCK);
}

HOOK(prctl, int option, u64 mode, u64 filter, u64 d, u64 e)
{
	expect_prctl(option, mode, filter);
	return next__need(&next_prctl)(option, mode, filter, d, e);
}

/*
 * It must end in a tail call, since the system call may be clone() or vfork(). That also
 * leaves a last argument on the stack as it is. To pass it on would write to that word,
 * which for a shorter call is a variable of the caller.
 */
HOOK(syscall, long nr, u64 a, u64 b, u64 c, u64 d, u64 e)
{
	if (nr == SYS_prlimit64 && needs_padding(b))
		return pad_limit_of(a, b, (u64 *)c, (u64 *)d);
	if (nr == SYS_prctl)
		expect_prctl(a, b, c);
	/* libseccomp asks whether the call exists with flags that the strict mode refuses. */
	if (nr == SYS_seccomp && (u32)a <= SECCOMP_SET_MODE_FILTER)
		expect_seccomp((u32)a == SECCOMP_SET_MODE_STRICT && !(u32)b, c);
	return next__need(&next_syscall)(nr, a, b, c, d, e);
}

/* A look-up takes the loader's lock, which a signal handler or a forked child may not get. */
static __attribute__((constructor)) void look_up_early(void)
{
	struct next *all[] = { &next_prctl, &next_syscall, &next_getrlimit, &next_setrlimit,
			       &next_prlimit, NULL };

	next__find_all(all);
}
