/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DRAM_MAP_H
#define __PERF_MEMLOC_DRAM_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define DRAM_MAP_MAX_SIZE	65536	/* of the file */
#define DRAM_MAP_MAX_MASKS	12
#define DRAM_MAP_MAX_WAYS	4096
#define DRAM_MAP_ERROR_SIZE	320

enum dram_part { DRAM_CHANNEL, DRAM_RANK, DRAM_BANK, DRAM_PARTS };

/* How an address selects one of several ways. */
struct dram_function {
	u32	ways;		/* 0 if the map does not say */
	u64	interleave;	/* in bytes; if 0, each mask's parity is a bit of the way */
	u64	masks[DRAM_MAP_MAX_MASKS];
};

struct dram_map {
	u64			start, end;	/* the physical addresses that it holds for */
	struct dram_function	parts[DRAM_PARTS];
};

extern const char * const dram_part_names[DRAM_PARTS];

/* Such as "256", "4K", "4 KiB" or "0x1000". */
bool parse_size(const char *text, u64 *size);

/* These return -1 with the reason in @error, which has DRAM_MAP_ERROR_SIZE bytes. */
int dram_map__parse(struct dram_map *map, const char *text, size_t size, char *error);
int dram_map__load(struct dram_map *map, const char *path, char *error);

/* False if the map does not hold for @phys. */
bool dram_map__decode(const struct dram_map *map, u64 phys, u32 ways[DRAM_PARTS]);

#endif /* __PERF_MEMLOC_DRAM_MAP_H */
