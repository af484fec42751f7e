/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PROBE_H
#define __PERF_MEMLOC_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct evlist;
struct evsel;
struct option;
struct target;

/* What this kernel, CPU and user can do. Both texts are empty if it works. */
struct probe_result {
	bool	ok;
	char	reason[256];
	char	remedy[256];
};

/* Each of these tries it, fills in the result and returns result->ok. */
bool probe__hardware_sampling(struct probe_result *result);
/* Some CPUs, such as Nehalem and Westmere, sample only loads. */
bool probe__hardware_stores(struct probe_result *result);
bool probe__timer_sampling(struct probe_result *result);
bool probe__pagemap_frames(struct probe_result *result);

/* Whether the kernel can say how large the page at a sample's data address is. */
bool probe__page_sizes(void);

/* Whether the kernel lists "phys_addr", "mremap" or "mmap3" in sysfs. */
bool probe__kernel_has(const char *feature);

void probe_result__print_error(const struct probe_result *result);

/* Whether this user may not sample that process, whatever perf_event_paranoid says. */
bool probe__is_forbidden(pid_t pid);

/*
 * Why an event that samples data addresses did not open. Returns the length of
 * the message, or 0 for another kind of event or a cause that is not known.
 */
int probe__open_strerror(struct evsel *evsel, struct target *target, int err,
			 char *msg, size_t size);

/* Whether evsel__fallback() may go on after @err. Warns if that loses the data addresses. */
bool probe__allow_fallback(struct evsel *evsel, int err);

/* parse_events_option(), but a memory event that this machine lacks gets its reason and exits. */
int probe__parse_record_events(const struct option *opt, const char *events, int unset);

/* Names better events if these cannot give physical addresses. Negative: do not record. */
int probe__check_phys_events(struct evlist *evlist);

/* perf mem probe */
int probe__command(int argc, const char **argv);

#endif /* __PERF_MEMLOC_PROBE_H */
