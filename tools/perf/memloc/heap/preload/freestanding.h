/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_FREESTANDING_H
#define __PERF_MEMLOC_PRELOAD_FREESTANDING_H

/*
 * This library runs inside the profiled program, and must not change its behaviour.
 * It never allocates, not even through dlsym() or thread-local storage, since that
 * would move the program's blocks. It makes its own system calls, which leave errno
 * alone and are no cancellation points. It takes no lock, and keeps no descriptor.
 * Once the program runs, a seccomp filter may kill it for a system call of ours: see
 * process__may_call().
 * It is linked against nothing, so it asks for no version of any symbol.
 */

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <linux/compiler.h>
#include <linux/types.h>

#define PAGE_BYTES	4096UL
#define EXPORTED	__attribute__((visibility("default")))
#define HIDDEN		__attribute__((visibility("hidden")))

/* The linker defines it, as the end of this library. */
extern char _end[] HIDDEN;

#define load_acquire(p)		__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_release(p, value)	__atomic_store_n(p, value, __ATOMIC_RELEASE)

/* Returns a negative error code on failure. */
static inline long raw_syscall(long nr, long a, long b, long c, long d, long e, long f)
{
	register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;

	asm volatile("syscall" : "+a"(nr) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
	return nr;
}

#define padded_syscall(nr, a, b, c, d, e, f, ...) \
	raw_syscall(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define sys(name, ...)	padded_syscall(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0)

/**
 * struct caller - What a hook's own frame pointer points to. The caller's stack follows.
 * @bp: The caller's rbp.
 * @ip: The return address.
 */
struct caller {
	u64	bp, ip;
};

#define CALLER	((const struct caller *)__builtin_frame_address(0))

static __always_inline u64 stack_pointer(void)
{
	u64 sp;

	asm("mov %%rsp, %0" : "=r"(sp));
	return sp;
}

/* The address of this thread's control block, which is its pthread_t. */
static __always_inline u64 this_thread(void)
{
	u64 thread;

	asm("mov %%fs:0, %0" : "=r"(thread));
	return thread;
}

static inline u64 whole_pages(u64 size)
{
	return (size + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
}

/* The addresses from @start up to, but not including, @end. */
struct bounds {
	u64	start, end;
};

static inline bool bounds__has(const struct bounds *bounds, u64 addr)
{
	return addr - bounds->start < bounds->end - bounds->start;
}

/* Returns what follows @prefix in @text, or NULL if @text starts otherwise. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

#endif /* __PERF_MEMLOC_PRELOAD_FREESTANDING_H */
