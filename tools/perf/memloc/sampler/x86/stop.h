/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STOP_H
#define __PERF_MEMLOC_STOP_H

#include "memloc/perfdata/timer_sample.h"
#include "memloc/sampler/x86/routine.h"
#include "memloc/sampler/x86/state.h"

/* A thread that the timer stopped. */
struct stop {
	const struct routine	*routine;	/* holds ip */
	u64			base;		/* the routine's address */
	u64			ip;		/* of the next instruction to run */
	struct x86_state	state;
	/* Of an instruction with two accesses, take one with these PERF_MEM_OP_* bits. */
	unsigned int		prefer;
};

struct access {
	enum timer_addr	how;
	u64		ip;
	u64		addr;		/* 0 where @how says so */
	unsigned int	op;		/* PERF_MEM_OP_*; 0 if the instruction is unknown */
	bool		locked;
};

/* The access that the thread waited for. */
struct access stop__access(const struct stop *stop);

/* The access of @insn when it runs with @state, as @how or with the reason against. */
struct access insn_access(const struct x86_insn *insn, const struct x86_state *state,
			  unsigned int prefer, enum timer_addr how);

/*
 * The next access of @insn, which ran last, if a loop comes back to it. With
 * @hopeful, a loop is taken to go on where registers alone do not tell.
 */
bool stop__chase(const struct stop *stop, const struct x86_insn *insn, bool hopeful,
		 struct access *access);

#endif /* __PERF_MEMLOC_STOP_H */
