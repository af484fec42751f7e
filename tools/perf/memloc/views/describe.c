// SPDX-License-Identifier: GPL-2.0
/* Fields that the rows of several views have. */
#include <stdlib.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/views/view.h"

struct member *describe_sorted(struct value *out, struct member *sorted)
{
	if (out && !sorted)
		out->root->failed = true;
	return sorted;
}

void describe_measure(struct value *out, const struct tally *tally, const struct measure *measure)
{
	const struct source *source = measure->source;
	struct member *levels = describe_sorted(out, members__by_samples(&measure->levels));
	struct value *list;

	if (!levels)
		return;
	value__text(out, "event", source__event(source));
	value__count(out, "samples", measure->samples);
	value__percent(out, "percent", measure->samples, tally__total(tally, source));
	value__known_if(value__count(out, "loads", measure->loads), source->gives_ops);
	value__known_if(value__count(out, "stores", measure->stores), source->gives_ops);
	value__known_if(value__count(out, "weight", measure->weight), source->weight);
	value__ratio(out, "latency", measure->weight, source->weight ? measure->samples : 0);

	access_level__describe(out, "level", levels->key[0]);
	list = value__list(out, "levels");
	value__known_if(list, levels->samples);
	for (struct member *level = levels; level->samples; level++) {
		struct value *item = value__record(list, NULL);

		access_level__describe(item, "level", level->key[0]);
		value__count(item, "samples", level->samples);
	}
	free(levels);
}

const char *object_label(const struct object *object)
{
	return object ? object__name(object) : "unknown memory";
}

bool measures_cost(const struct source *source)
{
	return source->kind != SOURCE_FAULTS && source->kind != SOURCE_BREAKPOINT;
}

void describe_object(struct value *out, const struct object *object)
{
	static const struct object none;
	const struct object *known = object ?: &none;
	char build_id[SBUILD_ID_SIZE];
	const struct build_id *id = &known->build_id;

	/* The recording's table of build ids has those that the mapping records lack. */
	if (!id->size && known->map && dso__has_build_id(map__dso(known->map)))
		id = dso__bid_const(map__dso(known->map));
	build_id__sprintf(id, build_id);

	value__text(out, "object", object ? object__name(object) : NULL);
	value__known_if(value__count(out, "object_id", known->id), object);
	value__text(out, "kind", object ? object__kind_name(object) : NULL);
	value__text(out, "identity", object ? object__identity_name(object) : NULL);
	value__known_if(value__textf(out, "dev", "%u:%u", known->maj, known->min),
			known->has_inode);
	value__known_if(value__count(out, "ino", known->ino), known->has_inode);
	value__known_if(value__count(out, "generation", known->generation), known->generation);
	value__text(out, "build_id", id->size ? build_id : NULL);
}

void describe_offset(struct value *out, const struct object *object, u64 position)
{
	value__known_if(value__hex(out, "offset", object ? object__offset(object, position) : 0),
			object);
}

void describe_site(struct value *out, struct site site)
{
	struct symbol *function = site__function(site);
	const char *binary = site.map ? dso__long_name(map__dso(site.map)) : NULL;
	const char *base = binary ? strrchr(binary, '/') : NULL;

	value__text(out, "function", function ? function->name : NULL);
	value__text(out, "source", site__source(site));
	value__text(out, "binary", binary);
	value__hex(out, "ip", site.addr);
	if (function)
		value__text(out, "code", function->name);
	else if (binary && !dso__kernel(map__dso(site.map)))
		value__textf(out, "code", "%s+%#llx", base ? base + 1 : binary,
			     (unsigned long long)site.addr);
	else
		value__hex(out, "code", site.addr);
}

u32 describe_processes(struct value *out, const struct members *processes)
{
	struct member *sorted = describe_sorted(out, members__by_samples(processes));
	struct value *pids;
	u32 writers = 0;

	value__count(out, "processes", processes->nr);
	value__text(out, "comm", sorted && sorted->samples ? member__comm(sorted) : NULL);
	pids = value__list(out, "pids");
	for (struct member *member = sorted; member && member->samples; member++) {
		const struct process *process = (void *)(uintptr_t)member->key[0];

		value__known_if(value__count(pids, NULL, process->pid), process->pid != (u32)-1);
		writers += !!(member->ops & ACCESS_STORE);
	}
	free(sorted);
	return writers;
}

void describe_writers(struct value *out, const struct tally *tally, const struct row *row,
		      u32 writers)
{
	bool typed = false;

	for (const struct measure *measure = &row->measure; measure; measure = measure->next)
		typed |= measure->source->gives_ops;
	value__known_if(value__count(out, "writers", writers),
			writers || (typed && tally->sees_stores));
}

void describe_objects(struct value *out, const struct entry *entry, const struct members *objects)
{
	struct member *sorted = describe_sorted(out, members__by_samples(objects));
	struct value *names = value__list(out, "object_names"), *list = value__list(out, "objects");

	for (struct member *member = sorted; member && member->samples; member++) {
		const struct object *object = (void *)(uintptr_t)member->key[1];
		struct value *item;

		if (!member__is_of(member, entry))
			continue;
		value__text(names, NULL, object ? object__name(object) : NULL);
		item = value__record(list, NULL);
		value__text(item, "object", object ? object__name(object) : NULL);
		value__known_if(value__count(item, "object_id", object ? object->id : 0), object);
		value__count(item, "samples", member->samples);
	}
	free(sorted);
}
