// SPDX-License-Identifier: GPL-2.0
/* The calls by which a program may give up the clock, shift it, or limit itself. */
#include <sys/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/padding.h"
#include "memloc/heap/preload/process.h"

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

EARLY_HOOK(prctl, int option, u64 mode, u64 filter, u64 d, u64 e)
{
	expect_prctl(option, mode, filter);
	return next__need(&next_prctl)(option, mode, filter, d, e);
}

EARLY_HOOK(unshare, u64 flags)
{
	program.may_shift_clock |= flags & CLONE_NEWTIME;
	return next__need(&next_unshare)(flags);
}

EARLY_HOOK(setns, int fd, int type)
{
	program.may_shift_clock |= !type || (type & CLONE_NEWTIME);
	return next__need(&next_setns)(fd, type);
}

/*
 * It must end in a tail call, since the system call may be clone() or vfork(). That also
 * leaves a last argument on the stack as it is. To pass it on would write to that word,
 * which for a shorter call is a variable of the caller.
 */
EARLY_HOOK(syscall, long nr, u64 a, u64 b, u64 c, u64 d, u64 e)
{
	if (nr == SYS_prlimit64 && limit__needs_padding(b))
		return limit__pad(a, b, (u64 *)c, (u64 *)d);
	if (nr == SYS_unshare || nr == SYS_setns)
		program.may_shift_clock = true;
	if (nr == SYS_prctl)
		expect_prctl(a, b, c);
	/* libseccomp asks whether the call exists with flags that the strict mode refuses. */
	if (nr == SYS_seccomp && (u32)a <= SECCOMP_SET_MODE_FILTER)
		expect_seccomp((u32)a == SECCOMP_SET_MODE_STRICT && !(u32)b, c);
	return next__need(&next_syscall)(nr, a, b, c, d, e);
}
