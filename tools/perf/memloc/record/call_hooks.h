/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALL_HOOKS_H
#define __PERF_MEMLOC_CALL_HOOKS_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>
#include "memloc/record/tracepoint.h"

struct call_hooks;
struct evsel;
struct perf_thread_map;

enum traced_call {
	CALL_MUNMAP,
	CALL_MREMAP,
	CALL_MREMAP_RETURN,
	CALL_MADVISE,
	CALL_MAX,
};

#if defined(HAVE_LIBBPF_SUPPORT) && defined(__x86_64__)

/*
 * Hooks the first @nr_calls calls for the processes of @threads, and for all that they
 * start from now on. @points has each call's tracepoint, whose id may be 0. Returns NULL
 * if this kernel or user cannot.
 */
struct call_hooks *call_hooks__new(struct perf_thread_map *threads,
				   const struct tracepoint *points, int nr_calls);
void call_hooks__delete(struct call_hooks *hooks);

/*
 * Sends @call's samples to @output, a bpf-output event that is open on each CPU. Their
 * raw data is a u64 for each of the first arguments, or one for the result.
 */
int call_hooks__connect(struct call_hooks *hooks, enum traced_call call, struct evsel *output);

/* Whether a call may have gone unreported since this was last asked. */
bool call_hooks__missed(struct call_hooks *hooks);

#else

static inline struct call_hooks *call_hooks__new(struct perf_thread_map *threads __maybe_unused,
						 const struct tracepoint *points __maybe_unused,
						 int nr_calls __maybe_unused)
{
	return NULL;
}

static inline void call_hooks__delete(struct call_hooks *hooks __maybe_unused) {}

static inline int call_hooks__connect(struct call_hooks *hooks __maybe_unused,
				      enum traced_call call __maybe_unused,
				      struct evsel *output __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline bool call_hooks__missed(struct call_hooks *hooks __maybe_unused)
{
	return false;
}

#endif
#endif /* __PERF_MEMLOC_CALL_HOOKS_H */
