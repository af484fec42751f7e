// SPDX-License-Identifier: GPL-2.0
/*
 * Code that no file holds, such as a JIT's, can only be read after the sample,
 * and nothing tells us when it is rewritten. It is believed when the looks
 * before and after the sample agree.
 *
 * A page's first look has none before it. But code has to be written before it
 * runs, so that look is right too, unless the process keeps rewriting its code.
 * Whether it does is learned once, and not for each page.
 */
#include <string.h>
#include <sys/mman.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "util/sample.h"
#include "memloc/code/jump_tables.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/runtime_fact.h"
#include "memloc/sampler/remote.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/x86/plan.h"

/* Code that flips all the time is not likely to look the same so many times. */
#define FIRST_LOOKS	16
/* Code that changed at more than one look in so many is taken to flip unseen, too. */
#define LOOKS_PER_CHANGE 8

#define INT3	0xcc

/* Memory that a JIT has not used yet is full of zeros or breakpoints. */
static bool is_overwritten(const u8 *old, const u8 *new)
{
	for (int i = 0; i < SNAPSHOT_LINE; i++) {
		if (old[i] != new[i] && old[i] && old[i] != INT3)
			return true;
	}
	return false;
}

static size_t read_remote(void *remote, u64 addr, void *buf, size_t size)
{
	return remote__read(remote, addr, buf, size);
}

static bool snapshot__decode(struct snapshot *snapshot, struct remote *remote,
			     const struct mapping *mapping, u64 base, const u8 *bytes,
			     size_t *memory)
{
	struct cfg *cfg =
		cfg__new(&(struct code_range){ 0, SNAPSHOT_SIZE, bytes }, 1, /*aligned=*/false);
	struct surroundings around = { base, mapping->start, mapping->end, read_remote, remote };

	if (!cfg)
		return false;
	cfg__follow_tables(cfg, &around);
	cfg__scan_nearby(cfg, &around);
	planner__exit(&snapshot->planner);
	planner__init(&snapshot->planner, cfg, memory);
	return true;
}

bool snapshot__look(struct snapshot *snapshot, struct remote *remote,
		    const struct mapping *mapping, u64 ip, size_t *memory)
{
	u64 base = round_down(ip, SNAPSHOT_PAGE) - SNAPSHOT_MARGIN;
	u64 start = max(base, mapping->start);
	u64 size = min(base + SNAPSHOT_SIZE, mapping->end) - start;
	const struct cfg *old = snapshot->planner.cfg;
	const struct backing *backing = mapping->backing;
	u8 bytes[SNAPSHOT_SIZE];
	bool changed;

	if (old && snapshot->round == remote->round)
		return true;
	memset(bytes, 0, sizeof(bytes));
	if (start > ip || remote__read(remote, start, bytes + (start - base), size) != size)
		return false;

	snapshot->late = remote__is_late(remote);
	snapshot->recent = snapshot->round + 1 == remote->round;
	snapshot->round = remote->round;
	/* To write to it, the process would have called mprotect(), which leaves a record. */
	snapshot->sealed = old && snapshot->mapped == backing->time &&
			   !(backing->prot & PROT_WRITE) && !(backing->flags & MAP_SHARED);
	snapshot->mapped = backing->time;
	snapshot->looks++;

	changed = !old || memcmp(bytes, old->ranges->bytes, SNAPSHOT_SIZE);
	for (u32 at = 0; old && at < SNAPSHOT_SIZE; at += SNAPSHOT_LINE) {
		u64 *history = &snapshot->history[at / SNAPSHOT_LINE];

		*history = *history << 1 |
			   (changed && is_overwritten(old->ranges->bytes + at, bytes + at));
	}
	if (changed && !snapshot__decode(snapshot, remote, mapping, base, bytes, memory))
		planner__exit(&snapshot->planner);
	return snapshot->planner.cfg;
}

void snapshot__differs_from_file(struct snapshot *snapshot)
{
	for (size_t line = 0; snapshot->looks == 1 && line < ARRAY_SIZE(snapshot->history); line++)
		snapshot->history[line] = 1;
}

/* Code that changed at nearly every look can also change and change back between two. */
static bool keeps_changing(u64 history, u64 looks)
{
	return (history & (history >> 1 | history >> 2)) ||
	       hweight64(history) > looks / LOOKS_PER_CHANGE;
}

struct plan *snapshot__plan(struct snapshot *snapshot, struct jit *jit, u64 ip)
{
	struct plan *plan = planner__plan(&snapshot->planner, ip % SNAPSHOT_PAGE + SNAPSHOT_MARGIN);
	u64 history = 0;

	if (!plan)
		return NULL;
	for (u32 line = plan->first / SNAPSHOT_LINE; line * SNAPSHOT_LINE < plan->end; line++)
		history |= snapshot->history[line];

	jit->calm_rounds += jit->round != snapshot->round;
	jit->round = snapshot->round;
	if (history && keeps_changing(history, snapshot->looks)) {
		jit->calm_rounds = 0;
		return NULL;
	}

	/*
	 * A sample can be older than the look of the round before. And while the
	 * recorder was held up, even slow changes may have come and gone.
	 */
	if ((history & (snapshot->recent ? 3 : 1)) || snapshot->late)
		return NULL;
	if (snapshot->looks < FIRST_LOOKS && jit->calm_rounds < FIRST_LOOKS && !snapshot->sealed)
		return NULL;
	plan->read_later = true;
	return plan;
}

/* A JIT keeps data between its instructions, so only those of one iteration are copied. */
int snapshot__save_loop(const struct cfg *cfg, u64 base, const struct perf_sample *sample,
			struct strbuf *out)
{
	struct machine_insn insns[MAX_ITERATION];
	u64 at = sample->ip - base, first = at, end = at;
	int nr = cfg__iteration(cfg, at, insns) ?: cfg__decode(cfg, at, insns);
	u8 bytes[SNAPSHOT_SIZE];

	memset(bytes, INT3, sizeof(bytes));
	for (const struct machine_insn *insn = insns; insn < insns + nr; insn++) {
		memcpy(bytes + insn->ip, cfg->ranges->bytes + insn->ip,
		       insn__next(insn) - insn->ip);
		first = min(first, insn->ip);
		end = max(end, insn__next(insn));
	}
	return jit_code_fact__write(out, sample->pid, sample->time, sample->ip, base + first,
				    bytes + first, end - first);
}
