// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/heap/stack_table.h"
#include "memloc/model/number_map.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/heap_fact.h"

/* Stacks form a trie. A step is an edge: the callee's number, the file's, and an offset there. */
#define OFFSET_BITS	31
#define FILE_BITS	13
/* Once a quarter of the numbers are taken, new stacks end at this depth. */
#define CROWDED_DEPTH	8

/**
 * struct code_file - A file that frames lie in.
 * @backing: One of its mappings, of which it holds a reference.
 * @is_written: The recording has its fact.
 */
struct code_file {
	struct backing	*backing;
	bool		is_written;
};

static int add_step(struct stack_table *table, u64 step)
{
	if (table->nr == table->allocated) {
		size_t room = table->allocated * 2 ?: 1024;
		void *totals = reallocarray(table->totals, room, sizeof(*table->totals));
		void *steps = reallocarray(table->steps, room, sizeof(*table->steps));

		table->totals = totals ?: table->totals;
		table->steps = steps ?: table->steps;
		if (!totals || !steps)
			return -ENOMEM;
		table->allocated = room;
	}
	if (table->nr && hashmap__add(&table->numbers, step, table->nr))
		return -ENOMEM;
	table->totals[table->nr] = (struct stack_totals){};
	table->steps[table->nr] = step;
	return table->nr++;
}

int stack_table__init(struct stack_table *table)
{
	*table = (struct stack_table){ .nr_written = 1 };
	number_map__init(&table->numbers);
	return add_step(table, 0);
}

void stack_table__exit(struct stack_table *table)
{
	for (size_t i = 0; i < table->nr_files; i++)
		backing__put(table->files[i].backing);
	free(table->files);
	free(table->totals);
	free(table->steps);
	hashmap__clear(&table->numbers);
}

static bool is_same_file(const struct backing *a, const struct backing *b)
{
	return a == b || (a->ino == b->ino && a->maj == b->maj && a->min == b->min &&
			  a->generation == b->generation && !strcmp(a->name, b->name) &&
			  !memcmp(a->build_id.data, b->build_id.data, a->build_id.size));
}

/* Sets the table's @last_file. The next frame is mostly in the same file as the last. */
static bool find_file(struct stack_table *table, const struct backing *backing)
{
	for (size_t tried = 0; tried < table->nr_files; tried++) {
		if (is_same_file(table->files[table->last_file].backing, backing))
			return true;
		table->last_file = (table->last_file + 1) % table->nr_files;
	}
	return false;
}

/* Says that @frame lies in the file that was found last, unless the recording knows the file. */
static int write_file(struct stack_table *table, const struct return_address *frame,
		      struct strbuf *out)
{
	struct code_file *file = &table->files[table->last_file];

	if (file->is_written)
		return 0;
	file->is_written = true;
	return fact__write(&(struct fact){
		.kind = FACT_HEAP_FILE,
		.pid = frame->space->pid,
		.time = frame->time,
		.numbers = &(struct heap_file_fact){ table->last_file + 1, frame->ip },
		.numbers_size = sizeof(struct heap_file_fact),
	}, out);
}

/* Returns the file's number, 0 if there are too many, or an error. */
static int file_number(struct stack_table *table, struct backing *backing,
		       const struct return_address *frame, struct strbuf *out)
{
	if (!find_file(table, backing)) {
		if (table->nr_files + 1 == 1 << FILE_BITS)
			return 0;
		if (realloc_array_as_needed(table->files, table->allocated_files, table->nr_files,
					    NULL))
			return -ENOMEM;
		backing->refs++;
		table->last_file = table->nr_files++;
		table->files[table->last_file] = (struct code_file){ .backing = backing };
	}
	return write_file(table, frame, out) ?: (int)table->last_file + 1;
}

int stack_table__extend(struct stack_table *table, u32 callee, const struct return_address *frame,
			struct strbuf *out)
{
	const struct mapping *mapping = frame->space ? space__find(frame->space, frame->ip) : NULL;
	u64 step = (u64)callee << (FILE_BITS + OFFSET_BITS);
	long number;

	/* Any other value might be the program's data, and stays out of the recording. */
	if (mapping && mapping->backing->name[0] == '/' && mapping->backing->name[1] != '/' &&
	    mapping__offset(mapping, frame->ip) < 1ULL << OFFSET_BITS) {
		number = file_number(table, mapping->backing, frame, out);
		if (number < 0)
			return number;
		if (number)
			step |= number << OFFSET_BITS | mapping__offset(mapping, frame->ip);
	}

	if (hashmap__find(&table->numbers, step, &number))
		return number;
	if (table->nr >= (frame->depth < CROWDED_DEPTH ? HEAP_MAX_STACKS : HEAP_MAX_STACKS / 4))
		return callee;
	return add_step(table, step);
}

int stack_table__write_stacks(struct stack_table *table, struct strbuf *out)
{
	struct heap_list list = { .kind = FACT_HEAP_STACKS };
	int err = 0;

	for (; table->nr_written < table->nr && !err; table->nr_written++) {
		u64 step = table->steps[table->nr_written];
		const struct heap_stack_entry entry = {
			.id = table->nr_written,
			.callee = step >> (FILE_BITS + OFFSET_BITS),
			.file = step >> OFFSET_BITS & ((1 << FILE_BITS) - 1),
			.offset = step & ((1ULL << OFFSET_BITS) - 1),
		};

		err = heap_list__add(&list, &entry, sizeof(entry), 0, out);
	}
	err = err ?: heap_list__flush(&list, out);
	strbuf_release(&list.bytes);
	return err;
}

static u64 mean_lifetime(const struct stack_totals *totals, double ticks_per_ns)
{
	if (!totals->timed)
		return 0;
	return exp2((double)totals->log_lifetimes / totals->timed / (1 << LOG_FRACTION_BITS)) /
	       ticks_per_ns;
}

int stack_table__write_totals(struct stack_table *table, double ticks_per_ns, struct strbuf *out)
{
	struct heap_list list = { .kind = FACT_HEAP_TOTALS };
	int err = stack_table__write_stacks(table, out), written = 0;

	for (size_t i = 0; i < table->nr && !err; i++) {
		struct stack_totals *totals = &table->totals[i];
		struct heap_totals_entry entry;

		/* This brings @at_peak up to date. */
		if (totals->peak_number != table->peak_number && totals->at_peak != totals->live)
			stack_table__add_live(table, i, 0);
		if (!totals->changed)
			continue;

		entry = (struct heap_totals_entry){
			.stack = i,
			.blocks = totals->blocks,
			.bytes = totals->bytes,
			.min_size = totals->min_size,
			.max_size = totals->max_size,
			.peak = totals->peak,
			.at_peak = totals->at_peak,
			.freed = totals->freed,
			.lifetime = mean_lifetime(totals, ticks_per_ns),
			.reserved = totals->reserved,
			.resized = totals->resized,
		};
		totals->changed = false;
		written++;
		err = heap_list__add(&list, &entry, sizeof(entry), 0, out);
	}
	err = err ?: heap_list__flush(&list, out);
	strbuf_release(&list.bytes);
	return err ?: written;
}

void stack_table__start_over(struct stack_table *table)
{
	for (size_t i = 0; i < table->nr_files; i++)
		table->files[i].is_written = false;
	for (size_t i = 0; i < table->nr; i++)
		table->totals[i].changed = table->totals[i].blocks;
	table->nr_written = 1;
}

int stack_table__locate_files(struct stack_table *table, const struct space *space,
			      struct strbuf *out)
{
	int err = 0;

	for (const struct mapping *mapping = space__find_from(space, 0); mapping && !err;
	     mapping = mapping__next(mapping)) {
		/* The earliest time at which a fact waits for the records of the mappings. */
		struct return_address at = { .ip = mapping->start, .space = space, .time = 1 };

		if ((mapping->backing->prot & PROT_EXEC) && find_file(table, mapping->backing))
			err = write_file(table, &at, out);
	}
	return err;
}
