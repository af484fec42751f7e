/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_FACT_H
#define __PERF_MEMLOC_HEAP_FACT_H

/*
 * What 'perf mem record --heap' adds to a recording. Nothing here stands for a single
 * allocation: a block is written only with a sample that hit it.
 *
 * FACT_HEAP	       struct heap_fact. The first one says that --heap was given.
 * FACT_HEAP_OBSTACLE  An enum heap_obstacle. The bytes name the program.
 * FACT_HEAP_FILE      struct heap_file_fact.
 * FACT_HEAP_STACKS    A list of struct heap_stack_entry.
 * FACT_HEAP_TOTALS    A list of struct heap_totals_entry. Later ones replace earlier ones.
 * FACT_HEAP_SAMPLES   A list of struct heap_sample_entry, timed like its first sample.
 *
 * A list is in the fact's bytes, and its one number is the count of fields in an entry.
 * Each field is the difference from that field in the entry before, as a signed LEB128.
 */

#include <stdbool.h>
#include <linux/types.h>
#include "util/strbuf.h"
#include "memloc/perfdata/fact.h"

#define HEAP_MAX_FIELDS		16
#define HEAP_MAX_STACKS		0x100000
#define HEAP_MAX_FILES		0x10000

/**
 * struct heap_fact - The state of the whole recording.
 * @dropped: How many calls of the allocator the recorder has missed so far.
 */
struct heap_fact {
	u64	dropped;
};

/**
 * struct heap_file_fact - A file with code that allocates.
 * @id: Its number, from 1 up.
 * @addr: An address where the fact's process has it mapped, at the fact's time.
 */
struct heap_file_fact {
	u64	id, addr;
};

/**
 * struct heap_stack_entry - A call stack: a shorter one, and the frame that called that.
 * @id: Its number, from 1 up.
 * @callee: The number of the shorter stack, which is lower, or 0 for none.
 * @file: The file of the frame's code, or 0 if that is unknown.
 * @offset: The place of the return address in that file.
 */
struct heap_stack_entry {
	u64	id, callee, file, offset;
};

/**
 * struct heap_totals_entry - All the blocks that one call stack has allocated so far.
 * @stack: The stack's number.
 * @blocks: How many there were. Each realloc() makes a new one.
 * @bytes: The sum of their sizes, as they were asked for.
 * @min_size: The smallest size.
 * @max_size: The largest size.
 * @peak: The most bytes that were live at once.
 * @at_peak: The bytes that were live when the whole heap was at its largest.
 * @freed: How many of the blocks were freed or resized.
 * @lifetime: The geometric mean of the time that the freed ones lived, in ns.
 * @reserved: 1 if they are mappings that allowed no access when they were made.
 * @resized: How many were resized. Their lives go on in the new blocks.
 */
struct heap_totals_entry {
	u64	stack, blocks, bytes, min_size, max_size, peak, at_peak, freed, lifetime, reserved;
	u64	resized;
};

/* What is known of a sample's address. Recordings hold these numbers. */
enum heap_answer {
	HEAP_NO_BLOCK,
	HEAP_IN_BLOCK,
	HEAP_IN_ALLOCATOR,	/* its thread was clearing or copying a block */
	HEAP_IN_GAP,		/* its block may have been freed unseen */
	HEAP_TOO_FRESH,		/* the access may be older than its block */
	NR_HEAP_ANSWERS
};

/**
 * struct heap_sample_entry - The block of a sample. Samples without an answer have none.
 * @time: The sample's time.
 * @pid: Its process.
 * @tid: Its thread.
 * @answer: An enum heap_answer. The other fields count only for HEAP_IN_BLOCK.
 * @stack: The number of the stack that allocated the block, or 0 if that is unknown.
 * @start: The block's address.
 * @size: Its size.
 */
struct heap_sample_entry {
	u64	time, pid, tid, answer, stack, start, size;
};

/**
 * struct heap_list - A list that is being written. Zero it, and set @kind.
 * @kind: The kind of its facts.
 * @time: The time of the next fact.
 * @nr_fields: The number of fields in an entry.
 * @last: The last entry.
 * @bytes: The entries that are in no fact yet.
 */
struct heap_list {
	enum fact_kind	kind;
	u64		time, nr_fields;
	u64		last[HEAP_MAX_FIELDS];
	struct strbuf	bytes;
};

/* Adds the @size bytes at @entry. A fact that has become full is appended to @out. */
int heap_list__add(struct heap_list *list, const void *entry, size_t size, u64 time,
		   struct strbuf *out);
int heap_list__flush(struct heap_list *list, struct strbuf *out);

/* Calls @take with each entry of a parsed fact. Returns its first error, or -EINVAL. */
int heap_list__read(const struct fact *fact, int take(void *arg, const void *entry), void *arg);

#endif /* __PERF_MEMLOC_HEAP_FACT_H */
