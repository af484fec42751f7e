// SPDX-License-Identifier: GPL-2.0
/* Finds the code that ran at a sample: in its file if possible, else in the process. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "memloc/model/space.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/image.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/x86/stop.h"

/* Past either limit the cache starts afresh. Each file holds a descriptor. */
#define MAX_MEMORY	(64 << 20)
#define MAX_FILES	256

struct file_id {
	u64		ino, generation;
	u32		maj, min;
	struct build_id	build_id;
};

/**
 * struct code_file - A file that holds code.
 * @id: What mapping records call it.
 * @image: Its code, or NULL if it could not be opened.
 * @checked: @image is known to be right for the mappings made before this time.
 */
struct code_file {
	struct file_id	id;
	struct image	*image;
	u64		checked;
};

struct page_id {
	u64 space, addr;
};

struct code_page {
	struct page_id	id;
	struct snapshot	snapshot;
};

/* An entry starts with its key. The context of the map is the size of that. */
static size_t id_hash(long key, void *size)
{
	const u64 *word = (void *)key;
	size_t hash = 0;

	for (size_t i = 0; i < (size_t)size / sizeof(*word); i++)
		hash = hash * 31 + word[i];
	return hash;
}

static bool id_equal(long a, long b, void *size)
{
	return !memcmp((void *)a, (void *)b, (size_t)size);
}

static void *find_or_add(struct hashmap *map, const void *id, size_t size, size_t *memory)
{
	void *entry;

	if (hashmap__find(map, id, &entry))
		return entry;
	entry = calloc(1, size);
	if (!entry)
		return NULL;
	memcpy(entry, id, (size_t)map->ctx);
	if (hashmap__add(map, entry, entry)) {
		free(entry);
		return NULL;
	}
	*memory += size;
	return entry;
}

void code_cache__init(struct code_cache *cache)
{
	hashmap__init(&cache->files, id_hash, id_equal, (void *)sizeof(struct file_id));
	hashmap__init(&cache->pages, id_hash, id_equal, (void *)sizeof(struct page_id));
	cache->memory = 0;
}

void code_cache__exit(struct code_cache *cache)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&cache->files), entry, bucket) {
		image__delete(((struct code_file *)entry->pvalue)->image);
		free(entry->pvalue);
	}
	hashmap__for_each_entry((&cache->pages), entry, bucket) {
		routine__delete(((struct code_page *)entry->pvalue)->snapshot.routine);
		free(entry->pvalue);
	}
	hashmap__clear(&cache->files);
	hashmap__clear(&cache->pages);
}

static struct image *code_cache__image(struct code_cache *cache, const struct backing *backing,
				       u32 tid)
{
	struct code_file wanted, *file;

	/* Memory that can be written to, here or through another mapping, is not its file. */
	if ((backing->prot & PROT_WRITE) || (backing->flags & MAP_SHARED) ||
	    (!backing->ino && !backing->build_id.size && strcmp(backing->name, "[vdso]")))
		return NULL;

	memset(&wanted.id, 0, sizeof(wanted.id));
	wanted.id.ino = backing->ino;
	wanted.id.generation = backing->generation;
	wanted.id.maj = backing->maj;
	wanted.id.min = backing->min;
	memcpy(wanted.id.build_id.data, backing->build_id.data, backing->build_id.size);
	file = find_or_add(&cache->files, &wanted.id, sizeof(*file), &cache->memory);
	if (!file)
		return NULL;

	/* Between two runs, a program can be rewritten in place. Synthesized times are 0. */
	if (file->checked <= backing->time) {
		file->checked = backing->time + 1;
		if (!file->image || image__changed(file->image)) {
			image__delete(file->image);
			file->image = image__new(backing, tid);
		}
	}
	return file->image;
}

/* Whether the process is seen to run other code than the file's, as after a live patch. */
static bool is_patched(const struct stop *stop, u32 tid)
{
	u8 live[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];
	u32 from = max_t(u64, stop->ip - stop->base, sizeof(live) / 2) - sizeof(live) / 2;
	u32 size = min_t(u32, sizeof(live), stop->routine->size - from);

	return read_process(tid, stop->base + from, live, size) &&
	       memcmp(live, stop->routine->bytes + from, size);
}

static bool code_cache__find_in_file(struct code_cache *cache, const struct mapping *mapping,
				     u32 tid, struct stop *stop)
{
	struct image *image = code_cache__image(cache, mapping->backing, tid);
	u64 offset = mapping__offset(mapping, stop->ip), start;

	stop->routine = image ? image__routine(image, offset, &start, &cache->memory) : NULL;
	if (!stop->routine)
		return false;
	stop->base = stop->ip - (offset - start);
	return !is_patched(stop, tid);
}

enum timer_addr code_cache__find(struct code_cache *cache, const struct space *space, u32 tid,
				 struct stop *stop)
{
	const struct mapping *mapping = space ? space__find(space, stop->ip) : NULL;
	struct code_page wanted, *page;
	enum timer_addr found;

	if (!mapping)
		return TIMER_ADDR_NO_CODE;

	if (cache->memory > MAX_MEMORY || hashmap__size(&cache->files) > MAX_FILES) {
		code_cache__exit(cache);
		code_cache__init(cache);
	}
	if (code_cache__find_in_file(cache, mapping, tid, stop))
		return TIMER_ADDR_STALLED;

	wanted.id.space = space->id;
	wanted.id.addr = round_down(stop->ip, SNAPSHOT_PAGE);
	page = find_or_add(&cache->pages, &wanted.id, sizeof(*page), &cache->memory);
	if (!page)
		return TIMER_ADDR_NO_CODE;
	if (!page->snapshot.routine)
		cache->memory += 3 * SNAPSHOT_SIZE;

	found = snapshot__look(&page->snapshot, mapping, tid, stop->ip, cache->deadline);
	stop->routine = page->snapshot.routine;
	stop->base = page->snapshot.start;
	return found;
}
