/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_EMULATE_H
#define __PERF_MEMLOC_EMULATE_H

#include "memloc/code/cfg.h"

#define ITERATIONS	4
/* Made-up values are larger than this, and the constants of a loop are smaller. */
#define MAX_CONSTANT	0x80000000LL

/**
 * struct emulation - How a few iterations of a loop went, on made-up values.
 * @nr: The number of instructions in one iteration.
 * @insns: Those, in the order in which they run.
 * @traces: What each of them accessed.
 * @traces.address: In each iteration, or 0. Only differences matter.
 * @traces.loads: How many loads, one after another, each of those addresses waited for.
 * @traces.index_load: The address of the last of them that moves through memory, or 0.
 * @traces.uses_data: Whether its own result rests on such a load.
 * @traces.inputs: The two inputs of its operation, in each iteration.
 * @advances: By how much each register grew in the last iteration.
 */
struct emulation {
	int			nr;
	struct machine_insn	insns[MAX_ITERATION];
	struct access_trace {
		u64		address[ITERATIONS];
		u32		loads[ITERATIONS];
		u64		index_load;
		bool		uses_data;
		u64		inputs[ITERATIONS][2];
	}			traces[MAX_ITERATION];
	s64			advances[NR_GPRS];
};

/**
 * struct linear - A value that the loop does not change, times @factor, plus @constant.
 * @factor: It is 0 if there is only the constant.
 * @constant: What is added.
 * @reg: The register that holds the value, or REG_NONE if it is in memory.
 * @load: In that case, the index of an instruction that loads it.
 */
struct linear {
	s64	factor, constant;
	u8	reg;
	int	load;
};

/* Runs the innermost loop around @ip, with that as the first instruction. Fails if none is. */
bool emulation__run(struct emulation *loop, const struct cfg *cfg, u64 ip);
/*
 * After that, runs the next loop out, with a single turn of the inner one in each iteration.
 * Returns the index of the branch that ends that turn, or -1 if there is no such loop.
 */
int emulation__run_outer(struct emulation *loop, const struct cfg *cfg);
/* By how much the address of the instruction at @index advances in every iteration, or 0. */
s64 emulation__step(const struct emulation *loop, int index);
/*
 * The index of the comparison or the subtraction whose result a branch tests, and which moves
 * by @pace in each iteration. It is -1 if the loop has no such counter.
 */
int emulation__counter(const struct emulation *loop, s64 *pace);
/*
 * Follows the first instruction's address back through the loads that it rests on, to one that
 * sweeps: b[i] in a[b[i]]. Returns its index, or -1.
 */
int emulation__index_sweep(const struct emulation *loop);
/* Finds which made-up value a step or an address of @loop comes from, and how. */
bool emulation__solve(const struct emulation *loop, s64 number, struct linear *linear);

#endif /* __PERF_MEMLOC_EMULATE_H */
