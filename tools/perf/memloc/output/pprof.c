// SPDX-License-Identifier: GPL-2.0
/*
 * The profile format of pprof. Protocol buffers that follow each other read as one,
 * with their lists joined. So each text, function and sample is written as a profile
 * of its own as soon as it is met, and the whole is never in memory.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/names/frames.h"
#include "memloc/output/output.h"
#include "memloc/output/pprof.pb-c.h"

/* The labels of a sample, and the fields of a row that they come from. */
static const struct {
	const char *key, *field;
} label_fields[] = {
	{ "comm", "comm" }, { "object", "object" }, { "symbol", "symbol" }, { "site", "site" },
	{ "type", "type" }, { "field", "field" }, { "level", "data_level" },
};

/* Each sort of thing is numbered from 1. */
enum sort { TEXT, BINARY, FUNCTION, LOCATION, NR_SORTS };

/**
 * struct profile - A profile that is being written.
 * @buffer: What protobuf-c writes to.
 * @file: Where that goes.
 * @table: The rows to write.
 * @ids: For each sort, the number of each thing that has been written.
 * @error: The first error.
 */
struct profile {
	ProtobufCBuffer		buffer;
	gzFile			file;
	const struct table	*table;
	struct hashmap		ids[NR_SORTS];
	int			error;
};

static void profile__append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	struct profile *profile = container_of(buffer, struct profile, buffer);

	if (size && !profile->error && !gzwrite(profile->file, bytes, size))
		profile->error = -errno ?: -EIO;
}

/* Writes a profile that has just @item in its @list. */
#define profile__put(profile, list, item) do {				\
	Pprof__Profile part = PPROF__PROFILE__INIT;			\
									\
	part.n_##list = 1;						\
	part.list = (typeof(*part.list)[]){ item };			\
	pprof__profile__pack_to_buffer(&part, &(profile)->buffer);	\
} while (0)

/* Gives the thing with the 64-bit fingerprint @hash its @id. Returns whether that is a new one. */
static bool profile__is_new(struct profile *profile, enum sort sort, u64 hash, long *id)
{
	if (hashmap__find(&profile->ids[sort], hash, id))
		return false;
	*id = hashmap__size(&profile->ids[sort]) + 1;
	if (hashmap__add(&profile->ids[sort], hash, *id))
		profile->error = -ENOMEM;
	return true;
}

/* Not str_hash(), which is the same for "Aa" and "BB". */
static u64 text__fingerprint(const char *text)
{
	size_t words = round_down(strlen(text), sizeof(u64));
	u64 hash = words ? key__hash_bytes(text, words) : 0;

	for (text += words; *text;)
		hash = key__mix(hash, *text++);
	return hash;
}

/* Number 0 is the empty text. */
static long profile__text(struct profile *profile, const char *text)
{
	struct strbuf safe = STRBUF_INIT;
	long id;

	if (!text || !*text)
		return 0;
	if (profile__is_new(profile, TEXT, text__fingerprint(text), &id)) {
		if (text__escape(&safe, text, ESCAPE_CONTROLS))
			profile->error = -ENOMEM;
		profile__put(profile, strings, safe.buf);
		strbuf_release(&safe);
	}
	return id;
}

static long profile__binary(struct profile *profile, const char *path)
{
	Pprof__Binary binary = PPROF__BINARY__INIT;
	long id;

	if (profile__is_new(profile, BINARY, text__fingerprint(path), &id)) {
		binary.id = id;
		binary.path = profile__text(profile, path);
		/* Or pprof would look for the file, to find them itself. */
		binary.has_functions = true;
		profile__put(profile, binaries, &binary);
	}
	return id;
}

static long profile__function(struct profile *profile, const struct value *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	long id;

	function.name = profile__text(profile, value__text_at(frame, "label"));
	function.file = profile__text(profile, value__text_at(frame, "file"));
	if (profile__is_new(profile, FUNCTION, function.name << 32 | function.file, &id)) {
		function.id = id;
		profile__put(profile, functions, &function);
	}
	return id;
}

/*
 * Takes the frames of one instruction from @frames: those that are inlined, and the function
 * that holds them. A location has no address, so that profiles of different builds merge by name.
 */
static long profile__location(struct profile *profile, const struct value **frames)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line lines[MAX_INLINING], *used[MAX_INLINING];
	const struct value *frame, *number, *inlined;
	u64 hash;
	long id;

	location.binary = profile__binary(profile, value__text_at(*frames, "binary") ?: "[unknown]");
	location.lines = used;
	hash = location.binary;
	do {
		Pprof__Line *line = &lines[location.n_lines];

		frame = *frames;
		*frames = frame->next;
		number = value__find(frame, "line");
		inlined = value__find(frame, "inlined");
		pprof__line__init(line);
		line->function = profile__function(profile, frame);
		line->number = number ? number->number : 0;
		hash = key__mix(key__mix(hash, line->function), line->number);
		used[location.n_lines++] = line;
	} while (inlined && inlined->number);

	if (profile__is_new(profile, LOCATION, hash, &id)) {
		location.id = id;
		profile__put(profile, locations, &location);
	}
	return id;
}

/* Events must not be added up, so each has two values of its own in every sample. */
static void profile__fill_values(const struct profile *profile, const struct value *row,
				 int64_t *values)
{
	const struct section *section = profile->table->sections;

	for (; strcmp(section->event, value__text_at(row, "event")); section++)
		values += 2;
	values[0] = value__find(row, "samples")->number;
	values[1] = value__find(row, "period")->number;
}

static int profile__add_row(const struct value *row, void *arg)
{
	Pprof__Label labels[ARRAY_SIZE(label_fields)], *used[ARRAY_SIZE(label_fields)];
	const struct value *stack = value__find(row, "stack");
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct profile *profile = arg;

	sample.labels = used;
	for (size_t i = 0; i < ARRAY_SIZE(label_fields); i++) {
		pprof__label__init(&labels[i]);
		labels[i].key = profile__text(profile, label_fields[i].key);
		labels[i].text = profile__text(profile, value__text_at(row, label_fields[i].field));
		if (labels[i].text)
			used[sample.n_labels++] = &labels[i];
	}

	sample.n_values = 2 * profile->table->nr_sections;
	sample.values = calloc(sample.n_values, sizeof(*sample.values));
	sample.locations = calloc(stack->number + 1, sizeof(*sample.locations));
	if (sample.values && sample.locations) {
		profile__fill_values(profile, row, sample.values);
		for (const struct value *frame = stack->first; frame;)
			sample.locations[sample.n_locations++] = profile__location(profile, &frame);
		profile__put(profile, samples, &sample);
	} else {
		profile->error = -ENOMEM;
	}
	free(sample.values);
	free(sample.locations);
	return profile->error;
}

static void profile__add_quantity(struct profile *profile, const char *name, const char *unit)
{
	Pprof__Quantity quantity = PPROF__QUANTITY__INIT;

	quantity.name = profile__text(profile, name);
	quantity.unit = profile__text(profile, unit);
	profile__put(profile, quantities, &quantity);
}

/* pprof shows the last quantity unless it is asked for another. */
static void profile__add_event(struct profile *profile, const struct section *section)
{
	struct value *row = profile->table->row(profile->table, section->first);
	char samples[256] = "samples";

	if (!row)
		profile->error = -ENOMEM;
	if (profile->table->nr_sections > 1)
		scnprintf(samples, sizeof(samples), "%s samples", section->event);
	profile__add_quantity(profile, samples, "count");
	if (value__find(row, "seconds"))
		profile__add_quantity(profile, "cpu", "nanoseconds");
	else
		profile__add_quantity(profile, section->event, "count");
	value__delete(row);
}

static void profile__begin(struct profile *profile, const struct value *summary)
{
	Pprof__Quantity period = PPROF__QUANTITY__INIT;
	Pprof__Profile head = PPROF__PROFILE__INIT;
	char empty[] = "";

	profile__put(profile, strings, empty);
	/* pprof cannot merge profiles that lack this. */
	head.period_quantity = &period;
	pprof__profile__pack_to_buffer(&head, &profile->buffer);

	for (size_t i = 0; i < profile->table->nr_sections; i++)
		profile__add_event(profile, &profile->table->sections[i]);
	if (!profile->table->nr_sections)
		profile__add_quantity(profile, "samples", "count");
	if (!strcmp(value__text_at(summary, "source") ?: "", "timer"))
		profile__put(profile, comments, profile__text(profile, "Levels are estimates."));
	value__for_each(assumed, value__find(summary, "assumptions")) {
		char text[512];

		snprintf(text, sizeof(text), "Assumed: %s", assumed->text);
		profile__put(profile, comments, profile__text(profile, text));
	}
	value__for_each(note, value__find(summary, "notes"))
		profile__put(profile, comments, profile__text(profile, note->text));
}

int output_pprof(FILE *out, const struct report *report, size_t top)
{
	struct profile profile = {
		.buffer.append = profile__append,
		.file = gzdopen(dup(fileno(out)), "wb"),
		.table = report->tables[0],
	};
	int err;

	if (!profile.file)
		return -errno;
	for (int sort = 0; sort < NR_SORTS; sort++)
		number_map__init(&profile.ids[sort]);
	profile__begin(&profile, report->summary);
	err = table__visit_rows(profile.table, top, profile__add_row, &profile) ?: profile.error;

	for (int sort = 0; sort < NR_SORTS; sort++)
		hashmap__clear(&profile.ids[sort]);
	if (gzclose(profile.file) != Z_OK && !err)
		err = -errno ?: -EIO;
	return err;
}
