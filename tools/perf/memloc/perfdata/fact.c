// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/strbuf.h"
#include "memloc/perfdata/fact.h"

/* "memloc" in ASCII. perf counts its own update types from 0. */
#define FACT_UPDATE_TYPE	0x636f6c6d656dULL

/*
 * The numbers and the bytes follow. What comes after @id is little-endian on any
 * machine, since a perf that changes a file's byte order does not know of it.
 */
struct fact_record {
	struct perf_event_header	header;
	u64				type;
	u64				id;	/* 0, which stands for the first event */
	u16				version, kind;
	u16				numbers_size, nr_bytes;
	u32				pid, reserved;
	u64				time;
};

int fact__write(const struct fact *fact, struct strbuf *out)
{
	size_t size = sizeof(struct fact_record) + fact->numbers_size + fact->nr_bytes;
	size_t padded = PERF_ALIGN(size, sizeof(u64));
	const struct fact_record record = {
		.header = { .type = PERF_RECORD_EVENT_UPDATE, .size = padded },
		.type = FACT_UPDATE_TYPE,
		.version = htole16(FACT_VERSION),
		.kind = htole16(fact->kind),
		.numbers_size = htole16(fact->numbers_size),
		.nr_bytes = htole16(fact->nr_bytes),
		.pid = htole32(fact->pid),
		.time = htole64(fact->time),
	};
	const u64 *numbers = fact->numbers, zero = 0;

	if (padded > UINT16_MAX)
		return -E2BIG;
	/* With the room there, nothing below can fail and leave half a record. */
	if (strbuf_grow(out, padded))
		return -ENOMEM;

	strbuf_add(out, &record, sizeof(record));
	for (size_t i = 0; i < fact->numbers_size / sizeof(u64); i++)
		strbuf_add(out, &(u64){ htole64(numbers[i]) }, sizeof(u64));
	if (fact->nr_bytes)
		strbuf_add(out, fact->bytes, fact->nr_bytes);
	return strbuf_add(out, &zero, padded - size);
}

bool is_fact(const union perf_event *event)
{
	return event->event_update.type == FACT_UPDATE_TYPE;
}

int fact__parse(struct fact *fact, const union perf_event *event)
{
	const struct fact_record *record = (const void *)event;

	if (event->header.size < sizeof(*record))
		return -EINVAL;
	if (le16toh(record->version) > FACT_VERSION)
		return -EPROTO;

	*fact = (struct fact){
		.kind = le16toh(record->kind),
		.pid = le32toh(record->pid),
		.time = le64toh(record->time),
		.numbers = record + 1,
		.numbers_size = le16toh(record->numbers_size),
		.nr_bytes = le16toh(record->nr_bytes),
	};
	if (fact->numbers_size % sizeof(u64) ||
	    sizeof(*record) + fact->numbers_size + fact->nr_bytes > event->header.size)
		return -EINVAL;
	fact->bytes = fact->numbers + fact->numbers_size;
	return 0;
}

void fact__numbers(const struct fact *fact, void *to, size_t size)
{
	u64 *numbers = to;

	memset(to, 0, size);
	memcpy(to, fact->numbers, min(size, fact->numbers_size));
	for (size_t i = 0; i < size / sizeof(u64); i++)
		numbers[i] = le64toh(numbers[i]);
}
