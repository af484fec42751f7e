// SPDX-License-Identifier: GPL-2.0
/* Mapping records, each in a buffer of exactly its size. */
#include <string.h>

#include "memloc/perfdata/mmap3.h"
#include "util/build-id.h"
#include "fuzz.h"

static void convert(const union perf_event *event, u32 type)
{
	static union mmap_buffer buffer;
	const union perf_event *to = mmap_record__convert(event, type, &buffer);
	struct build_id bid;
	static FILE *sink;

	must(to->header.type == type && !mmap_record__fault(to));
	must(!strcmp(mmap_record__name(to), mmap_record__name(event)));
	must(to->mmap.start == event->mmap.start && to->mmap.len == event->mmap.len);
	must(mmap_record__build_id(to, &bid) == !!bid.size && bid.size <= BUILD_ID_SIZE);

	sink = sink ?: fopen("/dev/null", "w");
	if (type == PERF_RECORD_MMAP3)
		mmap3__fprintf(to, sink);
}

int fuzz__mmap3(const u8 *data, size_t size)
{
	static const u32 types[] = { PERF_RECORD_MMAP, PERF_RECORD_MMAP2, PERF_RECORD_MMAP3 };
	union perf_event *event;

	if (size < sizeof(event->header) || size > 0xffff)
		return 0;
	event = memcpy(malloc(size), data, size);
	event->header.type = types[data[0] % 3];
	event->header.size = size;

	if (event->header.type == PERF_RECORD_MMAP3 && (data[1] & 1))
		mmap3__swap(event, data[1] & 2);
	/* The session refuses records of other sizes, which would not make an MMAP3. */
	if (!mmap_record__fault(event) && size % sizeof(u64) == 0) {
		convert(event, PERF_RECORD_MMAP2);
		convert(event, PERF_RECORD_MMAP3);
	}
	free(event);
	return 0;
}
