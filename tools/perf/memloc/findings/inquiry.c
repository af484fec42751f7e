// SPDX-License-Identifier: GPL-2.0
/* Runs the finders, and keeps account of the time that they claim for each data structure. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/zalloc.h>
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/model/number_map.h"
#include "memloc/names/alloc_site.h"
#include "memloc/read/heap_reader.h"
#include "memloc/runtime/runtime.h"
#include "memloc/types/field.h"
#include "memloc/types/pointer_name.h"
#include "memloc/views/data_name.h"

#define MIN_SAMPLES	20

const struct access_site *visible_site(const struct row *row)
{
	for (; row; row = row->next) {
		const struct access_site *site = container_of(row, struct access_site, row);

		if (!site->key.hidden && site->key.object && !site->key.work)
			return site;
	}
	return NULL;
}

bool source__matters(const struct source *source, double period, double percent)
{
	double share = period / source->period;

	return 100 * share >= percent && share * source->samples >= MIN_SAMPLES;
}

/* A pool, a managed heap and the blocks of an allocator that was not followed hold all kinds. */
const struct alloc_site *inquiry__alloc(const struct inquiry *inquiry,
					const struct access_site *site)
{
	const struct recording *recording = inquiry->recording;

	if (!site->key.alloc || site->key.alloc->is_pool ||
	    (site->key.object && site->key.object->kind == OBJECT_MANAGED_HEAP) ||
	    (recording->heap->nr_missed && !(site->start % recording->page_size)))
		return NULL;
	return site->key.alloc;
}

/* All accesses to one allocation are to the same data. A site that names it stands for it best. */
static void inquiry__name_objects(struct inquiry *inquiry)
{
	inquiry__for_each_site(site, inquiry) {
		const struct object *object = site->key.object->original;
		const struct access_site *known;
		int better = 1;

		if (site->key.alloc || object->kind != OBJECT_ANONYMOUS ||
		    object->contents == CONTENTS_MIXED || site->cost[COST_FAULTS])
			continue;
		if (hashmap__find(&inquiry->object_names, object, &known))
			better = !access_site__pointer(known, inquiry->recording) -
				 !access_site__pointer(site, inquiry->recording) ?:
				 site->row.counts.period >= known->row.counts.period;
		if (better > 0 && hashmap__set(&inquiry->object_names, object, site, NULL, NULL))
			inquiry->failed = true;
	}
}

static void note_busiest(struct inquiry *inquiry, u64 key, const struct access_site *site)
{
	const struct access_site *known;

	if (!hashmap__find(&inquiry->busiest, key, &known) ||
	    cost__lost(site->cost) > cost__lost(known->cost))
		inquiry->failed |= !!hashmap__set(&inquiry->busiest, key, site, NULL, NULL);
}

static u64 code_key(const struct access_site *site)
{
	return key__mix((unsigned long)site->key.binary, site->key.ip);
}

/* The nodes that one chase goes through are one structure, whichever lines allocate them. */
static void inquiry__join_nodes(struct inquiry *inquiry)
{
	inquiry__for_each_site(site, inquiry) {
		if (!inquiry__alloc(inquiry, site))
			continue;
		note_busiest(inquiry, alloc_site__place(site->key.alloc), site);
		if (site->loop.chases && access_site__is_editable(site))
			note_busiest(inquiry, code_key(site), site);
	}
}

/* Without --heap, data goes by its pointer's name, or else by its type or the code that uses it. */
u64 inquiry__data_of(struct inquiry *inquiry, const struct access_site *site)
{
	const struct object *object = site->key.object->original;
	const struct pointer_name *name;
	bool is_one;

	if (site->key.variable)
		return (unsigned long)site->key.variable;
	if (inquiry__alloc(inquiry, site)) {
		if (hashmap__find(&inquiry->busiest, alloc_site__place(site->key.alloc), &site))
			hashmap__find(&inquiry->busiest, code_key(site), &site);
		return alloc_site__place(site->key.alloc);
	}
	if (!object__is_heap(object))
		return (unsigned long)object;

	is_one = hashmap__find(&inquiry->object_names, object, &site);
	name = access_site__pointer(site, inquiry->recording);
	if (name)
		return str_hash(name->name);
	if (site->field && site->field->path)
		return (unsigned long)site->field->type;
	if (is_one)
		return code_key(site);
	if (site->cost[COST_FAULTS])
		return 0;
	return (unsigned long)(frames__outermost(access_site__frames(site))->function ?:
			       site->key.binary ?: object);
}

struct cause *inquiry__add(struct inquiry *inquiry, const struct cause_kind *kind,
			   struct access_site_key memory, double seen)
{
	struct cause *cause = zalloc(sizeof(*cause));

	inquiry->failed |= !cause;
	if (!cause)
		return NULL;
	*cause = (struct cause){
		.next = inquiry->causes, .kind = kind, .data = (unsigned long)cause,
		.memory = memory, .counts.source = memory.source, .seen = seen,
		.is_pooled = kind->is_pooled,
	};
	inquiry->causes = cause;
	return cause;
}

/* Where the hardware tells no levels, any sample may have missed. */
static u32 inquiry__left(const struct inquiry *inquiry, const struct access_site *site, u32 costs,
			 double *period)
{
	const struct source *main = inquiry->recording->main_source;

	if (!source__measures_time(main) && !source__tells_levels(main) && (costs & COSTS_FAR))
		costs |= BIT(COST_UNKNOWN);
	costs &= ~inquiry->claimed[site->row.serial];
	*period = 0;
	for (int cost = 0; cost < COST_MAX; cost++)
		*period += costs & BIT(cost) ? site->cost[cost] : 0;
	return costs;
}

void cause__claim(struct inquiry *inquiry, struct cause *cause, const struct access_site *site,
		  u32 costs)
{
	double period;

	if (!cause || site->key.source != cause->counts.source)
		return;
	if (cause__only_counts(cause))
		period = site->row.counts.period;
	else
		inquiry->claimed[site->row.serial] |= inquiry__left(inquiry, site, costs, &period);
	if (period >= 1) {
		inquiry->failed |= !set__count(&cause->counts.sites, site, period, 0);
		cause->counts.period += period;
		cause->counts.samples += site->row.counts.samples;
	}
	if (cause->main && period <= cause->main_period)
		return;
	cause->main = site;
	cause->main_period = period;
	cause->memory = site->key;
	cause->memory.alloc = inquiry__alloc(inquiry, site);
	if (!cause->kind->is_pooled)
		cause->data = inquiry__data_of(inquiry, site);
}

void inquiry__claim(struct inquiry *inquiry, const struct access_site *site, u32 costs,
		    const struct cause_kind *kind)
{
	struct cause *cause;
	double period;
	long key;

	inquiry__left(inquiry, site, costs, &period);
	if (period < 1)
		return;
	key = key__mix(key__mix((unsigned long)kind, (unsigned long)site->key.source),
		       kind->is_pooled ? 0 : inquiry__data_of(inquiry, site));
	if (!hashmap__find(&inquiry->by_key, key, &cause)) {
		cause = inquiry__add(inquiry, kind, site->key, 0);
		inquiry->failed |= hashmap__add(&inquiry->by_key, key, cause);
	}
	cause__claim(inquiry, cause, site, costs);
}

static struct value *cause__words(struct cause *cause)
{
	if (cause && !cause->words) {
		cause->words = value__new();
		value__list(cause->words, "remedies");
	}
	return cause ? cause->words : NULL;
}

static __printf(3, 0) void add_text(struct value *to, const char *key, const char *format,
				    va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	value__text(to, key, value__require(to, text));
	free(text);
}

void cause__say(struct cause *cause, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_text(cause__words(cause), "cause", format, args);
	va_end(args);
}

void cause__advise(struct cause *cause, const char *kind, const char *format, ...)
{
	struct value *words = cause__words(cause);
	const char *own;
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	own = runtime__remedy(cause && cause->main ? cause->main->runtime : NULL,
			      cause ? cause->kind->name : "", kind, value__require(words, text));
	if (own) {
		struct value *remedy = value__record(words ? words->first : NULL, NULL);

		value__text(remedy, "kind", kind);
		value__text(remedy, "text", own);
	}
	free(text);
}

const struct runtime *inquiry__runtime(const struct inquiry *inquiry, const struct cause *cause)
{
	const struct access_site *site = cause->main, *busiest = site;
	const struct runtime *runtime;

	if (!object__is_heap(site->key.object))
		return NULL;
	if (site->runtime)
		return site->runtime;
	/* A fault's own code is the kernel's. */
	inquiry__for_each_site(other, inquiry) {
		if (busiest->cost[COST_FAULTS] ||
		    (site->cost[COST_FAULTS] && !other->cost[COST_FAULTS] &&
		     other->row.counts.period > busiest->row.counts.period))
			busiest = other;
	}
	runtime = recording__runtime(inquiry->recording, busiest->map);
	/* glibc puts a header before each block. */
	if (runtime && runtime->is_default && cause->memory.alloc &&
	    site->key.object->kind == OBJECT_ANONYMOUS &&
	    !(site->start % inquiry->recording->page_size))
		return NULL;
	return runtime;
}

void inquiry__run(struct inquiry *inquiry, struct grouping *const *groupings, size_t nr)
{
	number_map__init(&inquiry->by_key);
	number_map__init(&inquiry->object_names);
	number_map__init(&inquiry->busiest);
	if (inquiry->sites)
		inquiry->claimed = calloc(inquiry->sites->rows.nr_made + 1, sizeof(u16));
	inquiry->failed = inquiry->sites && !inquiry->claimed;
	inquiry__name_objects(inquiry);
	inquiry__join_nodes(inquiry);

	for (const struct finder *finder = __start_memloc_finders;
	     finder < __stop_memloc_finders && !inquiry->failed; finder++) {
		for (size_t i = 0; finder->view && i < nr; i++) {
			if (!groupings[i]->unavailable &&
			    !strcmp(finder->view, groupings[i]->table.name))
				finder->in_view(inquiry, groupings[i]);
		}
		if (finder->in_sites && inquiry->sites)
			finder->in_sites(inquiry);
		if (!finder->in_site)
			continue;
		inquiry__for_each_site(site, inquiry)
			finder->in_site(inquiry, site);
	}
}

void inquiry__exit(struct inquiry *inquiry)
{
	while (inquiry->causes) {
		struct cause *cause = inquiry->causes;

		inquiry->causes = cause->next;
		set__clear(&cause->counts.sites.set);
		value__delete(cause->words);
		free(cause);
	}
	hashmap__clear(&inquiry->by_key);
	hashmap__clear(&inquiry->object_names);
	hashmap__clear(&inquiry->busiest);
	free(inquiry->claimed);
}
