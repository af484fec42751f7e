// SPDX-License-Identifier: GPL-2.0
/*
 * perf takes a binary's build id from the file's header, which has one for each path, or
 * else believes whatever is at the path now. Where the recorder has said which build an
 * inode was, the map gets a dso of ours, which accepts only that build.
 */
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/env.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/namespaces.h"
#include "util/path.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/vdso.h"
#include "memloc/compat.h"
#include "memloc/model/object.h"
#include "memloc/names/binary.h"
#include "memloc/names/frames.h"
#include "memloc/perfdata/binary_fact.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/known_builds.h"
#include "memloc/read/binaries.h"

#define DELETED	" (deleted)"

struct early_map {
	struct early_map	*next;
	struct map		*map;
};

/**
 * struct inode - An inode that is mapped executable.
 * @key: What it is found by.
 * @fact: The latest fact about it. Its state is 0 before the first.
 * @id: The build id in that fact.
 * @early: Its maps from /proc, whose records come before the first fact.
 */
struct inode {
	struct key		key;
	struct binary_fact	fact;
	struct build_id		id;
	struct early_map	*early;
};

struct build {
	struct key	key;
	struct build_id	id;
	struct dso	*dso;
};

int binaries__init(struct binaries *binaries, struct machine *machine, const char *recording)
{
	struct stat st;

	/* A pipe is still being written. */
	if (stat(recording, &st))
		clock_gettime(CLOCK_REALTIME, &st.st_mtim);
	*binaries = (struct binaries){ .machine = machine, .recorded = st.st_mtim };
	key_map__init(&binaries->inodes);
	key_map__init(&binaries->builds);
	if (asprintf(&binaries->archive, "%s" ARCHIVE_SUFFIX, recording) < 0) {
		binaries->archive = NULL;
		return -ENOMEM;
	}
	binaries->has_archive = !access(binaries->archive, F_OK);
	return 0;
}

static void inode__forget_early(struct inode *inode)
{
	while (inode->early) {
		struct early_map *early = inode->early;

		inode->early = early->next;
		map__put(early->map);
		free(early);
	}
}

static int forget_names(struct dso *dso, const struct build_id *id __maybe_unused,
			void *arg __maybe_unused)
{
	if (dso)
		binary__forget_names(dso);
	return 0;
}

void binaries__exit(struct binaries *binaries)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (binaries->machine)
		binaries__for_each(binaries, forget_names, NULL);
	hashmap__for_each_entry((&binaries->inodes), entry, bucket)
		inode__forget_early(entry->pvalue);
	hashmap__for_each_entry((&binaries->builds), entry, bucket)
		dso__put(((struct build *)entry->pvalue)->dso);
	key_map__free(&binaries->inodes);
	key_map__free(&binaries->builds);
	free(binaries->kallsyms);
	free(binaries->archive);
}

/*
 * The path of the archive's file @name for the build @id, to be freed; or NULL. With
 * --symfs, the user says where the files are.
 */
static char *binaries__archived(const struct binaries *binaries, const struct build_id *id,
				const char *name)
{
	char text[SBUILD_ID_SIZE], path[PATH_MAX];

	build_id__snprintf(id, text, sizeof(text));
	snprintf(path, sizeof(path), "%s/%s/%s", binaries->archive, text, name);
	return !*symbol_conf.symfs && is_regular_file(path) ? strdup(path) : NULL;
}

static struct dso *binaries__new_dso(const struct binaries *binaries, struct dso *like,
				     struct inode *inode)
{
	const char *name = dso__name(like), *deleted = strstr(name, DELETED);
	char *path = strndup(name, deleted ? (size_t)(deleted - name) : strlen(name)), *copy;
	struct dso *dso = path ? dso__new(path) : NULL;

	free(path);
	if (!dso)
		return NULL;
	dso__set_short_name(dso, basename(dso__name(dso)), /*name_allocated=*/false);
	copy = binaries__archived(binaries, &inode->id, dso__short_name(dso));
	/* A container that still runs may have debug files. */
	if (dso__bind_build(dso, &inode->fact, &inode->id, dso__nsinfo(like), copy) &&
	    dso__has_build_id(dso))
		dso__set_nsinfo(dso, nsinfo__get(dso__nsinfo(like)));
	return dso;
}

static int binaries__give_dso(struct binaries *binaries, struct map *map, struct inode *inode)
{
	struct dso *old = map__dso(map);
	const struct key *key = KEY(str_hash(dso__name(old)), inode->fact.state,
				    key__hash_bytes(inode->id.data, sizeof(inode->id.data)));
	struct build *build = key_map__findnew(&binaries->builds, key, sizeof(*build));

	if (build && !build->dso) {
		build->id = inode->id;
		build->dso = binaries__new_dso(binaries, old, inode);
	}
	if (!build || !build->dso)
		return -ENOMEM;
	map__set_dso(map, dso__get(build->dso));
	dso__put(old);
	return 0;
}

static void binaries__set_kernel(struct binaries *binaries, struct build_id *id)
{
	struct map *kernel = machine__kernel_map(binaries->machine);
	struct build_id running = {};

	sysfs__read_build_id("/sys/kernel/notes", &running);
	binaries->other_kernel = memcmp(running.data, id->data, id->size);
	if (kernel && !dso__has_build_id(map__dso(kernel)))
		dso__set_build_id(map__dso(kernel), id);
	if (!binaries->kallsyms)
		binaries->kallsyms = binaries__archived(binaries, id, "kallsyms");
	if (!symbol_conf.kallsyms_name && !symbol_conf.vmlinux_name)
		symbol_conf.kallsyms_name = binaries->kallsyms;
}

int binaries__apply(struct binaries *binaries, const struct fact *fact, struct objects *objects)
{
	struct binary_fact said;
	struct build_id id = {};
	struct inode *inode;
	int err = 0;

	build_id__init(&id, fact->bytes, min_t(size_t, fact->nr_bytes, BUILD_ID_SIZE));
	if (fact->kind == FACT_KERNEL) {
		binaries__set_kernel(binaries, &id);
		return 0;
	}

	binaries->identified = true;
	fact__numbers(fact, &said, sizeof(said));
	inode = key_map__findnew(&binaries->inodes,
				 KEY(said.maj, said.min, said.ino, said.generation),
				 sizeof(*inode));
	if (!inode)
		return -ENOMEM;
	if (inode->fact.state && memcmp(inode->id.data, id.data, sizeof(id.data)))
		objects__note_rewrite(objects, said.maj, said.min, said.ino);
	inode->fact = said;
	inode->id = id;
	for (struct early_map *early = inode->early; early; early = early->next)
		err = err ?: binaries__give_dso(binaries, early->map, inode);
	inode__forget_early(inode);
	return err;
}

/* Where the header or the record has the build id, only an archive adds anything. */
static int binaries__settle_by_id(struct binaries *binaries, struct map *map)
{
	struct dso *dso = map__dso(map);
	struct inode inode = { .fact.state = BINARY_HAS_ID };
	char *copy;

	if (!binaries->has_archive || !dso__has_build_id(dso))
		return 0;
	build_id__init(&inode.id, dso__bid(dso)->data, dso__bid(dso)->size);
	copy = binaries__archived(binaries, &inode.id, dso__short_name(dso));
	if (!copy)
		return 0;
	free(copy);
	return binaries__give_dso(binaries, map, &inode);
}

/* perf reads a JIT's list of "START SIZE NAME" lines only from /tmp. */
static int binaries__load_generated(const struct binaries *binaries, struct dso *dso)
{
	struct binary_names *names = binary__names(dso);
	char path[PATH_MAX], *name;
	unsigned long long start, size;
	FILE *file;

	if (!names)
		return -ENOMEM;
	names->recorded = binaries->recorded;
	/* Anyone can put a FIFO there, for which perf would wait. */
	if (!dso__loaded(dso) && !access(dso__name(dso), F_OK) && !is_regular_file(dso__name(dso)))
		dso__set_loaded(dso);
	if (!binaries->has_archive || dso__loaded(dso))
		return 0;
	snprintf(path, sizeof(path), "%s/%s", binaries->archive, basename(dso__name(dso)));
	file = fopen(path, "re");
	if (!file)
		return 0;
	while (fscanf(file, "%llx %llx %m[^\n]", &start, &size, &name) == 3) {
		struct symbol *function = symbol__new(start, size, STB_GLOBAL, STT_FUNC, name);

		if (function)
			dso__insert_symbol(dso, function);
		free(name);
	}
	fclose(file);
	dso__set_loaded(dso);
	return 0;
}

/*
 * 'perf inject --jit' writes these files and the recording anew, at any later time. It keeps
 * the time of day at which the recording began, which -k has noted.
 */
static int binaries__date_jitted(const struct binaries *binaries, struct dso *dso)
{
	const struct perf_env *env = binaries->machine->env;
	struct binary_names *names = binary__names(dso);

	if (!names)
		return -ENOMEM;
	names->recorded = binaries->recorded;
	if (env && env->clock.enabled)
		names->recorded = (struct timespec){ env->clock.tod_ns / NSEC_PER_SEC,
						     env->clock.tod_ns % NSEC_PER_SEC };
	return 0;
}

static int binaries__settle_file(struct binaries *binaries, struct map *map,
				 const union perf_event *event, const struct perf_sample *sample)
{
	const struct perf_record_mmap2 *record = &event->mmap2;
	struct dso *dso = map__dso(map);
	struct early_map *early;
	struct inode *inode;

	/* With no build id, perf would take the vDSO of the kernel that runs here. */
	if (dso__is_vdso(dso) && binaries->other_kernel && !dso__has_build_id(dso))
		dso__set_loaded(dso);
	if (record->header.type != PERF_RECORD_MMAP2 ||
	    (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || !record->ino)
		return binaries__settle_by_id(binaries, map);

	inode = key_map__findnew(&binaries->inodes,
				 KEY(record->maj, record->min, record->ino, record->ino_generation),
				 sizeof(*inode));
	if (!inode)
		return -ENOMEM;
	/* The kernel may have read the build id of a file that the recorder could not reach. */
	if (inode->fact.state && (inode->fact.state != BINARY_GONE || !dso__has_build_id(dso) ||
				  dso__header_build_id(dso)))
		return binaries__give_dso(binaries, map, inode);

	if ((!sample->time || sample->time == -1ULL) && !inode->fact.state) {
		early = malloc(sizeof(*early));
		if (!early)
			return -ENOMEM;
		*early = (struct early_map){ inode->early, map__get(map) };
		inode->early = early;
	}
	return binaries__settle_by_id(binaries, map);
}

int binaries__settle(struct binaries *binaries, struct map *map, const union perf_event *event,
		     const struct perf_sample *sample)
{
	int err;

	if (!map || !map__dso(map))
		return 0;
	if (sample->mmap3 || (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		binaries->identified = true;
	if (binary__is_generated(map__dso(map)))
		return binaries__load_generated(binaries, map__dso(map));
	err = binaries__settle_file(binaries, map, event, sample);
	if (!err && binary__is_jitted(map__dso(map)))
		err = binaries__date_jitted(binaries, map__dso(map));
	return err;
}

int binaries__for_each(struct binaries *binaries,
		       int visit(struct dso *dso, const struct build_id *id, void *arg), void *arg)
{
	const struct dsos *dsos = &binaries->machine->dsos;
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry((&binaries->builds), entry, bucket) {
		struct build *build = entry->pvalue;

		err = err ?: visit(build->dso, &build->id, arg);
	}
	for (unsigned int i = 0; i < dsos->cnt; i++)
		err = err ?: visit(dsos->dsos[i], dso__bid(dsos->dsos[i]), arg);
	return err;
}
