/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_STACK_TABLE_H
#define __PERF_MEMLOC_STACK_TABLE_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "util/hashmap.h"

struct code_file;
struct space;
struct strbuf;

/* Logarithms are kept with this many bits after the point. */
#define LOG_FRACTION_BITS	8

/**
 * struct stack_totals - The blocks of one call stack, in all processes.
 * @blocks: How many it has allocated.
 * @bytes: The sum of their sizes.
 * @min_size: The smallest size.
 * @max_size: The largest size.
 * @live: The bytes that are not freed yet.
 * @peak: The highest value of @live.
 * @at_peak: What @live was at the peak of the whole heap that @peak_number counts.
 * @peak_number: If it is behind the table's, @live has not changed since the last peak.
 * @freed: How many blocks were freed or resized.
 * @resized: How many were resized, and so live on in another block.
 * @timed: How many of the others' lifetimes are in @log_lifetimes.
 * @log_lifetimes: The sum of their binary logarithms, in ticks.
 * @is_timed_well: Those are all good to a quarter. Worse ones count only until there is one.
 * @reserved: The blocks are mappings that allowed no access.
 * @changed: The file does not have these figures yet.
 */
struct stack_totals {
	u64	blocks, bytes, min_size, max_size;
	u64	live, peak, at_peak, peak_number;
	u64	timed, freed, resized, log_lifetimes;
	bool	is_timed_well, reserved, changed;
};

/**
 * struct stack_table - The call stacks that have allocated, with their totals.
 * @totals: By the stack's number. Stack 0 stands for all that are unknown.
 * @steps: By the same number, the outermost frame and the number of the rest.
 * @nr: The length of both.
 * @allocated: Their room.
 * @numbers: Finds a stack's number by its step.
 * @files: The files that frames lie in, by their number less one.
 * @nr_files: The length of @files.
 * @allocated_files: Its room.
 * @last_file: The index of the one that was found last.
 * @nr_written: The stacks below this number are in the file.
 * @live: The bytes that are live in the whole heap.
 * @peak: The highest value of @live.
 * @peak_number: How often @peak has risen.
 *
 * A frame is a place in a file, so processes of one program share their stacks.
 */
struct stack_table {
	struct stack_totals	*totals;
	u64			*steps;
	size_t			nr, allocated;
	struct hashmap		numbers;
	struct code_file	*files;
	size_t			nr_files, allocated_files, last_file;
	size_t			nr_written;
	u64			live, peak, peak_number;
};

/**
 * struct return_address - A frame as a process has it.
 * @ip: The address.
 * @depth: How many frames lie further in.
 * @space: The process's mappings, or NULL.
 * @time: A time at which the address is mapped, by the samples' clock.
 */
struct return_address {
	u64			ip;
	unsigned int		depth;
	const struct space	*space;
	u64			time;
};

int stack_table__init(struct stack_table *table);
void stack_table__exit(struct stack_table *table);

/*
 * Returns the number of the stack that is @callee called from @frame, or an error.
 * When there are too many stacks, that is @callee. A new file's fact goes to @out.
 */
int stack_table__extend(struct stack_table *table, u32 callee, const struct return_address *frame,
			struct strbuf *out);

/* These append what is new to @out. The second returns how many stacks' totals that was. */
int stack_table__write_stacks(struct stack_table *table, struct strbuf *out);
int stack_table__write_totals(struct stack_table *table, double ticks_per_ns, struct strbuf *out);

/* For a new recording file, which needs all of it again. */
void stack_table__start_over(struct stack_table *table);
/* Tells the new file where @space has the files that frames lie in. */
int stack_table__locate_files(struct stack_table *table, const struct space *space,
			      struct strbuf *out);

static __always_inline void stack_table__add_live(struct stack_table *table, u32 stack, s64 bytes)
{
	struct stack_totals *totals = &table->totals[stack];

	if (totals->peak_number != table->peak_number) {
		totals->peak_number = table->peak_number;
		totals->at_peak = totals->live;
	}
	totals->changed = true;
	totals->live += bytes;
	if (totals->live > totals->peak)
		totals->peak = totals->live;

	table->live += bytes;
	if (table->live > table->peak) {
		table->peak = table->live;
		table->peak_number++;
	}
}

static __always_inline void stack_table__count_block(struct stack_table *table, u32 stack, u64 size)
{
	struct stack_totals *totals = &table->totals[stack];

	if (!totals->blocks++ || size < totals->min_size)
		totals->min_size = size;
	if (size > totals->max_size)
		totals->max_size = size;
	totals->bytes += size;
	stack_table__add_live(table, stack, size);
}

/* The true lifetime may be up to @slack less than @ticks. */
static __always_inline void stack_table__count_lifetime(struct stack_table *table, u32 stack,
							s64 ticks, u64 slack)
{
	struct stack_totals *totals = &table->totals[stack];
	u64 life = ticks > 0 ? ticks : 1;
	int zeros = __builtin_clzll(life);

	totals->freed++;
	if (slack > life / 4 && totals->is_timed_well)
		return;
	if (slack <= life / 4 && !totals->is_timed_well) {
		totals->is_timed_well = true;
		totals->timed = 0;
		totals->log_lifetimes = 0;
	}
	/* Mitchell's approximation: the bits after the leading one serve as the fraction. */
	totals->log_lifetimes += (u64)(63 - zeros) << LOG_FRACTION_BITS |
				 life << zeros << 1 >> (64 - LOG_FRACTION_BITS);
	totals->timed++;
}

static inline void stack_table__count_resize(struct stack_table *table, u32 stack)
{
	table->totals[stack].freed++;
	table->totals[stack].resized++;
}

#endif /* __PERF_MEMLOC_STACK_TABLE_H */
