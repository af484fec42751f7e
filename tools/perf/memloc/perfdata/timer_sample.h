/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIMER_SAMPLE_H
#define __PERF_MEMLOC_TIMER_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct perf_event_attr;
struct perf_sample;

/* Recordings hold the numbers in this file: add new ones, never renumber. */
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
	TIMER_ADDR_COPIED	= 16,	/* the kernel was copying or clearing the user's buffer */

	TIMER_ADDR_MAX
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
	TIMER_PHYS_MAX
};

/*
 * The kernel was handling a fault of the thread. Such a TIMER_ADDR_KERNEL sample has
 * an IP in the kernel or 0, and the address and kind of the access that faulted, if known.
 */
#define TIMER_IN_FAULT	0x01
/*
 * The sampled registers and the binary do not prove the address. It assumes that a loop
 * went on, or that what was read from the process after the sample had not changed.
 */
#define TIMER_ASSUMED	0x02

/* Only what the loop reads can end it. */
#define TIMER_NO_COUNTER	255
#define TIMER_NO_REUSE	0xffffffff

/**
 * struct timer_facts - What the timer sampler knows of a sample and perf has no field for.
 * @how: An enum timer_addr.
 * @why_no_phys: An enum timer_phys.
 * @flags: The TIMER_* bits above.
 * @iterations: With @step or @progress, n if the loop has about 2 ** (n - 2) iterations left,
 *	by its counter; TIMER_NO_COUNTER; or 0 if that is unknown.
 * @step: The bytes by which a loop advances the address in each iteration, if that is known.
 * @base: For a sample with no address, that of the array which the instruction indexed.
 *	For the kernel's copy, or a fault within a system call, one in the call's buffer.
 * @copy_reuse: For the kernel's copy, how many such samples ago its pages were last seen,
 *	the greater of its two sides; or TIMER_NO_REUSE. The kernel's address is not written.
 * @progress: For an access like a[b[i]], a number that grows by one in each iteration, or 0.
 *
 * This is the sample's PERF_SAMPLE_AUX data, less its trailing words that are 0. So a
 * new field is one more line here: little-endian, with no hidden padding, and 0 where
 * it does not apply.
 */
struct timer_facts {
	u8	how;
	u8	why_no_phys;
	u8	flags;
	u8	iterations;
	s32	step;
	u64	base;
	u32	copy_reuse;
	u32	progress;
} __aligned(8);

static inline bool timer_addr__has_address(enum timer_addr how)
{
	return (how >= TIMER_ADDR_STALLED && how <= TIMER_ADDR_UPCOMING) ||
	       how == TIMER_ADDR_RELOADED;
}

/*
 * Makes @facts the AUX data of @sample, of at least @min_size bytes. It changes @facts
 * to their form in the file.
 */
void timer_facts__attach(struct timer_facts *facts, struct perf_sample *sample, size_t min_size);

/* The facts of a cpu-clock sample, in any version. They are 0 if it is not the sampler's. */
struct timer_facts timer_facts__read(const struct perf_event_attr *attr,
				     const struct perf_sample *sample);

#endif /* __PERF_MEMLOC_TIMER_SAMPLE_H */
