// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the ends of the function around an address. Go and Chromium have no unwind
 * table for most of their code, but their linkers fill the room between functions
 * with breakpoints. Where nothing tells, a few pages on either side have to do.
 */
#include <linux/kernel.h>
#include "memloc/sampler/elf_reader.h"
#include "memloc/sampler/span.h"

#define MAX_FUNCTION	(256 * 1024)
/* How far the end of a function is looked for, and how much is read at a time. */
#define SEARCH		12288
#define CHUNK		2048
/* Without an end, so much is decoded only for the jumps and tables that it has. */
#define MARGIN		4096

#define ALIGNMENT	16
/* A search reads so much before a chunk, for the padding and the instruction before it. */
#define BEHIND		80
#define INT3		0xcc

/* Constants have such bytes too, so padding must follow a ret, jmp, call or ud2. */
static bool follows_padding(const u8 *at)
{
	const u8 *padding = at;

	while (padding > at - BEHIND + 5 && padding[-1] == INT3)
		padding--;
	return *at != INT3 && padding < at - 1 &&
	       (padding[-1] == 0xc3 || padding[-2] == 0xeb || (padding[-5] & 0xfe) == 0xe8 ||
		(padding[-2] == 0x0f && padding[-1] == 0x0b));
}

/* The first or, with @last, the last start of a function in the chunk at @addr; or 0. */
static u64 search_chunk(const struct elf_reader *reader, u64 addr, bool last)
{
	u8 bytes[BEHIND + CHUNK];
	size_t size = elf_reader__read(reader, addr - BEHIND, bytes, sizeof(bytes));
	u64 found = 0;

	for (size_t at = BEHIND; at < size && (last || !found); at += ALIGNMENT) {
		if (follows_padding(bytes + at))
			found = addr + at - BEHIND;
	}
	return found;
}

static void span__search_back(struct span *span, const struct elf_reader *reader, u64 limit)
{
	u64 from = span->start, found = 0;

	while (!found && span->start > limit && from - span->start < SEARCH) {
		found = search_chunk(reader, span->start + ALIGNMENT - CHUNK, /*last=*/true);
		span->start = found ?: span->start - min_t(u64, span->start, CHUNK);
	}
	span->start = max(span->start, limit);
	span->good_start = span->start + (found || span->start == limit ? 0 : MARGIN);
}

static void span__search_on(struct span *span, const struct elf_reader *reader, u64 limit)
{
	u64 from = span->end, found = 0;

	while (!found && span->end < limit && span->end - from < SEARCH) {
		found = search_chunk(reader, span->end, /*last=*/false);
		span->end = found ?: span->end + CHUNK;
	}
	span->end = min(span->end, limit);
	span->good_end = span->end - (found || span->end == limit ? 0 : MARGIN);
}

struct span span__find(const struct elf_reader *reader, const struct extent *extent, u64 addr)
{
	struct unwind_entry entry = extent__read_entry(extent, reader);
	u64 start = extent->start, end = start + entry.size;
	struct span span = {
		.start = round_down(addr, SPAN_WINDOW),
		.end = round_down(addr, SPAN_WINDOW) + SPAN_WINDOW,
	};

	if (addr < end && entry.size <= MAX_FUNCTION)
		return (struct span){ start, end, start, end, entry, /*exact=*/true };

	if (entry.size > MAX_FUNCTION)
		span.entry = entry;
	span__search_back(&span, reader, entry.size > MAX_FUNCTION ? start : end);
	span__search_on(&span, reader, extent->end);
	return span;
}
