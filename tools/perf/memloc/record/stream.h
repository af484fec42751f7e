/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STREAM_H
#define __PERF_MEMLOC_STREAM_H

#include <stdbool.h>
#include <stddef.h>

struct evlist;
struct mmap;
struct perf_session;
struct record_opts;
union perf_event;

/* What 'perf mem record' wants of the 'perf record' that it runs. */
struct mem_stream_request {
	bool		timer;
	bool		announce;	/* the timer was not the user's choice */
	unsigned int	ops;		/* PERF_MEM_OP_LOAD and PERF_MEM_OP_STORE */
};

void mem_stream__request(const struct mem_stream_request *request);
void mem_stream__release(void);

/* The hooks of 'perf record', in the order of their calls. Without a request they do nothing. */
int mem_stream__check(struct evlist *evlist, struct record_opts *opts);
int mem_stream__configure(struct evlist *evlist);
int mem_stream__start(struct perf_session *session, struct record_opts *opts);
int mem_stream__synthesized(const union perf_event *event);

/* If so, mem_stream__read() stands in for perf_mmap__push() on all forward ring buffers. */
bool mem_stream__active(void);
int mem_stream__read(bool last, void *to,
		     int push(struct mmap *map, void *to, void *buf, size_t size));
int mem_stream__poll_timeout(void);

#endif /* __PERF_MEMLOC_STREAM_H */
