// SPDX-License-Identifier: GPL-2.0
/*
 * After --switch-output, perf describes the processes that it was pointed at, but
 * not those that they have started since. Their records are in an earlier file.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/evlist.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/record/listener.h"
#include "memloc/record/tracking.h"

struct living_thread {
	u32	pid;
	char	comm[16];
};

/**
 * struct carry_over - What the next file will have to be told.
 * @threads: A struct living_thread for each, by its tid.
 * @described: The set of processes whose mappings the new file has.
 */
struct carry_over {
	struct hashmap	threads;
	struct hashmap	described;
};

static int carry_over__name(struct carry_over *carry, u32 pid, u32 tid, const char *comm)
{
	struct living_thread *thread = calloc(1, sizeof(*thread)), *old = NULL;

	if (!thread)
		return -ENOMEM;
	thread->pid = pid;
	strlcpy(thread->comm, comm, sizeof(thread->comm));
	if (hashmap__set(&carry->threads, tid, thread, NULL, &old)) {
		free(thread);
		return -ENOMEM;
	}
	free(old);
	return 0;
}

static int carry_over__record(void *state, struct recorder *recorder __maybe_unused,
			      const union perf_event *event, u64 time)
{
	struct carry_over *carry = state;
	struct living_thread *thread = NULL;

	switch (event->header.type) {
	case PERF_RECORD_COMM:
		return carry_over__name(carry, event->comm.pid, event->comm.tid, event->comm.comm);
	case PERF_RECORD_FORK:
		hashmap__find(&carry->threads, event->fork.ptid, &thread);
		return carry_over__name(carry, event->fork.pid, event->fork.tid,
					thread ? thread->comm : "");
	case PERF_RECORD_EXIT:
		hashmap__delete(&carry->threads, event->fork.tid, NULL, &thread);
		free(thread);
		return 0;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_MMAP3:
		return time ? 0 : hashmap__set(&carry->described, event->mmap.pid, 0L, NULL, NULL);
	default:
		return 0;
	}
}

static int write_record(struct recorder *recorder, union tracking_record *record)
{
	tracking_record__add_id(record, evlist__get_tracking_event(recorder->evlist), 0);
	return strbuf_add(&recorder->out, record, record->event.header.size);
}

static int write_mappings(struct recorder *recorder, u32 pid)
{
	const struct space *space = spaces__find(&recorder->spaces, pid);
	union tracking_record record;
	int err = 0;

	for (const struct mapping *mapping = space ? space__find_from(space, 0) : NULL;
	     mapping && !err; mapping = mapping__next(mapping)) {
		tracking_record__mapping(&record, mapping, pid, pid);
		err = write_record(recorder, &record);
	}
	return err;
}

static int carry_over__begin_file(void *state, struct recorder *recorder)
{
	struct carry_over *carry = state;
	union tracking_record record;
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	if (!recorder->files_before)
		goto out;
	hashmap__for_each_entry((&carry->threads), entry, bucket) {
		const struct living_thread *thread = entry->pvalue;

		tracking_record__comm(&record, thread->comm, thread->pid, entry->key);
		if (*thread->comm)
			err = err ?: write_record(recorder, &record);
		if (!hashmap__find(&carry->described, thread->pid, NULL))
			err = err ?: hashmap__add(&carry->described, thread->pid, 0L) ?:
			      write_mappings(recorder, thread->pid);
	}
out:
	hashmap__clear(&carry->described);
	return err;
}

static void carry_over__set_up(void *state)
{
	struct carry_over *carry = state;

	number_map__init(&carry->threads);
	number_map__init(&carry->described);
}

static void carry_over__tear_down(void *state)
{
	struct carry_over *carry = state;

	key_map__free(&carry->threads);
	hashmap__clear(&carry->described);
}

const struct listener carry_over_listener = {
	.size = sizeof(struct carry_over),
	.init = carry_over__set_up,
	.record = carry_over__record,
	.begin_file = carry_over__begin_file,
	.exit = carry_over__tear_down,
};
