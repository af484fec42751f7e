/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TIME_SPANS_H
#define __PERF_MEMLOC_TIME_SPANS_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_session;
struct strbuf;

/**
 * struct time_spans - What --time keeps. All zeroes is for no such option.
 * @typed: Its text.
 * @all: The spans, on perf's clock once the recording has started.
 * @nr: How many they are.
 * @have_units: Whether they count from the start of the recording.
 * @matched: Whether a sample has been in one.
 * @origin: When the recording starts.
 * @first: The time of the first sample, kept or not.
 * @last: That of the last.
 */
struct time_spans {
	const char			*typed;
	struct perf_time_interval	*all;
	int				nr;
	bool				have_units, matched;
	u64				origin, first, last;
};

/* Whether @text is like "1.5s,3s", which perf's own reports do not take. */
bool time_spans__have_units(const char *text);

/* @text may be NULL. This prints its errors. */
int time_spans__init(struct time_spans *spans, const char *text, struct perf_session *session);
void time_spans__exit(struct time_spans *spans);
/* Call this once, before the first sample. */
void time_spans__start(struct time_spans *spans, u64 origin);
bool time_spans__have(const struct time_spans *spans, u64 time);
/* The same for a sample, which it remembers for the functions below. */
bool time_spans__keep(struct time_spans *spans, u64 time);

/* These are for after the last sample. Whether a span ends at a set time, before the run does. */
bool time_spans__stop_early(const struct time_spans *spans);
/* Appends that no sample is in the spans, and what to give instead. */
int time_spans__explain(const struct time_spans *spans, struct strbuf *to);

#endif /* __PERF_MEMLOC_TIME_SPANS_H */
