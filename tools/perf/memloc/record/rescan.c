// SPDX-License-Identifier: GPL-2.0
/*
 * An ordinary user may not trace mremap(), so moves show only as differences
 * between two looks at /proc. When in between they happened is not known, and
 * with several, one buffer may have taken the addresses of another. So the
 * samples of that time on those addresses are declared to be in doubt.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/sample.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"
#include "memloc/record/mremap.h"
#include "memloc/record/proc.h"
#include "memloc/record/rescan.h"

/* Reading /proc takes at most 1/25 of our time, or 1/5 where a move is likely. */
static const unsigned int scan_share[2] = { 25, 5 };

/* A process that has moved memory within this time is expected to do so again. */
#define LATELY_NS	(40 * NSEC_PER_MSEC)

/**
 * struct maps_diff - The known mappings of one process against those in /proc.
 * @recorder: The recording in progress.
 * @suspect: The process.
 * @known: Its mappings by the records.
 * @seen: Its mappings by /proc.
 * @earliest: The first time that a new record can have, to follow what is written already.
 * @applied: The time as of which @known holds.
 * @latest: A time by which @seen held.
 * @single_move: At most one mapping has moved, so that it went straight to where it is.
 */
struct maps_diff {
	struct recorder		*recorder;
	const struct suspect	*suspect;
	const struct space	*known, *seen;
	u64			earliest, applied, latest;
	bool			single_move;
};

#define for_each_mapping_in(pos, space, from, to)			\
	for (const struct mapping *pos = space__find_from(space, from);	\
	     pos && pos->start < (to); pos = mapping__next(pos))

void rescan__init(struct rescan *rescan, struct recorder *recorder)
{
	*rescan = (struct rescan){ .recorder = recorder };
	number_map__init(&rescan->by_pid);
	number_map__init(&rescan->last_moves);
	spaces__init(&rescan->seen);
}

void rescan__exit(struct rescan *rescan)
{
	hashmap__clear(&rescan->by_pid);
	hashmap__clear(&rescan->last_moves);
	spaces__exit(&rescan->seen);
	free(rescan->suspects);
}

int rescan__note(struct rescan *rescan, const struct perf_sample *sample, bool unmapped)
{
	size_t index = rescan->nr_suspects;
	struct space *space;

	/* A process outside our PID namespace has pid 0. */
	if (sample->cpumode != PERF_RECORD_MISC_USER || (pid_t)sample->pid <= 0)
		return 0;
	space = spaces__findnew(&rescan->recorder->spaces, sample->pid);
	if (!space)
		return -ENOMEM;
	if (!rescan->untraced && space__find(space, sample->ip))
		return 0;

	if (rescan->untraced && !space->unchecked_since)
		space->unchecked_since = sample->time - 1;
	if (!hashmap__find(&rescan->by_pid, sample->pid, &index)) {
		if (realloc_array_as_needed(rescan->suspects, rescan->allocated, index, NULL) ||
		    hashmap__add(&rescan->by_pid, sample->pid, index))
			return -ENOMEM;
		rescan->suspects[rescan->nr_suspects++] = (struct suspect){
			.pid = sample->pid, .tid = sample->tid, .since = sample->time - 1,
		};
	}
	if (unmapped || !space__find(space, sample->addr ?: sample->ip))
		rescan->suspects[index].missed = true;
	return 0;
}

static bool rescan__has_moved_lately(struct rescan *rescan, const struct suspect *suspect)
{
	long last;

	if (!hashmap__find(&rescan->last_moves, suspect->pid, &last))
		return false;
	if (suspect->since <= (u64)last + LATELY_NS)
		return true;
	hashmap__delete(&rescan->last_moves, suspect->pid, NULL, NULL);
	return false;
}

void rescan__scan(struct rescan *rescan)
{
	rescan->turn++;
	for (size_t i = 0; i < rescan->nr_suspects; i++) {
		size_t index = (i + rescan->turn) % rescan->nr_suspects;
		struct suspect *suspect = &rescan->suspects[index];
		bool urgent = suspect->missed || rescan__has_moved_lately(rescan, suspect);
		u64 start = rdclock(), cost;

		if (start < rescan->next_scan[urgent])
			continue;
		cost = own_cpu_time();
		suspect->scanned = spaces__read_proc(&rescan->seen, rescan->recorder->machine,
						     suspect->pid, suspect->tid);
		cost = own_cpu_time() - cost;
		rescan->next_scan[urgent] = start + cost * scan_share[urgent];
	}
}

static bool mapping__agrees(const struct mapping *known, const struct mapping *seen, u64 addr)
{
	const struct backing *a = known->backing, *b = seen->backing;

	if (!backing__is_file(a) || !backing__is_file(b))
		return backing__is_file(a) == backing__is_file(b);
	if (mapping__offset(known, addr) != mapping__offset(seen, addr))
		return false;
	/* On a stacked filesystem, the kernel's records and /proc can name different devices. */
	if (a->has_inode && b->has_inode && a->maj == b->maj && a->min == b->min)
		return a->ino == b->ino;
	return !strcmp(a->name, b->name);
}

/* Whether a record that is still queued is about this range. */
static bool is_changing(const struct maps_diff *of, u64 start, u64 end)
{
	return changes__overlap(&of->recorder->changes, of->suspect->pid, start, end);
}

static bool has_moved(const struct maps_diff *of, const struct mapping *seen)
{
	const struct mapping *known;

	/* The kernel's half holds [vsyscall], for which there is never a record. */
	if ((s64)seen->start < 0)
		return false;
	for (u64 addr = seen->start; addr < seen->end; addr = known->end) {
		known = space__find(of->known, addr);
		/* What has moved merges with nothing, so other bounds mean other memory. */
		if (!known || !mapping__agrees(known, seen, addr) ||
		    (known->backing->was_moved && !backing__is_file(known->backing) &&
		     (known->start != seen->start || known->end != seen->end)))
			return !is_changing(of, seen->start, seen->end);
	}
	return false;
}

static int doubt_from(const struct maps_diff *of, const struct mapping *mapping, u64 since)
{
	return fact__write(NEW_FACT(FACT_DOUBT, of->suspect->pid, since, struct range_fact,
				    mapping->start, mapping->end, of->latest),
			   &of->recorder->out);
}

/*
 * The move may have happened in any round since /proc was last read. A report keeps only
 * the latest doubt about a range, so this round's samples need a fact of their own.
 */
static int doubt(const struct maps_diff *of, const struct mapping *mapping)
{
	u64 unchecked = of->known->unchecked_since;
	int err = 0;

	if (of->seen && unchecked && unchecked < of->suspect->since)
		err = doubt_from(of, mapping, unchecked);
	return err ?: doubt_from(of, mapping, of->suspect->since);
}

/* The known mapping that @seen is, grown in place; or NULL. */
static const struct mapping *grown_from(const struct maps_diff *of, const struct mapping *seen)
{
	const struct mapping *known = space__find(of->known, seen->start);
	const struct mapping *next = known ? mapping__next(known) : NULL;

	if (!of->single_move || !known || known->start != seen->start || known->end >= seen->end ||
	    !mapping__agrees(known, seen, seen->start) || (next && next->start < seen->end))
		return NULL;
	return known;
}

static int add_moved(const struct maps_diff *of, const struct mapping *seen)
{
	const struct mapping *under = space__find_from(of->known, seen->start);
	const struct mapping *grown = grown_from(of, seen);
	struct recorder *recorder = of->recorder;
	u32 pid = of->suspect->pid;
	struct mapping moved = *seen;
	u64 time = of->earliest;
	bool is_file = backing__is_file(seen->backing);
	int err = 0;

	/* As the kernel numbers fresh anonymous memory. */
	if (!is_file)
		moved.pgoff = grown ? grown->pgoff : moved.start;

	if (grown) {
		time = max(time, grown->backing->time + 1);
		err = fact__write(NEW_FACT(FACT_REMAP, pid, time, struct remap_fact, seen->start,
					   grown->end - grown->start, seen->start,
					   seen->end - seen->start),
				  &recorder->out);
	} else if ((under && under->start < seen->end) || (!of->single_move && !is_file)) {
		time = of->applied + 1;
		err = doubt(of, seen) ?:
		      recorder__unmap(recorder, pid, seen->start, seen->end, time);
	}
	err = err ?: recorder__map(recorder, &moved, pid, of->suspect->tid, time);
	if (!err)
		space__find(of->known, seen->start)->backing->was_moved = true;
	return err;
}

/* Calls @visit for each part of a known mapping that /proc does not show any more. */
static int visit_gone(const struct maps_diff *of,
		      int (*visit)(const struct maps_diff *of, const struct mapping *gone))
{
	const struct mapping *known;
	struct mapping gone = {};
	int err = 0;

	while (!err && (known = space__find_from(of->known, gone.end))) {
		const struct mapping *seen;

		gone.start = max(gone.end, known->start);
		gone.end = known->end;
		/* perf's parser leaves the others out. */
		if (!(known->backing->prot & (PROT_READ | PROT_EXEC)))
			continue;
		seen = space__find_from(of->seen, gone.start);
		if (seen && seen->start <= gone.start) {
			gone.end = min(gone.end, seen->end);
			continue;
		}
		if (seen)
			gone.end = min(gone.end, seen->start);
		if (!is_changing(of, gone.start, gone.end))
			err = visit(of, &gone);
	}
	return err;
}

static int is_gone(const struct maps_diff *of __maybe_unused,
		   const struct mapping *gone __maybe_unused)
{
	return true;
}

static int forget(const struct maps_diff *of, const struct mapping *gone)
{
	return recorder__unmap(of->recorder, of->suspect->pid, gone->start, gone->end,
			       of->latest + 1);
}

static int rescan__compare(struct rescan *rescan, struct maps_diff *of)
{
	bool moved_lately = rescan__has_moved_lately(rescan, of->suspect);
	unsigned int moves = 0;
	int err = 0;

	/* With no look at /proc, or none that tells, what has moved may have moved again. */
	if (moved_lately) {
		for_each_mapping_in(known, of->known, 0, UINT64_MAX) {
			if (known->backing->was_moved && !backing__is_file(known->backing) &&
			    (!of->seen || is_changing(of, known->start, known->end)))
				err = err ?: doubt(of, known);
		}
	}
	if (err || !of->seen)
		return err;

	for_each_mapping_in(seen, of->seen, 0, UINT64_MAX)
		moves += has_moved(of, seen);
	if (rescan->untraced && !rescan->has_differed)
		rescan->has_differed = moves || visit_gone(of, is_gone);
	of->single_move = !rescan->untraced || (moves <= 1 && !moved_lately);
	if (moves && rescan->untraced) {
		err = hashmap__set(&rescan->last_moves, of->suspect->pid, of->latest, NULL, NULL);
		if (!err && !of->single_move)
			err = visit_gone(of, doubt);
	}

	for_each_mapping_in(seen, of->seen, 0, UINT64_MAX) {
		if (!err && moves && has_moved(of, seen))
			err = add_moved(of, seen);
	}
	return err || !rescan->untraced ? err : visit_gone(of, forget);
}

int rescan__reconcile(struct rescan *rescan, u64 applied, u64 latest)
{
	int err = 0;

	for (size_t i = 0; i < rescan->nr_suspects; i++) {
		const struct suspect *suspect = &rescan->suspects[i];
		struct space *known = spaces__find(&rescan->recorder->spaces, suspect->pid);
		struct maps_diff comparison = {
			.recorder = rescan->recorder,
			.suspect = suspect,
			.known = known,
			.seen = suspect->scanned ? spaces__find(&rescan->seen, suspect->pid) : NULL,
			.earliest = max(suspect->since, rescan->last_latest + 1),
			.applied = min(applied, latest),
			.latest = latest,
		};

		if (!err && known)
			err = rescan__compare(rescan, &comparison);
		if (known && comparison.seen)
			known->unchecked_since = 0;
		spaces__remove(&rescan->seen, suspect->pid);
		hashmap__delete(&rescan->by_pid, suspect->pid, NULL, NULL);
	}
	rescan->nr_suspects = 0;
	rescan->last_latest = latest;
	return err;
}
