/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_UNWIND_H
#define __PERF_MEMLOC_UNWIND_H

#include <linux/compiler.h>
#include "memloc/model/key.h"
#include "memloc/model/place.h"

struct regs_dump;
struct stack_dump;

/* DWARF's numbers for the registers of x86-64. */
#define UNWIND_BP	6
#define UNWIND_SP	7
#define UNWIND_IP	16
#define UNWIND_REGS	17

/**
 * struct unwinder - Goes from a function of a stopped thread to its caller.
 * @rules: For each instruction that was met, where its function has saved what.
 * @stack: The copy of the thread's stack.
 * @stack_start: The address at which that copy starts.
 * @regs: The registers, as the current function has them. Unknown ones are 0.
 * @returning: Whether UNWIND_IP is a return address, and so lies after its instruction.
 */
struct unwinder {
	struct hashmap		rules;
	const struct stack_dump	*stack;
	u64			stack_start;
	u64			regs[UNWIND_REGS];
	bool			returning;
};

#ifdef HAVE_LIBDW_SUPPORT
/* With no @regs, it starts at @ip, and stops at a function that keeps a frame pointer. */
void unwinder__start(struct unwinder *unwinder, u64 ip, const struct regs_dump *regs,
		     const struct stack_dump *stack);
/* Moves on to the caller, if that can be known. @code is the current instruction. */
bool unwinder__step(struct unwinder *unwinder, struct instruction code);
void unwinder__exit(struct unwinder *unwinder);
#else
static inline void unwinder__start(struct unwinder *unwinder, u64 ip,
				   const struct regs_dump *regs __maybe_unused,
				   const struct stack_dump *stack __maybe_unused)
{
	unwinder->regs[UNWIND_IP] = ip;
}

static inline bool unwinder__step(struct unwinder *unwinder __maybe_unused,
				  struct instruction code __maybe_unused)
{
	return false;
}

static inline void unwinder__exit(struct unwinder *unwinder __maybe_unused)
{
}
#endif

static inline void unwinder__init(struct unwinder *unwinder)
{
	key_map__init(&unwinder->rules);
}

#endif /* __PERF_MEMLOC_UNWIND_H */
