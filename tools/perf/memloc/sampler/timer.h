/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIMER_H
#define __PERF_MEMLOC_TIMER_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct perf_sample;
struct space;
struct strbuf;
struct timer_facts;
struct timer_sampler;

#ifdef HAVE_ZYDIS_SUPPORT

/* The sampler keeps the accesses that have one of the PERF_MEM_OP_* bits in @ops. */
struct timer_sampler *timer_sampler__new(unsigned int ops);
void timer_sampler__delete(struct timer_sampler *timer);

/* The user registers that a sample must have, as in sample_regs_user. */
u64 timer_sampler__registers(void);
/* Of those, the frame pointer, the stack pointer and the IP, in that order. */
u64 timer_sampler__frame_registers(void);
/* The registers for sample_regs_intr. Without them, the kernel's copies get no address. */
u64 timer_sampler__kernel_registers(void);

/*
 * Says that samples have the kernel's whole call chain, with the addresses of @kallsyms.
 * Returns whether that is of use. Without it, faults within system calls are not seen.
 */
bool timer_sampler__use_chains(struct timer_sampler *timer, const char *kallsyms);

/* Starts a round. What is read from a process after @deadline, by rdclock(), is not believed. */
void timer_sampler__begin(struct timer_sampler *timer, u64 deadline);

/*
 * Sets the ip, addr and data_src of @sample to those of the access that its thread
 * waited for, and fills in @facts. @space has the process's mappings at that time, or
 * is NULL. A sample that a page fault has held up becomes the kernel's. Returns false if
 * the access is of a kind that is not kept.
 */
bool timer_sampler__resolve(struct timer_sampler *timer, const struct space *space,
			    struct perf_sample *sample, struct timer_facts *facts);
/* Whether @word can be one in the last sample's process. */
bool timer_sampler__is_return_address(struct timer_sampler *timer, u64 word);
/* The general-purpose registers of the last sample in 64-bit code, by their numbers. */
const u64 *timer_sampler__last_registers(const struct timer_sampler *timer);
/* Appends to @out what the report needs of the last access's code, if no file has it. */
int timer_sampler__save_code(struct timer_sampler *timer, const struct perf_sample *sample,
			     struct strbuf *out);

#else

static inline struct timer_sampler *timer_sampler__new(unsigned int ops __maybe_unused)
{
	return NULL;
}

static inline void timer_sampler__delete(struct timer_sampler *timer __maybe_unused) {}

static inline u64 timer_sampler__registers(void)
{
	return 0;
}

static inline u64 timer_sampler__frame_registers(void)
{
	return 0;
}

static inline u64 timer_sampler__kernel_registers(void)
{
	return 0;
}

static inline bool timer_sampler__use_chains(struct timer_sampler *timer __maybe_unused,
					     const char *kallsyms __maybe_unused)
{
	return false;
}

static inline void timer_sampler__begin(struct timer_sampler *timer __maybe_unused,
					u64 deadline __maybe_unused) {}

static inline bool timer_sampler__resolve(struct timer_sampler *timer __maybe_unused,
					  const struct space *space __maybe_unused,
					  struct perf_sample *sample __maybe_unused,
					  struct timer_facts *facts __maybe_unused)
{
	return false;
}

static inline bool timer_sampler__is_return_address(struct timer_sampler *timer __maybe_unused,
						    u64 word __maybe_unused)
{
	return false;
}

static inline const u64 *
timer_sampler__last_registers(const struct timer_sampler *timer __maybe_unused)
{
	return NULL;
}

static inline int timer_sampler__save_code(struct timer_sampler *timer __maybe_unused,
					   const struct perf_sample *sample __maybe_unused,
					   struct strbuf *out __maybe_unused)
{
	return 0;
}

#endif /* HAVE_ZYDIS_SUPPORT */
#endif /* __PERF_MEMLOC_TIMER_H */
