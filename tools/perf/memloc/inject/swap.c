// SPDX-License-Identifier: GPL-2.0
/*
 * perf inject writes this machine's byte order, so what it copies from a file
 * of the other order must be swapped in full. The session stops short of that:
 * it swaps samples as 64-bit words, and mends pairs of u32 only as it parses.
 */
#include <errno.h>
#include <string.h>
#include <linux/bitops.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/header.h"
#include "util/memswap.h"
#include "util/sample.h"
#include "memloc/inject/swap.h"

#define BEFORE_SAMPLE_TID	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define BEFORE_ID_CPU		(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
				 PERF_SAMPLE_STREAM_ID)
#define BEFORE_SAMPLE_CPU	(BEFORE_SAMPLE_TID | BEFORE_ID_CPU | PERF_SAMPLE_ADDR)

static void exchange_halves(__u64 *word)
{
	*word = *word << 32 | *word >> 32;
}

void inject_swap__record(struct evlist *evlist, union perf_event *event,
			 const struct perf_sample *sample)
{
	struct evsel *evsel = evlist__event2evsel(evlist, event);
	u64 type, before_tid = BEFORE_SAMPLE_TID, before_cpu = BEFORE_SAMPLE_CPU;
	__u64 *words = event->sample.array;

	if (!evsel)
		return;
	type = evsel->core.attr.sample_type;

	if (event->header.type != PERF_RECORD_SAMPLE) {
		size_t id_size = evsel__id_hdr_size(evsel);

		if (!evsel->core.attr.sample_id_all ||
		    event->header.size < sizeof(event->header) + id_size)
			return;
		words = (void *)event + event->header.size - id_size;
		before_tid = 0;
		before_cpu = BEFORE_ID_CPU;
	}

	if (type & PERF_SAMPLE_TID)
		exchange_halves(&words[hweight64(type & before_tid)]);
	if (type & PERF_SAMPLE_CPU)
		exchange_halves(&words[hweight64(type & before_cpu)]);
	/* The data itself stays in the order that the tracepoint formats declare. */
	if (sample->raw_data)
		memcpy(sample->raw_data - sizeof(u32), &sample->raw_size, sizeof(u32));
}

int inject_swap__feature(int feat, void *data, size_t size)
{
	switch (feat) {
	case HEADER_TRACING_DATA:
		return 0;
	case HEADER_HOSTNAME:
	case HEADER_OSRELEASE:
	case HEADER_VERSION:
	case HEADER_ARCH:
	case HEADER_CPUDESC:
	case HEADER_CPUID:
		/* The length of the string. */
		mem_bswap_32(data, size < sizeof(u32) ? 0 : sizeof(u32));
		return 0;
	case HEADER_NRCPUS:
		mem_bswap_32(data, size - size % sizeof(u32));
		return 0;
	case HEADER_TOTAL_MEM:
	case HEADER_CLOCKID:
		mem_bswap_64(data, size - size % sizeof(u64));
		return 0;
	default:
		pr_warning_once("The input has the other byte order: its topology, PMU, clock and BPF descriptions are left out.\n");
		return -EINVAL;
	}
}
