/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_NEXT_H
#define __PERF_MEMLOC_PRELOAD_NEXT_H

#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

typedef void *next_function(u64 first, ...);

/**
 * struct next - The function that the program would have called without this library.
 * @name: Its symbol.
 * @function: Its address, once it has been found. Every hooked function takes at most
 *	six integers or pointers and returns at most one, so one type serves for all.
 * @is_direct: It is part of an allocator that has replaced glibc's, and calls no other
 *	hook. In contrast, libstdc++'s operator new calls malloc(), and is recorded there.
 * @found_before: The one that was looked up before it.
 */
struct next {
	const char	*name;
	next_function	*function;
	bool		is_direct;
	struct next	*found_before;
};

/* Where this library and a replacement allocator lie. Their own calls are not recorded. */
extern struct bounds own_code HIDDEN, allocator_code HIDDEN;

bool next__look_up(struct next *next);

/* Returns false if no library defines the function. */
static __always_inline bool next__find(struct next *next)
{
	return likely(load_acquire(&next->function)) || next__look_up(next);
}

/* For a function that every libc has. */
static __always_inline next_function *next__need(struct next *next)
{
	next__find(next);
	return next->function;
}

/* After dlclose(), which may have taken the C++ library away. */
void next__forget_unloaded(void);

/*
 * The hooks of new and delete record nothing unless the allocator defines those. Left
 * in place, they would stand between a plugin and the operators that it brings. And the
 * hook of a function that no library has would tell dlsym() of an allocator that is absent.
 */
void next__withdraw_idle_hooks(void);

/* What keeps this program's allocations from being followed, if anything. */
enum heap_obstacle next__obstacle(void);

static __always_inline bool caller__is_program(const struct caller *caller)
{
	return !bounds__has(&own_code, caller->ip) && !bounds__has(&allocator_code, caller->ip);
}

/* Starts the definition of the function that the program gets for @symbol. */
#define STAND_IN(symbol, ...)						\
	EXPORTED void *hook_##symbol(__VA_ARGS__) asm(#symbol);		\
	void *hook_##symbol(__VA_ARGS__)

/* The same for one that goes on to the function that it stands in for. */
#define HOOK(symbol, ...)						\
	static struct next next_##symbol = { .name = #symbol };		\
	STAND_IN(symbol, __VA_ARGS__)

/* A look-up takes the loader's lock, which a signal handler or a forked child may not get. */
#define EARLY_HOOK(symbol, ...)						\
	static struct next next_##symbol;				\
	static __attribute__((constructor)) void find_##symbol(void)	\
	{								\
		next__find(&next_##symbol);				\
	}								\
	HOOK(symbol, __VA_ARGS__)

#endif /* __PERF_MEMLOC_PRELOAD_NEXT_H */
