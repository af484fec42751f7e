// SPDX-License-Identifier: GPL-2.0
/* Compares the mapping trees with a table that has one entry for each page. */
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "util/event.h"
#include "memloc/model/space.h"
#include "suites.h"

#define PIDS	3
#define PAGES	64
#define PAGE	4096

struct model_page {
	u64 ino;	/* 0 if nothing is mapped */
	u64 offset;
};

static int random_change(struct spaces *spaces, struct model_page model[PIDS][PAGES], u64 step,
			 unsigned int *seed)
{
	u32 pid = rand_r(seed) % PIDS, first = rand_r(seed) % PAGES;
	u32 count = 1 + rand_r(seed) % (PAGES - first), kind = rand_r(seed) % 16;
	union perf_event event = { .header.size = sizeof(event.mmap2) };

	if (kind == 0) {
		event.header.type = PERF_RECORD_COMM;
		event.header.misc = PERF_RECORD_MISC_COMM_EXEC;
		event.comm.pid = pid;
		memset(model[pid], 0, sizeof(model[pid]));
	} else if (kind == 1) {
		event.header.type = PERF_RECORD_FORK;
		event.fork.pid = pid;
		event.fork.ppid = first % PIDS;
		memmove(model[pid], model[first % PIDS], sizeof(model[pid]));
	} else if (kind < 5) {
		memset(&model[pid][first], 0, count * sizeof(**model));
		return space__unmap(spaces__findnew(spaces, pid), first * PAGE,
				    (first + count) * PAGE);
	} else {
		event.header.type = PERF_RECORD_MMAP2;
		event.mmap2.pid = pid;
		event.mmap2.start = first * PAGE;
		event.mmap2.len = count * PAGE;
		event.mmap2.pgoff = kind * PAGE;
		event.mmap2.ino = step;
		for (u32 i = 0; i < count; i++)
			model[pid][first + i] = (struct model_page){ step, (kind + i) * PAGE };
	}
	return spaces__update(spaces, &event, step);
}

static bool agrees(struct spaces *spaces, struct model_page model[PIDS][PAGES])
{
	for (u32 i = 0; i < PIDS * PAGES; i++) {
		const struct model_page *want = &model[i / PAGES][i % PAGES];
		u64 addr = i % PAGES * PAGE;
		struct mapping *mapping = space__find(spaces__findnew(spaces, i / PAGES), addr);

		if ((mapping ? mapping->backing->ino : 0) != want->ino ||
		    (mapping && mapping__offset(mapping, addr) != want->offset))
			return false;
	}
	return true;
}

static int test__memloc_space(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct model_page model[PIDS][PAGES] = {};
	unsigned int seed = 1;
	struct spaces spaces;

	spaces__init(&spaces);
	for (u64 step = 1; step <= 5000; step++) {
		TEST_ASSERT_VAL("update failed", !random_change(&spaces, model, step, &seed));
		TEST_ASSERT_VAL("tree and model differ", agrees(&spaces, model));
	}
	spaces__exit(&spaces);
	return TEST_OK;
}

DEFINE_SUITE("memloc: address spaces", memloc_space);
