/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FLAT_SAMPLE_H
#define __PERF_MEMLOC_FLAT_SAMPLE_H

#include <stdbool.h>

struct perf_event_attr;
struct perf_sample;
union perf_event;

/*
 * Parses a sample in our byte order that has only fields of one word, and perhaps AUX data.
 * @sample must be zeroes, or what this has made of them. Returns false for any other record
 * and for a damaged one, which are left to perf.
 */
bool flat_sample__parse(struct perf_sample *sample, const struct perf_event_attr *attr,
			union perf_event *event);

#endif /* __PERF_MEMLOC_FLAT_SAMPLE_H */
