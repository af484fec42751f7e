// SPDX-License-Identifier: GPL-2.0
/*
 * Where a timer sample keeps its facts. Any perf skips AUX data for which it has no
 * decoder, and copies it. PERF_SAMPLE_RAW would crash 'perf data convert --to-json'.
 */
#include <endian.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "util/sample.h"
#include "memloc/perfdata/timer_sample.h"

/* This reason is written as 0, so that most samples need no data at all. */
static enum timer_addr usual_reason(const struct perf_sample *sample)
{
	if (sample->cpumode != PERF_RECORD_MISC_USER)
		return TIMER_ADDR_KERNEL;
	return sample->addr ? TIMER_ADDR_STALLED : TIMER_ADDR_NO_OPERAND;
}

void timer_facts__attach(struct timer_facts *facts, struct perf_sample *sample, size_t min_size)
{
	const u64 *words = (void *)facts;
	size_t size = sizeof(*facts);

	if (facts->how == usual_reason(sample))
		facts->how = 0;
	facts->step = htole32(facts->step);
	facts->base = htole64(facts->base);
	facts->progress = htole32(facts->progress);
	while (size > min_size && !words[size / sizeof(u64) - 1])
		size -= sizeof(u64);
	sample->aux_sample = (struct aux_sample){ .size = size, .data = facts };
}

struct timer_facts timer_facts__read(const struct perf_event_attr *attr,
				     const struct perf_sample *sample)
{
	struct timer_facts facts = {};

	/* For a piece of a hardware trace, the attr would give a size. */
	if ((attr->sample_type & PERF_SAMPLE_AUX) && !attr->aux_sample_size) {
		memcpy(&facts, sample->aux_sample.data,
		       min_t(u64, sample->aux_sample.size, sizeof(facts)));
		facts.step = le32toh(facts.step);
		facts.progress = le32toh(facts.progress);
		facts.base = sample->addr ? 0 : le64toh(facts.base);
		if (!facts.how || facts.how >= TIMER_ADDR_MAX)
			facts.how = usual_reason(sample);
	} else if (sample->data_src >> 56 & 15) {
		/* Version 1 had them in the high bits of data_src. */
		facts.how = sample->data_src >> 56 & 15;
		facts.why_no_phys = sample->data_src >> 53 & 7;
		facts.flags = (sample->data_src >> 52 & 1) * TIMER_IN_FAULT |
			      (sample->data_src >> 51 & 1) * TIMER_ASSUMED;
	}
	if (facts.why_no_phys >= TIMER_PHYS_MAX)
		facts.why_no_phys = TIMER_PHYS_OK;
	return facts;
}
