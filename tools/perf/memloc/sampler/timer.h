/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIMER_H
#define __PERF_MEMLOC_TIMER_H

#include <linux/compiler.h>
#include <linux/types.h>

struct changes;
struct evsel;
struct perf_sample;
struct spaces;
struct strbuf;
struct timer_sampler;
union perf_event;

#ifdef HAVE_ZYDIS_SUPPORT

/*
 * Adds what the sampler needs to @evsel, a configured cpu-clock event. It keeps
 * the accesses with one of the PERF_MEM_OP_* bits in @ops. @from_pagemap has
 * PERF_SAMPLE_PHYS_ADDR and PERF_SAMPLE_DATA_PAGE_SIZE, or not.
 */
struct timer_sampler *timer_sampler__new(struct evsel *evsel, unsigned int ops, u64 from_pagemap);
void timer_sampler__delete(struct timer_sampler *timer);

/* The event is open: from now on its attr describes what is written, not what is read. */
void timer_sampler__opened(struct timer_sampler *timer);

/*
 * A round converts its samples in time order, appending them to @out, and looks
 * up their pages. It finishes once @changes has all that happened until then.
 * What is read from a process after @deadline, by rdclock(), is not believed.
 */
void timer_sampler__begin(struct timer_sampler *timer, u64 deadline);
int timer_sampler__convert(struct timer_sampler *timer, struct spaces *spaces,
			   union perf_event *event, struct perf_sample *sample, struct strbuf *out);
void timer_sampler__look_up(struct timer_sampler *timer);
int timer_sampler__finish(struct timer_sampler *timer, const struct changes *changes,
			  struct strbuf *out);

#else

static inline struct timer_sampler *timer_sampler__new(struct evsel *evsel __maybe_unused,
						       unsigned int ops __maybe_unused,
						       u64 from_pagemap __maybe_unused)
{
	return NULL;
}

static inline void timer_sampler__delete(struct timer_sampler *timer __maybe_unused) {}
static inline void timer_sampler__opened(struct timer_sampler *timer __maybe_unused) {}

static inline void timer_sampler__begin(struct timer_sampler *timer __maybe_unused,
					u64 deadline __maybe_unused) {}

static inline int timer_sampler__convert(struct timer_sampler *timer __maybe_unused,
					 struct spaces *spaces __maybe_unused,
					 union perf_event *event __maybe_unused,
					 struct perf_sample *sample __maybe_unused,
					 struct strbuf *out __maybe_unused)
{
	return 0;
}

static inline void timer_sampler__look_up(struct timer_sampler *timer __maybe_unused) {}

static inline int timer_sampler__finish(struct timer_sampler *timer __maybe_unused,
					const struct changes *changes __maybe_unused,
					struct strbuf *out __maybe_unused)
{
	return 0;
}

#endif /* HAVE_ZYDIS_SUPPORT */
#endif /* __PERF_MEMLOC_TIMER_H */
