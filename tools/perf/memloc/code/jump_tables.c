// SPDX-License-Identifier: GPL-2.0
/*
 * If a jump that we do not see lands where the code above also runs into, that
 * code is taken to have run, and its access is invented. This file recovers jump
 * tables. A target too many only costs some samples their address or their type.
 *
 * Compilers tie a table to its jump in many ways, but the function always names
 * the table. So whatever it names is tried as one.
 */
#include <string.h>
#include <linux/kernel.h>
#include "memloc/code/jump_tables.h"

/* A table is read in parts, until one has no entry that leads into the graph. */
#define TABLE_PART	256
#define MAX_TABLE	65536
/* How far from the graph a jump into it is looked for. */
#define NEARBY		16384

static bool is_code(const struct surroundings *around, u64 addr)
{
	return addr >= around->code_start && addr < around->code_end;
}

/* Addresses: a computed goto's labels, or a switch in code that has a fixed place. */
static bool follow_addresses(struct cfg *cfg, const struct surroundings *around, u64 part)
{
	u64 entries[TABLE_PART];
	size_t nr = around->read(around->context, part, entries, sizeof(entries)) / sizeof(u64);
	bool leads_in = false;

	for (size_t i = 0; i < nr; i++)
		leads_in |= !!cfg__find(cfg, entries[i] - around->base);
	for (size_t i = 0; leads_in && i < nr; i++) {
		if (is_code(around, entries[i]))
			cfg__add_target(cfg, entries[i] - around->base);
	}
	return leads_in;
}

/* Distances from the @table: a switch in position-independent code. */
static bool follow_distances(struct cfg *cfg, const struct surroundings *around, u64 table,
			     u64 part)
{
	s32 entries[TABLE_PART];
	size_t nr = around->read(around->context, part, entries, sizeof(entries)) / sizeof(s32);
	bool leads_in = false;

	for (size_t i = 0; i < nr; i++) {
		u64 offset = table + entries[i] - around->base;
		bool inside = cfg__holds(cfg, offset);

		if (inside ? !cfg__find(cfg, offset) :
			     !is_code(around, around->base + offset))
			return false;
		cfg__add_target(cfg, offset);
		leads_in |= inside;
	}
	return leads_in;
}

void cfg__follow_tables(struct cfg *cfg, const struct surroundings *around)
{
	size_t nr = cfg->jumps_indirectly ? cfg->nr_references : 0;

	for (size_t i = 0; i < nr; i++) {
		struct reference reference = cfg->references[i];
		bool relative = reference.kind == REFERENCE_RELATIVE;
		u64 addr = reference.value + (relative ? around->base : 0);

		if (reference__is_way_out(&reference))
			continue;
		/* It may be a label itself. A JIT's tables lie in the code too. */
		if (is_code(around, addr))
			cfg__add_target(cfg, addr - around->base);

		for (u64 n = 0; n < MAX_TABLE; n += TABLE_PART) {
			if (!follow_addresses(cfg, around, addr + n * sizeof(u64)))
				break;
		}
		for (u64 n = 0; relative && n < MAX_TABLE; n += TABLE_PART) {
			if (!follow_distances(cfg, around, addr, addr + n * sizeof(s32)))
				break;
		}
	}
}

/* Without decoding: other bytes seldom look like a jump to one of our instructions. */
static void scan(struct cfg *cfg, const struct surroundings *around, u64 start, u64 end)
{
	u8 bytes[NEARBY];
	size_t size = start < end ? around->read(around->context, start, bytes, end - start) : 0;
	s32 distance;

	for (size_t at = 2; at + sizeof(distance) <= size; at++) {
		if (!arch__precedes_distance(bytes + at))
			continue;
		memcpy(&distance, bytes + at, sizeof(distance));
		cfg__add_entry(cfg, start + at + sizeof(distance) + distance - around->base);
	}
}

void cfg__scan_nearby(struct cfg *cfg, const struct surroundings *around)
{
	u64 start = around->base, end = start + cfg->ranges->size;

	scan(cfg, around, max(around->code_start + NEARBY, start) - NEARBY, start);
	scan(cfg, around, end, min(around->code_end, end + NEARBY));
}
