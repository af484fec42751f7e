/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PIPE_H
#define __PERF_MEMLOC_PIPE_H

#include "util/header.h"
#include "util/synthetic-events.h"

struct perf_data;

/* A header feature's bytes. Starts zeroed; the owner frees data. */
struct feature_bytes {
	struct feat_writer	writer;
	void			*data;
	size_t			size;
};

/*
 * Turns the header of the session's file into the records that begin a pipe.
 * What @copier provides describes the recorded machine rather than this one.
 */
int inject_pipe__write_header(struct perf_session *session, struct feat_copier *copier,
			      struct perf_data *output, perf_event__handler_t write);

/*
 * Takes the tracepoint formats that follow @event in a pipe. They go on to a
 * pipe at once, and into @formats for the header of a file. Returns their size.
 */
int inject_pipe__tracing_data(struct perf_session *session, union perf_event *event,
			      struct perf_data *output, struct feature_bytes *formats);

#endif /* __PERF_MEMLOC_PIPE_H */
