/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CALL_HOOKS_H
#define __PERF_MEMLOC_CALL_HOOKS_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>
#include "memloc/record/notice.h"

struct call_hooks;
struct evsel;
struct perf_thread_map;

#ifdef HAVE_LIBBPF_SUPPORT
#define WITHOUT_HOOKS	"With no BPF"
#else
#define WITHOUT_HOOKS	"As this perf was built without libbpf"
#endif

#if defined(HAVE_LIBBPF_SUPPORT) && defined(__x86_64__)

/*
 * Hooks the calls that change mappings, and if @pages also those that change pages. That is
 * for the processes of @threads, and for all that they start from now on. Returns NULL if
 * this kernel or user cannot.
 */
struct call_hooks *call_hooks__new(struct perf_thread_map *threads, bool pages);
void call_hooks__delete(struct call_hooks *hooks);

/*
 * The outputs are bpf-output events that are open on each CPU, and @pages may be NULL. A
 * sample's raw data is an enum notice_kind and NOTICE_VALUES values, each a u64.
 */
int call_hooks__connect(struct call_hooks *hooks, struct evsel *mappings, struct evsel *pages);

/* Whether a call of any process has gone unreported since this was last asked. */
bool call_hooks__missed(struct call_hooks *hooks);

#else

static inline struct call_hooks *call_hooks__new(struct perf_thread_map *threads __maybe_unused,
						 bool pages __maybe_unused)
{
	return NULL;
}

static inline void call_hooks__delete(struct call_hooks *hooks __maybe_unused) {}

static inline int call_hooks__connect(struct call_hooks *hooks __maybe_unused,
				      struct evsel *mappings __maybe_unused,
				      struct evsel *pages __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline bool call_hooks__missed(struct call_hooks *hooks __maybe_unused)
{
	return false;
}

#endif
#endif /* __PERF_MEMLOC_CALL_HOOKS_H */
