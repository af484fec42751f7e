/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_NEWER_H
#define __PERF_MEMLOC_NEWER_H

#include <linux/perf_event.h>
#include <linux/types.h>

/*
 * Since Linux 6.19, a sample in the kernel can leave out the user's calls. Its chain then ends
 * in a marker and a cookie. A record with the cookie follows when the thread leaves the kernel.
 * This is that record as a PERF_RECORD_EVENT_UPDATE, which tools copy or skip. "deferred" in ASCII.
 */
#define DEFERRED_CHAIN_UPDATE		0x6465727265666564ULL

struct deferred_chain_update {
	struct perf_event_header header;
	u64 type, id;
	u64 cookie;
	u64 ips[];
};

struct input;
struct perf_file_section;
struct perf_header;
struct perf_session;
union perf_event;

int newer__check_attr(const struct input *in, u64 offset, const void *attr, u32 size);
int newer__read_attr(int fd, const struct perf_header *header, struct perf_event_attr *attr,
		     struct perf_file_section *ids);

int newer__translate(struct perf_session *session, union perf_event **event, u64 offset,
		     const char *path);

#endif /* __PERF_MEMLOC_NEWER_H */
