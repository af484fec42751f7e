// SPDX-License-Identifier: GPL-2.0
/* Any text as a DRAM map: it is refused with a printable reason, or decodes within its ways. */
#include <string.h>

#include "memloc/model/dram_map.h"
#include "fuzz.h"

static void decode(const struct dram_map *map, u64 phys)
{
	u32 ways[DRAM_PARTS];

	if (!dram_map__decode(map, phys, ways))
		return;
	for (int part = 0; part < DRAM_PARTS; part++) {
		must(map->parts[part].ways <= DRAM_MAP_MAX_WAYS);
		must(!map->parts[part].ways || ways[part] < map->parts[part].ways);
	}
}

int fuzz__dram_map(const u8 *data, size_t size)
{
	char error[DRAM_MAP_ERROR_SIZE] = "";
	struct dram_map map;

	if (dram_map__parse(&map, (const char *)data, size, error)) {
		must(*error && !strpbrk(error, "\033\n"));
		return 0;
	}
	for (int bit = 0; bit < 64; bit++) {
		decode(&map, map.start + (1ULL << bit));
		decode(&map, map.end - (1ULL << bit));
	}
	return 0;
}
