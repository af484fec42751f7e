/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STREAM_H
#define __PERF_MEMLOC_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include "util/synthetic-events.h"

struct evlist;
struct mem_stream;
struct mmap;
struct perf_session;
struct record_opts;

/**
 * struct mem_source - Where the samples of 'perf mem record' come from.
 * @timer: The first event is the timer, whose samples need their addresses worked out.
 * @hardware: There are events of PEBS, IBS or SPE.
 * @announce: The timer was not the user's choice, so say that it is used.
 * @children: The living descendants of the processes of -p are sampled too.
 * @no_calls: No system call is traced.
 * @python: The command runs Python with its support for perf.
 * @ops: The kinds of access that are sampled, as in struct setup_fact.
 */
struct mem_source {
	bool		timer;
	bool		hardware;
	bool		announce;
	bool		children;
	bool		no_calls;
	bool		python;
	unsigned int	ops;
};

/* @command is the program that perf runs, or NULL. @heap stands for --heap. */
struct mem_stream *mem_stream__new(const struct mem_source *source, const char *command, bool heap);
void mem_stream__delete(struct mem_stream *stream);

/* After the run: the name of the output, or NULL if that is a pipe or nothing was recorded. */
const char *mem_stream__path(const struct mem_stream *stream);

/* Runs 'perf record' with @stream between its ring buffers and its file. */
int cmd_record_through(struct mem_stream *stream, int argc, const char **argv);

/* The hooks of 'perf record', in the order of their calls. With a NULL @stream they do nothing. */
int mem_stream__check(struct mem_stream *stream, struct evlist *evlist, struct record_opts *opts);
int mem_stream__configure(struct mem_stream *stream);
int mem_stream__start(struct mem_stream *stream, struct perf_session *session);
int mem_stream__synthesized(struct mem_stream *stream, const union perf_event *event);
int mem_stream__begin_file(struct mem_stream *stream, const struct perf_tool *tool,
			   perf_event__handler_t write);

/* If so, mem_stream__read() stands in for perf_mmap__push() on all forward ring buffers. */
bool mem_stream__active(const struct mem_stream *stream);
int mem_stream__read(struct mem_stream *stream, bool last, void *to,
		     int push(struct mmap *map, void *to, void *buf, size_t size));
int mem_stream__poll_timeout(const struct mem_stream *stream);
/* Before the last read. See struct recorder for @stopped. */
void mem_stream__end(struct mem_stream *stream, bool stopped);

#endif /* __PERF_MEMLOC_STREAM_H */
