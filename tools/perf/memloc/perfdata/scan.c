// SPDX-License-Identifier: GPL-2.0
/* Walks the records of a file whose header does not say where they end. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/event.h>
#ifdef HAVE_ZSTD_SUPPORT
#include <zstd.h>
#endif

#include "memloc/compat.h"
#include "memloc/perfdata/input.h"
#include "memloc/perfdata/newer.h"
#include "memloc/perfdata/scan.h"

/* Room for any record. */
#define BUFFER_SIZE	(128 * 1024)

struct scanner {
	const struct input *in;
	void *unpacker;
	u64 start, size;	/* the part of the file that is in the buffer */
	char buffer[BUFFER_SIZE];
	char unpacked[BUFFER_SIZE];
};

/* The bytes at an offset, which stay until the next call. NULL if the file ends first. */
static const void *peek(struct scanner *w, u64 offset, u16 size)
{
	if (!input__holds(w->in, offset, size))
		return NULL;
	if (offset + size > w->start + w->size) {
		w->start = offset;
		w->size = min(w->in->size - offset, (u64)BUFFER_SIZE);
		if (!input__read(w->in, offset, w->buffer, w->size))
			return NULL;
	}
	return w->buffer + (offset - w->start);
}

#ifdef HAVE_ZSTD_SUPPORT
/* All compressed records of a file are one stream. Returns -1 if it is damaged. */
static s64 unpacked_size(struct scanner *w, const void *data, size_t size)
{
	ZSTD_inBuffer packed = { .src = data, .size = size };
	ZSTD_outBuffer out;
	s64 total = 0;

	w->unpacker = w->unpacker ?: ZSTD_createDStream();
	do {
		out = (ZSTD_outBuffer){ .dst = w->unpacked, .size = sizeof(w->unpacked) };
		if (!w->unpacker || ZSTD_isError(ZSTD_decompressStream(w->unpacker, &out, &packed)))
			return -1;
		total += out.pos;
	} while (packed.pos < packed.size || out.pos == out.size);
	return total;
}

static void free_unpacker(struct scanner *w)
{
	ZSTD_freeDStream(w->unpacker);
}
#else
static s64 unpacked_size(struct scanner *w __maybe_unused, const void *data __maybe_unused,
			 size_t size)
{
	return size;
}

static void free_unpacker(struct scanner *w __maybe_unused)
{
}
#endif

/* Two kinds of record are followed by data that their size does not count. */
static u64 trailing_size(const struct input *in, u32 type, const void *body, size_t size)
{
	if (type == PERF_RECORD_AUXTRACE && size >= sizeof(u64))
		return input__u64(in, body);
	if (type == PERF_RECORD_HEADER_TRACING_DATA && size >= sizeof(u32))
		return input__u32(in, body);
	return 0;
}

/* Moves past the record at scan->end, if it is whole. */
static bool step(struct scan *scan, struct scanner *w)
{
	const size_t header_size = sizeof(struct perf_event_header);
	const void *body, *record = peek(w, scan->end, header_size);
	u64 trailing;
	size_t body_size;
	u32 type;
	u16 size;

	if (!record)
		return false;
	type = input__u32(w->in, record);
	size = input__u16(w->in, record + offsetof(struct perf_event_header, size));
	/* Unused space and a table of features both fail here, in either byte order. */
	if (!type || size < header_size)
		return false;

	record = peek(w, scan->end, size);
	if (!record)
		return false;
	body = record + header_size;
	body_size = size - header_size;
	trailing = trailing_size(w->in, type, body, body_size);
	if (!input__holds(w->in, scan->end + size, trailing))
		return false;

	if (type == PERF_RECORD_COMPRESSED2 && body_size >= sizeof(u64)) {
		body_size = min_t(u64, body_size - sizeof(u64), input__u64(w->in, body));
		body += sizeof(u64);
		type = PERF_RECORD_COMPRESSED;
	}
	if (type == PERF_RECORD_COMPRESSED && scan->unpack) {
		s64 unpacked = unpacked_size(w, body, body_size);

		if (unpacked < 0)
			return false;
		scan->max_unpacked = max_t(u64, scan->max_unpacked, unpacked);
	}

	scan->end += size + trailing;
	return true;
}

/* Sets scan->end, and raises scan->max_unpacked. */
int scan__records(struct scan *scan, const struct input *in, u64 offset)
{
	struct scanner *w = calloc(1, sizeof(*w));

	if (!w)
		return -ENOMEM;
	w->in = in;
	scan->end = offset;
	while (step(scan, w))
		;
	free_unpacker(w);
	free(w);
	return 0;
}
