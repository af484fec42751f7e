// SPDX-License-Identifier: GPL-2.0
/* --by code: a line of a function, with the object and the variable that it waits on. */
#include <errno.h>
#include "ui/progress.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/views/view.h"

/* The words of a key. Samples are counted by instruction, and joined by line at the end. */
enum { OBJECT, VARIABLE, BINARY_OR_FUNCTION, ADDRESS_OR_LINE };

struct code {
	struct row	row;
	struct site	site;		/* of a line, its busiest instruction */
	u64		site_samples;
};

static int add(struct tally *tally, const struct access *access)
{
	const struct place *place = &access->place;
	struct site site = access->site;
	u64 offset;
	struct symbol *variable = variable_at(tally->machine, place->object, place->position,
					      &offset);
	const void *binary = site.map ? RC_CHK_ACCESS(map__dso(site.map)) : NULL;
	struct key *key = KEY((uintptr_t)place->object, (uintptr_t)variable, (uintptr_t)binary,
			      site.addr);
	struct code *code = (void *)tally__count(tally, key, access);

	if (!code)
		return -ENOMEM;
	code->site = site;
	code->site_samples++;
	return 0;
}

static int join_line(struct tally *tally, struct code *instruction)
{
	struct symbol *function = site__function(instruction->site);
	struct key key = instruction->row.key;
	struct code *line;

	if (!function)
		return 0;
	key.word[BINARY_OR_FUNCTION] = (uintptr_t)function;
	key.word[ADDRESS_OR_LINE] = 0;
	for (const char *c = site__source(instruction->site); c && *c; c++)
		key.word[ADDRESS_OR_LINE] = key__mix(key.word[ADDRESS_OR_LINE], *c);

	line = (void *)tally__findnew(tally, &key);
	if (!line)
		return -ENOMEM;
	if (instruction->site_samples >= line->site_samples) {
		line->site = instruction->site;
		line->site_samples = instruction->site_samples;
	}
	return tally__merge(tally, &line->row, &instruction->row);
}

static int finish(struct tally *tally)
{
	struct ui_progress progress;
	int err = 0;

	ui_progress__init(&progress, tally->nr_made, "Finding source lines...");
	/* The new rows go in front, so the loop does not come to them. */
	for (struct row *row = tally->rows; row && !err; row = row->next) {
		err = join_line(tally, (struct code *)row);
		ui_progress__update(&progress, 1);
	}
	ui_progress__finish();
	return err;
}

static void describe(const struct tally *tally __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct symbol *variable = (void *)(uintptr_t)entry->row->key.word[VARIABLE];

	describe_site(out, ((const struct code *)entry->row)->site);
	value__text(out, "symbol", variable ? variable->name : NULL);
	describe_object(out, row__object(entry->row));
}

const struct view view_code = {
	.name = "code",
	.title = "Code",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("code", "Function"),
		COLUMN("source", "Source"),
		COLUMN("symbol", "Variable"),
		COLUMN_OBJECT,
		{}
	},
	.needs_site = true,
	.row_size = sizeof(struct code),
	.add = add,
	.finish = finish,
	.describe = describe,
};
