// SPDX-License-Identifier: GPL-2.0
/*
 * Notes which runtime a process has, where its heap lies, and what its generated code is
 * called. Only a process that maps anonymous code, or memory at an address of its own
 * choice, is looked at, and only once it has a sample.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/runtime_fact.h"
#include "memloc/record/jit_list.h"
#include "memloc/record/listener.h"
#include "memloc/runtime/runtime.h"

/* Go and V8 choose addresses above any program that is not relocated, and below any that is. */
#define CHOSEN_FROM	BIT_ULL(32)
#define CHOSEN_TO	BIT_ULL(46)
/* With no limit on the stack, the kernel's own choices are that low too: this near the vDSO. */
#define KERNELS_REACH	BIT_ULL(34)

/**
 * struct watched_process - A process that may have a runtime, until its next exec.
 * @is_known: Whether @runtime and @vdso have been looked for.
 * @generates: Whether it has anonymous code.
 * @runtime: Its runtime, or NULL.
 * @vdso: The address of its vDSO.
 * @round: The last round in which it had a sample.
 * @list: The names of its code.
 */
struct watched_process {
	bool			is_known, generates;
	const struct runtime	*runtime;
	u64			vdso, round;
	struct jit_list		list;
};

/**
 * struct runtime_listener - The listener.
 * @suspects: By process id.
 * @round: The number of the present round.
 */
struct runtime_listener {
	struct hashmap	suspects;
	u64		round;
};

static bool is_chosen(const struct mapping *mapping, u64 alignment)
{
	return !mapping->backing->ino && (mapping->backing->prot & PROT_WRITE) &&
	       !(mapping->backing->prot & PROT_EXEC) && !(mapping->start % alignment) &&
	       mapping->start >= CHOSEN_FROM && mapping->start < CHOSEN_TO;
}

static int watched_process__note_mapping(const struct watched_process *suspect,
					 const struct mapping *mapping, u32 pid, u64 time,
					 struct strbuf *out)
{
	const struct runtime *runtime = suspect->runtime;

	if (!runtime || !runtime->heap_alignment || !is_chosen(mapping, runtime->heap_alignment) ||
	    (u64)llabs((s64)(mapping->start - suspect->vdso)) < KERNELS_REACH)
		return 0;
	return managed_heap_fact__write(out, pid, time, mapping->start, mapping->end,
					runtime->heap_name);
}

static int watched_process__identify(struct watched_process *suspect, const struct space *space,
				     const struct perf_sample *sample, struct strbuf *out)
{
	const struct mapping *each;
	char program[32];
	int err;

	suspect->is_known = true;
	for (each = space__find_from(space, 0); each; each = mapping__next(each)) {
		if (!strcmp(each->backing->name, "[vdso]"))
			suspect->vdso = each->start;
		if (!suspect->runtime && (each->backing->prot & PROT_EXEC))
			suspect->runtime = runtime__of_library(basename(each->backing->name));
	}
	snprintf(program, sizeof(program), "/proc/%u/exe", sample->tid);
	suspect->runtime = suspect->runtime ?: runtime__of_program(program);
	if (!suspect->runtime)
		return 0;

	err = runtime_fact__write(out, space->pid, sample->time, suspect->runtime->name);
	for (each = space__find_from(space, 0); each && !err; each = mapping__next(each))
		err = watched_process__note_mapping(suspect, each, space->pid, sample->time, out);
	return err;
}

static int on_sample(void *state, struct recorder *recorder,
		     const struct perf_sample *sample)
{
	struct runtime_listener *self = state;
	const struct space *space;
	struct watched_process *suspect;
	int err = 0;

	if (!self->suspects.sz || !hashmap__find(&self->suspects, sample->pid, &suspect) ||
	    suspect->round == self->round)
		return 0;
	suspect->round = self->round;
	space = spaces__find(&recorder->spaces, sample->pid);
	if (space && !suspect->is_known)
		err = watched_process__identify(suspect, space, sample, &recorder->out);
	if (!err && suspect->generates)
		err = jit_list__save(&suspect->list, sample->pid, sample->time, &recorder->out);
	return err;
}

static struct watched_process *suspects__findnew(struct hashmap *suspects, u32 pid)
{
	struct watched_process *suspect;

	if (hashmap__find(suspects, pid, &suspect))
		return suspect;
	suspect = malloc(sizeof(*suspect));
	if (!suspect || hashmap__add(suspects, pid, suspect)) {
		free(suspect);
		return NULL;
	}
	*suspect = (struct watched_process){ .list = JIT_LIST_INIT };
	return suspect;
}

static void suspects__remove(struct hashmap *suspects, u32 pid)
{
	struct watched_process *suspect;

	if (!hashmap__delete(suspects, pid, NULL, &suspect))
		return;
	jit_list__close(&suspect->list);
	free(suspect);
}

static int on_mapping(void *state, struct recorder *recorder, const struct mapping *mapping,
		      u32 pid, u32 tid __maybe_unused, u64 time)
{
	const struct backing *backing = mapping->backing;
	bool generates = (backing->prot & PROT_EXEC) && !backing->ino &&
			 strcmp(backing->name, "[vdso]") && strcmp(backing->name, "[vsyscall]");
	struct runtime_listener *self = state;
	struct watched_process *suspect;

	if (!generates && !is_chosen(mapping, SZ_256K))
		return 0;
	suspect = suspects__findnew(&self->suspects, pid);
	if (!suspect)
		return -ENOMEM;
	suspect->generates |= generates;
	return watched_process__note_mapping(suspect, mapping, pid, time, &recorder->out);
}

/* A child goes on with its parent's code, but writes a list of its own. */
static int on_fork(struct hashmap *suspects, const struct perf_record_fork *fork)
{
	struct watched_process *parent, *child;

	suspects__remove(suspects, fork->pid);
	if (!hashmap__find(suspects, fork->ppid, &parent))
		return 0;
	child = suspects__findnew(suspects, fork->pid);
	if (child)
		child->generates = parent->generates;
	return child ? 0 : -ENOMEM;
}

static int on_record(void *state, struct recorder *recorder __maybe_unused,
		     const union perf_event *event, u64 time)
{
	struct runtime_listener *self = state;
	struct hashmap *suspects = &self->suspects;
	const struct perf_event_header *header = &event->header;

	if (header->type == PERF_RECORD_FORK && time && event->fork.pid != event->fork.ppid)
		return on_fork(suspects, &event->fork);
	if ((header->type == PERF_RECORD_EXIT && event->fork.pid == event->fork.tid) ||
	    (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC)))
		suspects__remove(suspects, event->comm.pid);
	return 0;
}

static int on_round(void *state, struct recorder *recorder __maybe_unused,
		    u64 horizon __maybe_unused)
{
	struct runtime_listener *self = state;

	self->round++;
	return 0;
}

/* Each file is told everything. */
static int on_file(void *state, struct recorder *recorder __maybe_unused)
{
	struct runtime_listener *self = state;
	struct hashmap *suspects = &self->suspects;
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(suspects, entry, bucket) {
		struct watched_process *suspect = entry->pvalue;

		suspect->is_known = false;
		jit_list__close(&suspect->list);
	}
	return 0;
}

static void set_up(void *state)
{
	struct runtime_listener *self = state;

	number_map__init(&self->suspects);
}

static void tear_down(void *state)
{
	struct runtime_listener *self = state;

	on_file(self, NULL);
	key_map__free(&self->suspects);
}

const struct listener runtime_listener = {
	.size = sizeof(struct runtime_listener),
	.init = set_up,
	.begin_file = on_file,
	.begin_round = on_round,
	.record = on_record,
	.mapping = on_mapping,
	.sample = on_sample,
	.exit = tear_down,
};
