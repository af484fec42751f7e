// SPDX-License-Identifier: GPL-2.0
/*
 * Notes which build each executable file is, as soon as it is mapped. By the end of the
 * recording, its path may lead to another.
 */
#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <subcmd/parse-options.h>
#include "util/callchain.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/time-utils.h"
#include "memloc/compat.h"
#include "memloc/model/key.h"
#include "memloc/perfdata/binary_fact.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/inode.h"
#include "memloc/record/copier.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"

/* A binary that stays mapped this long is copied with no sample, as it may get some later. */
#define SHORT_LIFE_NS	(100 * NSEC_PER_MSEC)

/**
 * struct mapped_file - An inode that was mapped executable.
 * @key: What it is found by.
 * @fact: What was last found out about it. Its state is 0 if it is no ELF file.
 * @id: Its build id.
 * @copied: Whether this build has been given to the copier.
 */
struct mapped_file {
	struct key		key;
	struct binary_fact	fact;
	struct build_id		id;
	bool			copied;
};

/* A mapping of a binary that has not been copied. */
struct young_mapping {
	struct list_head	node;
	u32			pid, tid;
	u64			start, time;
};

/**
 * struct build_ids - The listener.
 * @binaries: The binaries so far.
 * @copier: Makes the copies.
 * @no_copies: Whether the user has turned the build-id cache off.
 * @young: The young mappings, the oldest first.
 * @nr_uncopied: How many binaries have not been given to the copier.
 * @when: When a binary is copied, at the latest.
 * @wall_offset: At most what the wall clock is ahead of the samples' clock, or 0.
 */
struct build_ids {
	struct hashmap	binaries;
	struct copier	copier;
	bool		no_copies;
	struct list_head young;
	size_t		nr_uncopied;
	enum { WHEN_MAPPED, WHEN_OLD, WHEN_SAMPLED } when;
	u64		wall_offset;
};

static struct key backing__key(const struct backing *backing)
{
	if (backing->has_inode)
		return *KEY(backing->maj, backing->min, backing->ino, backing->generation);
	return *KEY(-1, key__hash_bytes(backing->build_id.data, BUILD_ID_SIZE));
}

static void mapped_file__identify(struct mapped_file *binary, int fd, const struct stat *st)
{
	struct binary_fact *fact = &binary->fact;

	fact->size = st->st_size;
	fact->mtime = timespec__ns(st->st_mtim);
	if (inode__build_id(fd, &binary->id)) {
		fact->state = BINARY_HAS_ID;
	} else if (inode__is_elf(fd)) {
		u64 made_up[] = { key__hash_bytes(fact, sizeof(*fact)), fact->mtime };

		fact->state = BINARY_LACKS_ID;
		build_id__init(&binary->id, (const u8 *)made_up, sizeof(made_up));
	} else {
		fact->state = 0;
	}
}

static int mapped_file__write(const struct mapped_file *binary, u64 time, struct recorder *recorder)
{
	const struct fact fact = {
		.kind = FACT_BINARY, .time = time,
		.numbers = &binary->fact, .numbers_size = sizeof(binary->fact),
		.bytes = binary->id.data, .nr_bytes = binary->id.size,
	};

	return binary->fact.state && binary->fact.ino ? fact__write(&fact, &recorder->out) : 0;
}

/* At the end, perf would read the build id for the file's header from the path. */
static void tell_perf(struct machine *machine, const struct backing *backing, struct build_id *id)
{
	struct dso_id inode = dso_id__of_inode(backing->maj, backing->min, backing->ino,
					       backing->generation);
	struct dso *dso = machine__findnew_dso_id(machine, backing->name, &inode);

	if (dso && !dso__has_build_id(dso))
		dso__set_build_id(dso, id);
	dso__put(dso);
}

static void build_ids__copy(struct build_ids *ids, struct mapped_file *binary, int fd,
			    const char *name)
{
	struct stat st;

	if (binary->copied || ids->no_copies)
		return;
	binary->copied = true;
	ids->nr_uncopied--;
	if (binary->id.size && !fstat(fd, &st) && binary_fact__describes(&binary->fact, &st))
		copier__add(&ids->copier, fd, &st, name, &binary->id);
}

/* A short process can end, and its program be overwritten, before its record is read. */
static bool written_since(const struct build_ids *ids, const struct stat *st, u64 time)
{
	return time && ids->wall_offset &&
	       min(timespec__ns(st->st_mtim), timespec__ns(st->st_ctim)) > time + ids->wall_offset;
}

/* Returns whether there is something new to say of @binary. */
static bool build_ids__look(struct build_ids *ids, struct mapped_file *binary,
			    const struct mapping *mapping, u32 tid)
{
	int fd = mapping__open(mapping, tid);
	bool changed = false;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) || written_since(ids, &st, mapping->backing->time)) {
		/* What is out of reach now is taken to be what it was before. */
		changed = fd >= 0 || (!binary->fact.state && !binary->fact.mtime);
		if (changed) {
			binary->fact.state = BINARY_GONE;
			binary->fact.mtime = 0;
			binary->id.size = 0;
		}
	} else {
		changed = !binary_fact__describes(&binary->fact, &st);
		if (changed) {
			mapped_file__identify(binary, fd, &st);
			ids->nr_uncopied += binary->copied;
			binary->copied = false;
		}
		if ((mapping->backing->prot & PROT_EXEC) &&
		    (ids->when == WHEN_MAPPED ||
		     (ids->when == WHEN_OLD && !mapping->backing->time)))
			build_ids__copy(ids, binary, fd, mapping->backing->name);
	}
	if (fd >= 0)
		close(fd);
	return changed;
}

static struct mapped_file *build_ids__findnew(struct build_ids *ids, const struct backing *backing)
{
	struct key key = backing__key(backing);
	struct mapped_file *binary = key_map__find(&ids->binaries, &key);

	if (binary)
		return binary;
	binary = malloc(sizeof(*binary));
	if (!binary)
		return NULL;
	*binary = (struct mapped_file){
		.key = key,
		.fact = { .maj = backing->maj, .min = backing->min, .ino = backing->ino,
			  .generation = backing->generation },
	};
	ids->nr_uncopied++;
	if (!hashmap__add(&ids->binaries, &binary->key, binary))
		return binary;
	free(binary);
	return NULL;
}

/* A loader maps a file's start first. If that is a new build, it is a new object already. */
static bool build_ids__is_loaded_again(const struct build_ids *ids, const struct mapping *mapping)
{
	struct key key = backing__key(mapping->backing);

	return !mapping->pgoff && mapping->backing->prot == PROT_READ &&
	       key_map__find(&ids->binaries, &key);
}

static int build_ids__watch(struct build_ids *ids, const struct mapping *mapping, u32 pid, u32 tid)
{
	struct young_mapping *young = malloc(sizeof(*young));

	if (!young)
		return -ENOMEM;
	*young = (struct young_mapping){ .pid = pid, .tid = tid, .start = mapping->start,
					 .time = rdclock() };
	list_add_tail(&young->node, &ids->young);
	return 0;
}

static int on_mapping(void *state, struct recorder *recorder,
		      const struct mapping *mapping, u32 pid, u32 tid, u64 time)
{
	const struct backing *backing = mapping->backing;
	struct build_ids *ids = state;
	struct mapped_file *binary;
	bool changed;

	if (!(backing->ino || backing->build_id.size) ||
	    !((backing->prot & PROT_EXEC) || build_ids__is_loaded_again(ids, mapping)))
		return 0;

	binary = build_ids__findnew(ids, backing);
	if (!binary)
		return -ENOMEM;
	changed = build_ids__look(ids, binary, mapping, tid);
	if (ids->when == WHEN_OLD && !binary->copied && build_ids__watch(ids, mapping, pid, tid))
		return -ENOMEM;
	if (!changed)
		return 0;
	if (binary->fact.state == BINARY_HAS_ID && !backing->build_id.size)
		tell_perf(recorder->machine, backing, &binary->id);
	return mapped_file__write(binary, time, recorder);
}

static void build_ids__need(struct build_ids *ids, const struct space *space, u32 tid, u64 addr)
{
	const struct mapping *mapping = space__find(space, addr);
	struct mapped_file *binary;
	struct key key;
	int fd;

	if (!mapping)
		return;
	key = backing__key(mapping->backing);
	binary = key_map__find(&ids->binaries, &key);
	if (!binary || binary->copied || !binary->id.size)
		return;
	fd = mapping__open(mapping, tid);
	if (fd < 0)
		return;
	build_ids__copy(ids, binary, fd, mapping->backing->name);
	close(fd);
}

static int on_sample(void *state, struct recorder *recorder,
		     const struct perf_sample *sample)
{
	struct build_ids *ids = state;
	const struct space *space;

	space = ids->nr_uncopied && ids->when != WHEN_MAPPED ?
		spaces__find(&recorder->spaces, sample->pid) : NULL;
	if (!space)
		return 0;
	build_ids__need(ids, space, sample->tid, sample->ip);
	build_ids__need(ids, space, sample->tid, sample->addr);
	for (u64 i = 0; sample->callchain && i < sample->callchain->nr; i++)
		build_ids__need(ids, space, sample->tid, sample->callchain->ips[i]);
	return 0;
}

/* Later on, 'perf record' sets these by itself, for -z and --switch-output. */
static int prepare(void *state, struct recorder *recorder)
{
	struct build_ids *ids = state;

	for (const struct option *option = record_options; option->type != OPTION_END; option++) {
		if (option->short_name == 'N' || option->short_name == 'B')
			ids->no_copies |= *(bool *)option->value;
	}
	ids->when = WHEN_OLD;
	/* Only a report finds out which binaries are in a stack that has to be unwound. */
	if (ids->no_copies || recorder->heap || callchain_param.record_mode == CALLCHAIN_DWARF)
		ids->when = WHEN_MAPPED;
	if (!ids->no_copies && target__has_cpu(&recorder->opts->target))
		ids->when = WHEN_SAMPLED;
	return 0;
}

static int begin_file(void *state, struct recorder *recorder)
{
	struct build_ids *ids = state;
	struct build_id kernel = {};
	struct fact fact = { .kind = FACT_KERNEL, .bytes = kernel.data };
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	if (!sysfs__read_build_id("/sys/kernel/notes", &kernel)) {
		fact.nr_bytes = kernel.size;
		err = fact__write(&fact, &recorder->out);
	}
	hashmap__for_each_entry((&ids->binaries), entry, bucket)
		err = err ?: mapped_file__write(entry->pvalue, 0, recorder);
	return err;
}

static int begin_round(void *state, struct recorder *recorder __maybe_unused,
		       u64 horizon)
{
	struct build_ids *ids = state;
	struct timespec now;

	if (horizon && horizon != UINT64_MAX && !clock_gettime(CLOCK_REALTIME, &now))
		ids->wall_offset = timespec__ns(now) - horizon;
	return 0;
}

static int end_round(void *state, struct recorder *recorder, bool last)
{
	struct build_ids *ids = state;
	struct young_mapping *young, *next;

	list_for_each_entry_safe(young, next, &ids->young, node) {
		const struct space *space = spaces__find(&recorder->spaces, young->pid);

		if (young->time + SHORT_LIFE_NS > rdclock())
			break;
		/* The spaces of processes that have ended linger for a while. */
		if (space && (!kill(young->pid, 0) || errno != ESRCH))
			build_ids__need(ids, space, young->tid, young->start);
		list_del(&young->node);
		free(young);
	}
	if (last)
		copier__finish(&ids->copier);
	return 0;
}

static void set_up(void *state)
{
	struct build_ids *ids = state;

	key_map__init(&ids->binaries);
	INIT_LIST_HEAD(&ids->young);
}

static void tear_down(void *state)
{
	struct build_ids *ids = state;
	struct young_mapping *young, *next;

	list_for_each_entry_safe(young, next, &ids->young, node)
		free(young);
	copier__finish(&ids->copier);
	key_map__free(&ids->binaries);
}

const struct listener build_id_listener = {
	.size = sizeof(struct build_ids),
	.init = set_up,
	.prepare = prepare,
	.begin_file = begin_file,
	.begin_round = begin_round,
	.mapping = on_mapping,
	.sample = on_sample,
	.end_round = end_round,
	.exit = tear_down,
};
