// SPDX-License-Identifier: GPL-2.0
/*
 * 'perf mem record' notes which build each inode was when it was mapped. This lets
 * perf report, script, annotate and the rest go by that, and not by the path.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/build-id.h"
#include "util/data.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/hashmap.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/namespaces.h"
#include "util/path.h"
#include "util/session.h"
#include "util/symbol.h"
#include "memloc/compat.h"
#include "memloc/perfdata/binary_fact.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/known_builds.h"

/* A build is noted when its code is mapped, which is at most this long after its first segment. */
#define LOADING_TIME	(10 * NSEC_PER_MSEC)

/**
 * struct known_build - What one inode held from some time on.
 * @older: The one that was noted before it with the same inode number.
 * @machine: The machine of its recording.
 * @time: From when it holds.
 * @fact: The inode, and the state of the file.
 * @id: The build id in that fact.
 * @dso: The dso that it was last given, or NULL.
 */
struct known_build {
	struct known_build	*older;
	const struct machine	*machine;
	u64			time;
	struct binary_fact	fact;
	struct build_id		id;
	struct dso		*dso;
};

static size_t ino__hash(long ino, void *ctx __maybe_unused)
{
	return ino;
}

static bool ino__equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

static struct hashmap latest = { .hash_fn = ino__hash, .equal_fn = ino__equal };

static bool known_build__is_of(const struct known_build *build, const struct dso_id *inode)
{
	return build->fact.ino == inode->ino && build->fact.generation == inode->ino_generation &&
	       build->fact.maj == inode->maj && build->fact.min == inode->min;
}

static bool is_build_of(const char *path, struct dso *dso)
{
	struct build_id id = {};

	return is_regular_file(path) && filename__read_build_id(path, &id) > 0 &&
	       dso__build_id_equal(dso, &id);
}

/*
 * Whether perf will find a file with the build id of @dso, which @process has mapped. With
 * only a debug file, whose offsets are not the binary's, it would shift all names.
 */
static bool is_within_reach(struct dso *dso, struct nsinfo *process)
{
	char path[PATH_MAX + 32];

	if (dso__build_id_filename(dso, path, sizeof(path), false) && is_regular_file(path))
		return true;
	__symbol__join_symfs(path, sizeof(path), dso__name(dso));
	if (is_build_of(path, dso))
		return true;
	snprintf(path, sizeof(path), "/proc/%d/root%s", process ? nsinfo__pid(process) : 0,
		 dso__name(dso));
	return is_build_of(path, dso);
}

/* The build-id cache's copy of the binary @id, to be freed; or NULL. */
static char *cached_copy(const struct build_id *id)
{
	char text[SBUILD_ID_SIZE], link[PATH_MAX], path[PATH_MAX + 8];

	build_id__snprintf(id, text, sizeof(text));
	if (!id->size || !build_id_cache__linkname(text, link, sizeof(link)))
		return NULL;
	snprintf(path, sizeof(path), "%s/elf", link);
	return is_regular_file(path) ? strdup(path) : NULL;
}

bool dso__bind_build(struct dso *dso, const struct binary_fact *fact, struct build_id *id,
		     struct nsinfo *process, char *copy)
{
	struct stat st;
	bool found;

	if (fact->state == BINARY_HAS_ID) {
		dso__set_build_id(dso, id);
		found = !copy && is_within_reach(dso, process);
	} else {
		/* The header's id may be another file's. With --symfs, the user vouches for it. */
		dso__forget_build_id(dso);
		found = !copy && (*symbol_conf.symfs || (!stat(dso__long_name(dso), &st) &&
							 binary_fact__describes(fact, &st)));
		if (!found && !copy)
			copy = cached_copy(id);
	}

	if (copy) {
		dso__set_long_name(dso, copy, /*name_allocated=*/true);
	} else if (!found) {
		/* Or perf would take names and source lines from the file at its path. */
		dso__set_loaded(dso);
		dso__set_has_srcline(dso, false);
	}
	return found;
}

static void known_build__bind(struct known_build *build, struct dso *dso)
{
	dso__put(build->dso);
	build->dso = dso__get(dso);
	dso__bind_build(dso, &build->fact, &build->id, dso__nsinfo(dso), NULL);
}

static bool known_build__has_namesake(const struct known_build *build)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&latest), entry, bucket) {
		for (const struct known_build *other = entry->pvalue; other; other = other->older) {
			if (other->dso && other->machine == build->machine &&
			    !strcmp(dso__name(other->dso), dso__name(build->dso)) &&
			    memcmp(other->id.data, build->id.data, sizeof(build->id.data)))
				return true;
		}
	}
	return false;
}

/* perf report would add up the functions that two builds of one name have at one address. */
static void known_build__tell_apart(const struct known_build *build)
{
	char id[SBUILD_ID_SIZE], *name;

	build_id__snprintf(&build->id, id, sizeof(id));
	if (known_build__has_namesake(build) &&
	    asprintf(&name, "%s@%.8s", dso__short_name(build->dso), id) > 0)
		dso__set_short_name(build->dso, name, /*name_allocated=*/true);
}

int known_builds__note(struct perf_session *session, const union perf_event *event)
{
	struct machine *machine = &session->machines.host;
	struct known_build *build;
	struct fact fact;

	if (!session->data || !perf_data__is_read(session->data) || !is_fact(event) ||
	    fact__parse(&fact, event) || fact.kind != FACT_BINARY)
		return 0;
	build = calloc(1, sizeof(*build));
	if (!build)
		return -ENOMEM;
	build->machine = machine;
	build->time = fact.time;
	fact__numbers(&fact, &build->fact, sizeof(build->fact));
	build_id__init(&build->id, fact.bytes, min_t(size_t, fact.nr_bytes, BUILD_ID_SIZE));
	if (hashmap__set(&latest, (long)build->fact.ino, build, NULL, &build->older)) {
		free(build);
		return -ENOMEM;
	}

	/* Mappings that are older than the recording have been processed already. */
	for (unsigned int i = 0; !fact.time && i < machine->dsos.cnt; i++) {
		if (known_build__is_of(build, dso__id(machine->dsos.dsos[i])))
			known_build__bind(build, machine->dsos.dsos[i]);
	}
	return 0;
}

void known_builds__apply(struct machine *machine, struct map *map, const union perf_event *mmap2,
			 u64 time)
{
	const struct perf_record_mmap2 *record = &mmap2->mmap2;
	struct dso_id id = dso_id__of_inode(record->maj, record->min, record->ino,
					    record->ino_generation);
	struct dso *old = map__dso(map), *dso;
	struct known_build *build = NULL;

	if (!record->pgoff && !(record->prot & PROT_EXEC) && time < UINT64_MAX - LOADING_TIME)
		time += LOADING_TIME;
	hashmap__find(&latest, (long)record->ino, &build);
	while (build && (build->machine != machine || build->time > time ||
			 !known_build__is_of(build, &id)))
		build = build->older;
	if (!build || strcmp(dso__name(old), record->filename))
		return;

	if (build->dso && !strcmp(dso__name(build->dso), record->filename)) {
		dso = dso__get(build->dso);
	} else {
		/* cp writes a new build into the old inode, so the inode is no key. */
		id = dso_id__of_inode(id.maj, id.min, ~id.ino, build->time + 1);
		dso = machine__findnew_dso_id(machine, record->filename, &id);
		if (!dso)
			return;
		mutex_lock(dso__lock(dso));
		dso__set_nsinfo(dso, nsinfo__get(dso__nsinfo(old)));
		mutex_unlock(dso__lock(dso));
		known_build__bind(build, dso);
		known_build__tell_apart(build);
	}
	map__set_dso(map, dso);
	dso__put(old);
}

void known_builds__forget(const struct machine *machine)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&latest), entry, bucket) {
		struct known_build **link = (void *)&entry->pvalue, *build;

		while ((build = *link)) {
			if (build->machine != machine) {
				link = &build->older;
				continue;
			}
			*link = build->older;
			dso__put(build->dso);
			free(build);
		}
	}
}
