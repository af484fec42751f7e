// SPDX-License-Identifier: GPL-2.0
/*
 * Reads data_src as its writers mean it: arch/x86/events/intel/ds.c and amd/ibs.c in the
 * kernel, and util/arm-spe.c. Older CPUs fill in only the deprecated mem_lvl.
 */
#include <linux/string.h>
#include "util/mem-events.h"
#include "util/mem-info.h"
#include "memloc/read/served.h"

/* Linux 6.12 has no name for it yet. */
#define LVLNUM_L0	0x07

#define LVL_RAM		(PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)
#define LVL_L3		(PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)

static const u8 served_by_number[PERF_MEM_LVLNUM_NA + 1] = {
	[LVLNUM_L0]			= SERVED_L1,
	[PERF_MEM_LVLNUM_L1]		= SERVED_L1,
	[PERF_MEM_LVLNUM_LFB]		= SERVED_FILL_BUFFER,
	[PERF_MEM_LVLNUM_L2]		= SERVED_L2,
	[PERF_MEM_LVLNUM_L2_MHB]	= SERVED_L2_MISS_BUFFER,
	[PERF_MEM_LVLNUM_L3]		= SERVED_L3,
	[PERF_MEM_LVLNUM_L4]		= SERVED_L3,
	[PERF_MEM_LVLNUM_ANY_CACHE]	= SERVED_L3,
	/* A memory-side cache lies behind all of the cores' caches. */
	[PERF_MEM_LVLNUM_MSC]		= SERVED_DRAM,
	[PERF_MEM_LVLNUM_RAM]		= SERVED_DRAM,
	[PERF_MEM_LVLNUM_PMEM]		= SERVED_DRAM,
	[PERF_MEM_LVLNUM_CXL]		= SERVED_DRAM,
	[PERF_MEM_LVLNUM_UNC]		= SERVED_UNCACHED,
	[PERF_MEM_LVLNUM_IO]		= SERVED_UNCACHED,
};

u64 data_src__level(union perf_mem_data_src data_src)
{
	union perf_mem_data_src level = { .val = 0 };

	if (!(data_src.mem_lvl & ~PERF_MEM_LVL_NA) &&
	    (!data_src.mem_lvl_num || data_src.mem_lvl_num == PERF_MEM_LVLNUM_NA))
		return 0;
	level.mem_lvl = data_src.mem_lvl;
	level.mem_lvl_num = data_src.mem_lvl_num;
	level.mem_remote = data_src.mem_remote;
	level.mem_hops = data_src.mem_hops;
	return level.val;
}

enum served data_src__served(union perf_mem_data_src data_src, bool is_ibs)
{
	unsigned int bits = data_src.mem_lvl;

	/*
	 * IBS says HITM of any modified line in the local L3, also of the thread's own. And
	 * SPE's SNOOPX_PEER is no HITM: another core supplies clean lines too.
	 */
	if ((data_src.mem_snoop & PERF_MEM_SNOOP_HITM) && (!is_ibs || data_src.mem_remote))
		return SERVED_CONTENDED;
	/* Only a miss of the last cache says where the data was. */
	if ((bits & PERF_MEM_LVL_MISS) && !(bits & PERF_MEM_LVL_HIT))
		return (bits & PERF_MEM_LVL_L3) || data_src.mem_lvl_num == PERF_MEM_LVLNUM_L3 ?
		       SERVED_DRAM : SERVED_UNKNOWN;
	/* Up to Broadwell, remote memory comes with the number of L3. */
	if (bits & LVL_RAM)
		return SERVED_DRAM;
	if (served_by_number[data_src.mem_lvl_num])
		return served_by_number[data_src.mem_lvl_num];
	return bits & PERF_MEM_LVL_L1 ? SERVED_L1 :
	       bits & PERF_MEM_LVL_LFB ? SERVED_FILL_BUFFER :
	       bits & PERF_MEM_LVL_L2 ? SERVED_L2 :
	       bits & LVL_L3 ? SERVED_L3 :
	       bits & (PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC) ? SERVED_UNCACHED : SERVED_UNKNOWN;
}

const char *served__name(enum served served)
{
	static const char * const names[SERVED_MAX] = {
		"unknown", "l1", "fill_buffer", "l2", "l2_miss_buffer", "l3", "dram", "uncached",
		"contended",
	};

	return names[served];
}

const char *level__name(u64 level, char *name, size_t size)
{
	union perf_mem_data_src data_src = { .val = level };
	struct mem_info *info;

	if (data_src.mem_lvl_num == LVLNUM_L0)
		return "L0 hit";
	info = level ? mem_info__new() : NULL;
	if (!info)
		return NULL;
	mem_info__data_src(info)->val = level;
	perf_mem__lvl_scnprintf(name, size, info);
	mem_info__put(info);
	return strim(name);
}

const char *level__label(u64 level)
{
	enum served served = data_src__served((union perf_mem_data_src){ .val = level }, false);

	return served == SERVED_FILL_BUFFER ? "on its way to L1" :
	       served == SERVED_L2_MISS_BUFFER ? "on its way to L2" : NULL;
}
