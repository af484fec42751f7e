/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HOTSPOT_H
#define __PERF_MEMLOC_HOTSPOT_H

/* Finds the methods and fields of a HotSpot JVM's samples, and writes them as facts. */

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct hotspot;
struct strbuf;

/**
 * struct hotspot_sample - A sample in the JVM's user code.
 * @time: When it was taken.
 * @ip: The instruction.
 * @addr: The address that it accessed, or 0 if that is unknown.
 * @is_base: @addr is only that of the array which it indexed.
 * @accesses: The instruction is known to have accessed memory.
 * @regs: The general-purpose registers at about that instruction, or NULL.
 */
struct hotspot_sample {
	u64		time, ip, addr;
	bool		is_base, accesses;
	const u64	*regs;
};

/*
 * Process @pid has libjvm.so at @base. @read gives up to @size bytes of its memory, and
 * returns how many. The facts are appended to @out.
 */
struct hotspot *hotspot__new(u32 pid, u64 base, struct strbuf *out, void *context,
			     size_t (*read)(void *context, u64 addr, void *buf, size_t size));
void hotspot__delete(struct hotspot *hotspot);

/*
 * The samples of a round come in time order. None is older than the end of the round before
 * the last. These return 0 or -ENOMEM.
 */
int hotspot__sample(struct hotspot *hotspot, const struct hotspot_sample *sample);
int hotspot__end_round(struct hotspot *hotspot);
/* Between two rounds: the next facts go into another file, which has to be told everything. */
void hotspot__begin_file(struct hotspot *hotspot);

#endif /* __PERF_MEMLOC_HOTSPOT_H */
