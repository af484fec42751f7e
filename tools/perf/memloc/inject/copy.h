/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COPY_H
#define __PERF_MEMLOC_COPY_H

#include <stdbool.h>
#include "memloc/inject/pipe.h"

/**
 * struct inject_copy - What it takes for perf inject to pass its input on faithfully.
 * @plain: No option changes the records, so nothing needs to be looked up.
 * @session: The input.
 * @output: The output.
 * @formats: The tracepoint formats that came in a pipe.
 * @copier: Gives the features of the input's header, in this machine's byte order.
 * @raw: Gives them as they are in the input's file.
 */
struct inject_copy {
	bool			plain;
	struct perf_session	*session;
	struct perf_data	*output;
	struct feature_bytes	formats;
	struct feat_copier	copier;
	struct feat_copier	*raw;
};

/* Call once the session is open. @changes: an option has perf inject follow the mappings. */
void inject_copy__start(struct inject_copy *copy, struct perf_session *session,
			struct perf_data *output, bool changes);
void inject_copy__exit(struct inject_copy *copy);

/* The copier to write a header with, in place of @raw. */
struct feat_copier *inject_copy__features(struct inject_copy *copy, struct feat_copier *raw);
/* Makes a record ready to be written, and returns it. */
union perf_event *inject_copy__record(struct inject_copy *copy, union perf_event *event,
				      const struct perf_sample *sample);
/* Handles a TRACING_DATA record. Returns the size of the formats that follow it. */
int inject_copy__tracing_data(struct inject_copy *copy, union perf_event *event);

#endif /* __PERF_MEMLOC_COPY_H */
