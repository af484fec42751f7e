/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIMER_SAMPLE_H
#define __PERF_MEMLOC_TIMER_SAMPLE_H

#include <stdbool.h>
#include <linux/bits.h>
#include <linux/types.h>

/*
 * The timer sampler writes cpu-clock samples with PERF_SAMPLE_ADDR and
 * PERF_SAMPLE_DATA_SRC. High bits of data_src, which the kernel leaves zero and
 * readers ignore, say where the address came from or why it is 0. The top four
 * stay clear: 'perf script' would run a 16th digit into the field before it.
 * Recordings hold these numbers: add new ones, never renumber.
 */
#define TIMER_ADDR_SHIFT	56
#define TIMER_ADDR_MASK		15
#define TIMER_PHYS_SHIFT	53
#define TIMER_PHYS_MASK		7
/*
 * The kernel was handling a fault of the thread. Such a TIMER_ADDR_KERNEL sample
 * keeps its IP, and has the address and kind of the access that faulted, if known.
 */
#define TIMER_IN_FAULT		BIT_ULL(52)
/*
 * The sampled registers and the binary do not prove the address. It assumes that a loop
 * went on, or that what was read from the process after the sample had not changed.
 */
#define TIMER_ASSUMED		BIT_ULL(51)

enum timer_addr {
	TIMER_ADDR_NOT_OURS	= 0,	/* not a sample of the timer sampler */

	/* With an address: */
	TIMER_ADDR_STALLED	= 1,	/* the access that the thread was waiting for */
	TIMER_ADDR_CHASED	= 2,	/* the next access of a load that overwrote its base */
	TIMER_ADDR_UPCOMING	= 3,	/* the access that the thread was about to make */
	TIMER_ADDR_RELOADED	= 14,	/* a stall whose pointer was read again from the process */

	/* Without one: */
	TIMER_ADDR_NO_OPERAND	= 4,	/* the instruction does not access memory */
	TIMER_ADDR_KERNEL	= 5,	/* the CPU was in the kernel */
	TIMER_ADDR_SEGMENT	= 6,	/* relative to fs or gs, whose base is not sampled */
	TIMER_ADDR_GATHER	= 7,	/* a gather or scatter: vectors are not sampled */
	TIMER_ADDR_32BIT	= 8,	/* 32-bit code */
	TIMER_ADDR_OVERWRITTEN	= 9,	/* the instruction overwrote its address register */
	TIMER_ADDR_BRANCHED	= 10,	/* more than one instruction could have come before */
	TIMER_ADDR_NO_CODE	= 11,	/* the code could not be read */
	TIMER_ADDR_CODE_CHANGED	= 12,	/* the code was new or changing */
	TIMER_ADDR_UNDECODABLE	= 13,	/* the instruction or its start is not certain */
	TIMER_ADDR_UNMAPPED	= 15,	/* the address was in no mapping */

	TIMER_ADDR_MAX		= 16,
};

/* Why a sample with an address has no physical one. */
enum timer_phys {
	TIMER_PHYS_OK		= 0,	/* it has one, or none was asked for */
	TIMER_PHYS_ABSENT	= 1,	/* the page was not in memory */
	TIMER_PHYS_CHANGED	= 2,	/* the mapping or the page changed before the lookup */
	TIMER_PHYS_EXITED	= 3,	/* the process ended before the lookup */
	TIMER_PHYS_LATE		= 4,	/* the lookup came too late to be trusted */
	TIMER_PHYS_DENIED	= 5,	/* the process's pagemap could not be opened */
	TIMER_PHYS_FAULTING	= 6,	/* the process had too many page faults to watch */
	TIMER_PHYS_MAX		= 8,
};

static inline bool timer_addr__has_address(enum timer_addr how)
{
	return (how >= TIMER_ADDR_STALLED && how <= TIMER_ADDR_UPCOMING) ||
	       how == TIMER_ADDR_RELOADED;
}

static inline enum timer_addr timer_sample__addr_reason(u64 data_src)
{
	return (data_src >> TIMER_ADDR_SHIFT) & TIMER_ADDR_MASK;
}

static inline bool timer_sample__in_fault(u64 data_src)
{
	return data_src & TIMER_IN_FAULT;
}

static inline enum timer_phys timer_sample__phys_reason(u64 data_src)
{
	return (data_src >> TIMER_PHYS_SHIFT) & TIMER_PHYS_MASK;
}

#endif /* __PERF_MEMLOC_TIMER_SAMPLE_H */
