/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DIAGNOSE_H
#define __PERF_MEMLOC_DIAGNOSE_H

#include <linux/compiler.h>
#include <linux/perf_event.h>
#include "memloc/probe/probe.h"

/* Only a perf that has the timer sampler offers it as a remedy. */
#if defined(__x86_64__) && defined(HAVE_ZYDIS_SUPPORT)
#define HAS_TIMER	true
#define OR_TIMER	", or use the timer sampler"
#else
#define HAS_TIMER	false
#define OR_TIMER	""
#endif

/* These return result->ok, so that a probe can end with them. */
bool probe_result__yes(struct probe_result *result);
__printf(3, 4)
bool probe_result__no(struct probe_result *result, const char *remedy, const char *reason, ...);

/* A disabled software event of this thread in user mode: the least that one can ask for. */
struct perf_event_attr probe__software_attr(__u64 config, __u64 sample_type);

/* Opens an event on this thread. Returns its descriptor or -errno. */
int probe__open(struct perf_event_attr *attr, int group_fd);
/* The same, and closes it. Returns 0 or -errno. */
int probe__try_open(struct perf_event_attr attr);
/* The same for a harmless event with these sample fields. */
int probe__try_sample_type(__u64 sample_type);

/* Fills in the one cause of the positive errno @err. Returns false if it finds none. */
bool probe__diagnose(const struct perf_event_attr *attr, bool cpu_wide, int err,
		     struct probe_result *result);

/* Says no, with the cause of @err or else the error itself. */
bool probe_result__refused(struct probe_result *result, const struct perf_event_attr *attr,
			   const char *what, int err);

#endif /* __PERF_MEMLOC_DIAGNOSE_H */
