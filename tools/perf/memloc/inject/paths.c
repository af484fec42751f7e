// SPDX-License-Identifier: GPL-2.0
/* Finds the paths that stood for several files: in two containers, or across an upgrade. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include "util/debug.h"
#include "util/session.h"
#include "memloc/compat.h"
#include "memloc/inject/paths.h"
#include "memloc/inject/proof.h"
#include "memloc/perfdata/mmap3_read.h"

static size_t name_hash(long name, void *ctx __maybe_unused)
{
	return str_hash((const char *)name);
}

static bool name_equal(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

void mapped_paths__init(struct hashmap *paths)
{
	hashmap__init(paths, name_hash, name_equal, NULL);
}

void mapped_paths__exit(struct hashmap *paths)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(paths, entry, bucket)
		free(entry->pvalue);
	hashmap__clear(paths);
}

static struct mapped_path *mapped_paths__findnew(struct hashmap *paths, const char *name)
{
	struct mapped_path *path;

	if (hashmap__find(paths, name, &path))
		return path;

	path = calloc(1, sizeof(*path) + strlen(name) + 1);
	if (!path)
		return NULL;
	name = strcpy(path->name, name);
	if (hashmap__add(paths, name, path)) {
		free(path);
		return NULL;
	}
	return path;
}

static void mapped_path__note_inode(struct mapped_path *path,
				    const struct perf_record_mmap2 *record)
{
	struct dso_id inode = dso_id__of_inode(record->maj, record->min, record->ino,
					       record->ino_generation);

	if (dso_id__cmp(&inode, &path->inode))
		path->many_inodes = true;
	else if (record->ino && !path->inode.ino_generation)
		path->inode = inode;
}

struct mapped_path *mapped_paths__note(struct hashmap *paths, const union perf_event *event)
{
	struct mapped_path *path = mapped_paths__findnew(paths, mmap_record__name(event));
	union mmap_buffer buffer;
	struct build_id bid;

	if (!path)
		return NULL;

	mapped_path__note_inode(path, &mmap_record__convert(event, PERF_RECORD_MMAP2,
							    &buffer)->mmap2);
	if (!mmap_record__build_id(event, &bid))
		path->lacked_build_id = true;
	else if (!path->build_id.size)
		path->build_id = bid;
	else if (!build_id__same(&bid, &path->build_id))
		path->many_builds = true;
	return path;
}

struct path_finder {
	struct perf_tool	tool;
	struct hashmap		*paths;
};

static int finder__mapping(const struct perf_tool *tool, union perf_event *event,
			   struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	const struct path_finder *finder = container_of(tool, struct path_finder, tool);

	event = mmap3__original(event, sample);
	if (mmap_record__fault(event))
		return -EINVAL;
	return mapped_paths__note(finder->paths, event) ? 0 : -ENOMEM;
}

void mapped_paths__read_ahead(struct hashmap *paths, const struct perf_session *session)
{
	struct perf_data data = {
		.path = session->data->path,
		.mode = PERF_DATA_MODE_READ,
		.force = session->data->force,
	};
	struct path_finder finder = { .paths = paths };
	struct perf_session *ahead;
	int verbosity = verbose;

	if (session->data->is_pipe)
		return;

	perf_tool__init(&finder.tool, /*ordered_events=*/false);
	finder.tool.mmap2 = finder__mapping;
	finder.tool.no_warn = true;

	/* The main pass meets the same faults, and reports them. */
	verbose = -1;
	ahead = perf_session__new(&data, &finder.tool);
	if (!IS_ERR(ahead)) {
		if (!zstd_init(&ahead->zstd_data, 0))
			perf_session__process_events(ahead);
		zstd_fini(&ahead->zstd_data);
		perf_session__delete(ahead);
	}
	verbose = verbosity;
}
