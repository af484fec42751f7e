/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REWRITE_H
#define __PERF_MEMLOC_REWRITE_H

#include <linux/types.h>

struct changes;
struct evsel;
struct perf_sample;
struct rewriter;
struct spaces;
struct strbuf;
struct timer_facts;
union perf_event;

/*
 * Adds what the sampler needs to @evsel, a configured cpu-clock event. The accesses
 * with one of the PERF_MEM_OP_* bits in @ops are kept. @from_pagemap has
 * PERF_SAMPLE_PHYS_ADDR and PERF_SAMPLE_DATA_PAGE_SIZE, or not. With @deep, -g keeps
 * enough of the stack to get through Python's libraries.
 */
struct rewriter *rewriter__new(struct evsel *evsel, unsigned int ops, u64 from_pagemap, bool deep);
void rewriter__delete(struct rewriter *rewriter);

/* The event is open: from now on its attr describes what is written, not what is read. */
void rewriter__opened(struct rewriter *rewriter);

/*
 * A round rewrites its samples in time order, appending them to @out, and looks
 * up their pages. It finishes once @changes has all that happened until then.
 * What is read from a process after @deadline, by rdclock(), is not believed.
 *
 * rewriter__add() fills in @sample and @facts. It returns 1 if the sample was written,
 * 0 if it is of a kind that is not kept, or an error.
 */
void rewriter__begin(struct rewriter *rewriter, u64 deadline);
int rewriter__add(struct rewriter *rewriter, struct spaces *spaces, union perf_event *event,
		  struct perf_sample *sample, struct timer_facts *facts, struct strbuf *out);
/* As timer_sampler__last_registers(). */
const u64 *rewriter__registers(const struct rewriter *rewriter);
void rewriter__look_up(struct rewriter *rewriter);
void rewriter__finish(struct rewriter *rewriter, const struct changes *changes, struct strbuf *out);

#endif /* __PERF_MEMLOC_REWRITE_H */
