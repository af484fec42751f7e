/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _X86_EVENTS_PHYS_ADDR_RACE_H
#define _X86_EVENTS_PHYS_ADDR_RACE_H

#include <linux/mm.h>

#include "phys_addr_test.h"

#define RACE_PAGES	PTRS_PER_PTE

/**
 * struct race - a mapping that is torn down while NMIs translate its addresses
 * @test: The test case, whose thread builds the mapping and tears it down.
 * @mm: That thread's address space, which the observer borrows.
 * @cpu: The CPU of that thread.
 * @observer_cpu: The CPU of the observer, the thread that sends the NMIs.
 * @round: The number of mappings that have been torn down so far.
 * @base: The address of the mapping.
 * @nr_pages: The number of its pages, which is at most %RACE_PAGES.
 * @frames: The physical address of each page of a kernel mapping. A user page
 *	holds its own address instead.
 * @frames_may_be_reused: This teardown can free a frame without a TLB flush.
 * @window: A count that is odd while the NMIs are wanted.
 * @seen: The last value of @window that the observer has acted on.
 * @hold: The test's thread waits for an NMI that will outlast its next step.
 * @cursor: A count from which the next address is picked.
 * @resolved: The number of translations that gave a frame once the teardown
 *	was free to start.
 * @misses: The number that gave none, up to a limit for each round.
 * @misses_left: What remains of that limit in this round.
 * @wrong: The number that gave a wrong frame, or a size that does not go with it.
 * @tables_freed: The number of NMIs during which a reachable table was freed.
 */
struct race {
	struct kunit *test;
	struct mm_struct *mm;
	int cpu, observer_cpu;
	unsigned int round;

	unsigned long base, nr_pages;
	u64 frames[RACE_PAGES];
	bool frames_may_be_reused;

	unsigned int window, seen;
	bool hold;

	unsigned int cursor, resolved, misses, misses_left, wrong, tables_freed;
};

/* Starts the observer, which ends with @test. */
struct race *race_begin(struct kunit *test);
/* A teardown goes between these two. */
void race_open_window(struct race *race);
void race_close_window(struct race *race);
/* In the window, just before a step that frees the kernel mapping's page table. */
void race_hold_table(struct race *race);
/* Whether it takes another round to have @wanted translations, of which a third resolve. */
bool race_needs_more(const struct race *race, unsigned int wanted);
/* Prints the counts, and checks that there were so many. */
void race_end(struct race *race, const char *name, unsigned int wanted);

/* Sets the mapping to %RACE_PAGES of memory, or in odd rounds to their struct pages. */
void race_aim_at_memory(struct race *race, u64 start);

#endif /* _X86_EVENTS_PHYS_ADDR_RACE_H */
