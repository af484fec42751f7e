// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "util/dso.h"
#include "util/map.h"
#include "memloc/compat.h"
#include "memloc/views/describe.h"

static void describe_level(struct value *out, const struct level_count *level)
{
	u64 bits = level->member.samples ? level->key : 0;
	char name[256];
	struct value *value = value__text(out, "level", level__name(bits, name, sizeof(name)));

	if (value)
		value->label = level__label(bits);
}

const struct counts *row__measured(const struct row *row, const struct counts *counts)
{
	const struct counts *most = counts;

	for (const struct counts *other = &row->counts;
	     source__measures_time(counts->source) && other; other = other->next) {
		if (source__tells_levels(other->source) &&
		    (most == counts || other->loads > most->loads))
			most = other;
	}
	return most;
}

void describe_counts(struct value *out, const struct row *row, const struct counts *counts,
		     u64 total)
{
	const struct counts *measured = row__measured(row, counts);
	struct level_count *levels = value__require(out, set__by_samples(&measured->levels));
	const struct source *source = counts->source;
	struct value *list;

	if (!levels)
		return;
	value__text(out, "event", source__event(source));
	value__count(out, "samples", counts->samples);
	value__percent(out, "percent", counts->samples - counts->unaddressed, total);
	value__known_if(value__count(out, "loads", counts->loads), source->gives_ops);
	value__known_if(value__count(out, "stores", counts->stores), source->gives_ops);
	value__known_if(value__count(out, "weight", counts->weight), source->weight);
	value__ratio(out, "latency", measured->weight, measured->weighed);

	describe_level(out, levels);
	list = value__list(out, "levels");
	value__known_if(list, levels->member.samples);
	for (struct level_count *level = levels; level->member.samples; level++) {
		struct value *item = value__record(list, NULL);

		describe_level(item, level);
		value__count(item, "samples", level->member.samples);
	}
	free(levels);
}

const char *object_label(const struct object *object)
{
	return object ? object__label(object) : "unknown memory";
}

void describe_object_name(struct value *out, const char *key, const struct object *object)
{
	struct value *name = value__text(out, key, object ? object__name(object) : NULL);

	if (name && object)
		name->label = object__label(object);
}

void describe_object(struct value *out, const struct object *object)
{
	static const struct object none;
	const struct object *known = object ?: &none;
	char build_id[SBUILD_ID_SIZE];
	const struct build_id *id = &known->build_id;

	/* The recording's table of build ids has those that the mapping records lack. */
	if (!id->size && known->map && dso__has_build_id(map__dso(known->map)))
		id = dso__bid(map__dso(known->map));
	build_id__snprintf(id, build_id, sizeof(build_id));

	describe_object_name(out, "object", object);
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

void describe_writers(struct value *out, const struct row *row, u32 writers, bool sees_stores)
{
	bool typed = false;

	for (const struct counts *counts = &row->counts; counts; counts = counts->next)
		typed |= counts->source->gives_ops;
	value__known_if(value__count(out, "writers", writers), writers || (typed && sees_stores));
}
