// SPDX-License-Identifier: GPL-2.0
/* Finds the code that ran at a sample: in its file if possible, else in the process. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include "memloc/code/cfg.h"
#include "memloc/model/space.h"
#include "memloc/sampler/code.h"
#include "memloc/sampler/image.h"
#include "memloc/sampler/remote.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/x86/plan.h"

/* Past either limit the cache starts afresh. */
#define MAX_MEMORY	(64 << 20)
#define MAX_FILES	1024

#define PLAN_BITS	15
#define COMPARISON_BITS	13
/*
 * A process that was seen to run its file's code is taken to go on doing so for
 * about a second, but for no more than so many samples of one function.
 */
#define COMPARE_ROUNDS	200
#define COMPARE_SAMPLES	32

struct file_id {
	u64		ino, generation;
	u32		maj, min;
	struct build_id	build_id;
};

/**
 * struct text_file - A file that holds code.
 * @id: What mapping records call it.
 * @image: Its code, or NULL if it could not be opened.
 * @checked: @image is known to be right for the mappings made before this time.
 * @missed_round: The last round in which the file could not be read.
 * @missed_tid: The thread through which that was tried.
 */
struct text_file {
	struct file_id	id;
	struct image	*image;
	u64		checked;
	u64		missed_round;
	u32		missed_tid;
};

struct page_id {
	u64 space, addr;
};

struct code_page {
	struct page_id	id;
	struct snapshot	snapshot;
};

struct code_process {
	u64		space;
	struct jit	jit;
};

/**
 * struct shortcut - What was found out lately about an address in a process.
 * @addr: The address.
 * @mapped: The time of the record of the mapping that held it.
 * @space: The low bits of the id of the process's space.
 * @plan: In a table of plans, a reference to the plan for the instruction there.
 * @compared: In a table of comparisons, the low bits of the round in which the code
 *	there was compared with the file's.
 * @uses: How many samples of later rounds have relied on that comparison.
 * @patched: It found a difference.
 */
struct shortcut {
	u64	addr;
	u64	mapped;
	u32	space;
	union {
		struct plan *plan;
		struct {
			u16	compared;
			u16	uses;
			bool	patched;
		};
	};
};

/**
 * struct code_cache - The code that samples have hit.
 * @files: The ELF files, by their device and inode or their build id.
 * @pages: The pages of code that no file holds, by their process and address.
 * @processes: The processes that have such pages, by the ids of their spaces.
 * @memory: About how many bytes all three take.
 * @plans: Leads most samples straight to their plan.
 * @comparisons: Spares most samples a look at the process.
 */
struct code_cache {
	struct hashmap	files;
	struct hashmap	pages;
	struct hashmap	processes;
	size_t		memory;
	struct shortcut	plans[1 << PLAN_BITS];
	struct shortcut	comparisons[1 << COMPARISON_BITS];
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

struct code_cache *code_cache__new(void)
{
	struct code_cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	hashmap__init(&cache->files, id_hash, id_equal, (void *)sizeof(struct file_id));
	hashmap__init(&cache->pages, id_hash, id_equal, (void *)sizeof(struct page_id));
	hashmap__init(&cache->processes, id_hash, id_equal, (void *)sizeof(u64));
	return cache;
}

static void free_entries(struct hashmap *map)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(map, entry, bucket)
		free(entry->pvalue);
	hashmap__clear(map);
}

static void code_cache__empty(struct code_cache *cache)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&cache->files), entry, bucket)
		image__delete(((struct text_file *)entry->pvalue)->image);
	hashmap__for_each_entry((&cache->pages), entry, bucket)
		planner__exit(&((struct code_page *)entry->pvalue)->snapshot.planner);
	free_entries(&cache->files);
	free_entries(&cache->pages);
	free_entries(&cache->processes);
	cache->memory = 0;
}

void code_cache__delete(struct code_cache *cache)
{
	if (!cache)
		return;
	code_cache__empty(cache);
	for (size_t i = 0; i < ARRAY_SIZE(cache->plans); i++)
		plan__put(cache->plans[i].plan);
	free(cache);
}

static u32 slot_of(const struct space *space, u64 addr, unsigned int bits)
{
	return hash_64(addr ^ space->id << 40, bits);
}

static bool shortcut__is_for(const struct shortcut *shortcut, const struct remote *remote,
			     const struct mapping *mapping, u64 addr)
{
	return shortcut->addr == addr && shortcut->space == (u32)remote->space->id &&
	       shortcut->mapped == mapping->backing->time;
}

static struct shortcut shortcut_for(const struct remote *remote, const struct mapping *mapping,
				    u64 addr)
{
	return (struct shortcut){
		.addr = addr,
		.mapped = mapping->backing->time,
		.space = remote->space->id,
	};
}

static struct text_file *code_cache__file(struct code_cache *cache, const struct backing *backing)
{
	struct file_id id;

	/* Memory that can be written to, here or through another mapping, is not its file. */
	if ((backing->prot & PROT_WRITE) || (backing->flags & MAP_SHARED) ||
	    (!backing->ino && !backing->build_id.size && strcmp(backing->name, "[vdso]")))
		return NULL;

	memset(&id, 0, sizeof(id));
	id.ino = backing->ino;
	id.generation = backing->generation;
	id.maj = backing->maj;
	id.min = backing->min;
	memcpy(id.build_id.data, backing->build_id.data, backing->build_id.size);
	return find_or_add(&cache->files, &id, sizeof(struct text_file), &cache->memory);
}

/* Between two runs, a program can be rewritten in place. Synthesized times are 0. */
static bool text_file__check(struct text_file *file, const struct backing *backing, u32 tid,
			     size_t *memory)
{
	struct image *image;

	if (file->checked > backing->time)
		return true;
	if (!file->image || !image__is_current(file->image, backing, tid)) {
		image = image__new(backing, tid, memory);
		if (!image)
			return false;
		image__delete(file->image);
		file->image = image;
	}
	file->checked = backing->time + 1;
	return true;
}

static struct plan *code_cache__look_up(struct code_cache *cache, const struct remote *remote,
					const struct mapping *mapping, u64 ip)
{
	struct text_file *file = code_cache__file(cache, mapping->backing);
	struct planner *planner = NULL;
	u32 place;

	if (!file || (file->missed_round == remote->round && file->missed_tid == remote->tid))
		return NULL;
	if (text_file__check(file, mapping->backing, remote->tid, &cache->memory))
		planner = image__function(file->image, mapping->backing, remote->tid,
					  mapping__offset(mapping, ip), &place);
	if (planner)
		return planner__plan(planner, place);
	file->missed_round = remote->round;
	file->missed_tid = remote->tid;
	return NULL;
}

/*
 * A live patch or a debugger can change code without a trace in the records. This
 * compares the code of @plan with the process, within the page that holds @ip.
 */
static bool code_cache__is_patched(struct code_cache *cache, struct remote *remote,
				   const struct mapping *mapping, const struct plan *plan, u64 ip)
{
	const struct cfg *cfg = plan->cfg;
	u64 base = ip - plan->offset;
	u64 page = round_down(ip, SNAPSHOT_PAGE), start = max(base, page);
	u32 slot = slot_of(remote->space, start, COMPARISON_BITS);
	struct shortcut *comparison = &cache->comparisons[slot];
	u16 age = remote->round - comparison->compared;
	u8 live[SNAPSHOT_PAGE];
	size_t size;

	if (!shortcut__is_for(comparison, remote, mapping, start))
		*comparison = shortcut_for(remote, mapping, start);
	else if (!age || (age <= COMPARE_ROUNDS && ++comparison->uses < COMPARE_SAMPLES))
		return comparison->patched;

	size = remote__read(remote, start, live,
			    min(base + cfg->ranges->size, page + SNAPSHOT_PAGE) - start);
	comparison->compared = remote->round;
	comparison->uses = 0;
	/* Of a process that has ended, the last comparison stands. */
	if (size)
		comparison->patched = memcmp(live, cfg->ranges->bytes + (start - base), size);
	return comparison->patched;
}

static struct plan *code_cache__plan_from_file(struct code_cache *cache, struct remote *remote,
					       const struct mapping *mapping, u64 ip)
{
	struct shortcut *shortcut = &cache->plans[slot_of(remote->space, ip, PLAN_BITS)];
	struct plan *plan = shortcut->plan;

	if (plan && plan->cfg && shortcut__is_for(shortcut, remote, mapping, ip))
		return plan;
	plan = code_cache__look_up(cache, remote, mapping, ip);
	if (!plan || plan->offset > ip)
		return NULL;

	plan__get(plan);
	plan__put(shortcut->plan);
	*shortcut = shortcut_for(remote, mapping, ip);
	shortcut->plan = plan;
	return plan;
}

struct plan *code_cache__plan(struct code_cache *cache, struct remote *remote, u64 ip,
			      enum timer_addr *why_not)
{
	const struct mapping *mapping = remote->space ? space__find(remote->space, ip) : NULL;
	struct code_process *process;
	struct code_page *page;
	struct page_id id;
	struct plan *plan;

	*why_not = TIMER_ADDR_NO_CODE;
	if (!mapping)
		return NULL;
	if (cache->memory > MAX_MEMORY || hashmap__size(&cache->files) > MAX_FILES)
		code_cache__empty(cache);

	plan = code_cache__plan_from_file(cache, remote, mapping, ip);
	if (plan && !code_cache__is_patched(cache, remote, mapping, plan, ip))
		return plan;

	id = (struct page_id){ remote->space->id, round_down(ip, SNAPSHOT_PAGE) };
	page = find_or_add(&cache->pages, &id, sizeof(*page), &cache->memory);
	process = find_or_add(&cache->processes, &id.space, sizeof(*process), &cache->memory);
	if (!page || !process ||
	    !snapshot__look(&page->snapshot, remote, mapping, ip, &cache->memory))
		return NULL;
	if (plan)
		snapshot__differs_from_file(&page->snapshot);
	*why_not = TIMER_ADDR_CODE_CHANGED;
	return snapshot__plan(&page->snapshot, &process->jit, ip);
}
