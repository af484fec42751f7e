// SPDX-License-Identifier: GPL-2.0
/*
 * The fast path for the usual sample. perf's own clears and tests for all that a sample can
 * have, and goes through five layers to deliver it: a third of the time of reading.
 */
#include "util/event.h"
#include "util/memswap.h"
#include "util/sample.h"
#include "memloc/read/flat_sample.h"

#define FLAT_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |	\
			 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |		\
			 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT_TYPE |	\
			 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR |			\
			 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_AUX)

/**
 * struct field_cursor - Goes through the fields of a sample.
 * @type: The fields that it has.
 * @next: The next of them.
 * @end: The end of the record. @next is beyond it if the record is too short.
 */
struct field_cursor {
	u64		type;
	const __u64	*next, *end;
};

static __always_inline u64 take(struct field_cursor *cursor, u64 field, u64 otherwise)
{
	if (!(cursor->type & field))
		return otherwise;
	return cursor->next++ < cursor->end ? cursor->next[-1] : 0;
}

bool flat_sample__parse(struct perf_sample *sample, const struct perf_event_attr *attr,
			union perf_event *event)
{
	struct field_cursor at = {
		.type = attr->sample_type,
		.next = event->sample.array,
		.end = (const __u64 *)event + event->header.size / sizeof(u64),
	};
	union perf_sample_weight weight;
	union u64_swap pair;

	if (event->header.type != PERF_RECORD_SAMPLE || (at.type & ~FLAT_FIELDS))
		return false;

	sample->cpumode = event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->id = take(&at, PERF_SAMPLE_IDENTIFIER, -1ULL);
	sample->ip = take(&at, PERF_SAMPLE_IP, 0);
	pair.val64 = take(&at, PERF_SAMPLE_TID, -1ULL);
	sample->pid = pair.val32[0];
	sample->tid = pair.val32[1];
	sample->time = take(&at, PERF_SAMPLE_TIME, -1ULL);
	sample->addr = take(&at, PERF_SAMPLE_ADDR, 0);
	sample->id = take(&at, PERF_SAMPLE_ID, sample->id);
	pair.val64 = take(&at, PERF_SAMPLE_CPU, -1ULL);
	sample->cpu = pair.val32[0];
	sample->period = take(&at, PERF_SAMPLE_PERIOD, attr->sample_period);
	weight.full = take(&at, PERF_SAMPLE_WEIGHT_TYPE, 0);
	sample->weight = at.type & PERF_SAMPLE_WEIGHT ? weight.full : weight.var1_dw;
	sample->data_src = take(&at, PERF_SAMPLE_DATA_SRC, PERF_MEM_DATA_SRC_NONE);
	sample->phys_addr = take(&at, PERF_SAMPLE_PHYS_ADDR, 0);
	sample->data_page_size = take(&at, PERF_SAMPLE_DATA_PAGE_SIZE, 0);
	sample->aux_sample.size = take(&at, PERF_SAMPLE_AUX, 0);
	sample->aux_sample.data = (void *)at.next;
	return at.next <= at.end && sample->aux_sample.size <= (at.end - at.next) * sizeof(u64);
}
