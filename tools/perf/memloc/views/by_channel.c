// SPDX-License-Identifier: GPL-2.0
/* --by channel: DRAM channels, and their ranks and banks, under the user's map. */
#include <inttypes.h>
#include "memloc/model/dram_map.h"
#include "memloc/views/view.h"

/* A finding needs the busiest channel at this multiple of the mean, and so many samples a way. */
#define FINDING_IMBALANCE	1.5
#define FINDING_SAMPLES		30

enum { OBJECTS };

struct channel_state {
	u64 outside;	/* samples that the map does not hold for */
};

static int start(struct tally *tally)
{
	if (!tally->options->dram_map)
		tally->unavailable =
			"it needs --dram-map FILE to say how addresses map to channels.";
	return 0;
}

static int add(struct tally *tally, const struct access *access)
{
	u64 object = (uintptr_t)access->place.object;
	struct channel_state *state = tally->state;
	u32 way[DRAM_PARTS];

	if (!dram_map__decode(tally->options->dram_map, access->phys, way)) {
		state->outside++;
		return 0;
	}
	return tally__count_pair(tally, KEY(way[DRAM_CHANNEL], way[DRAM_RANK], way[DRAM_BANK]),
				 OBJECTS, object, 0, access) ?:
	       tally__count_pair(tally->companion, KEY(way[DRAM_CHANNEL]), OBJECTS, object, 0,
				 access);
}

static void describe_bank(const struct tally *tally, const struct entry *entry, struct value *out)
{
	for (int i = 0; i < DRAM_PARTS; i++)
		value__known_if(value__count(out, dram_part_names[i], entry->row->key.word[i]),
				tally->options->dram_map->parts[i].ways);
	describe_objects(out, entry, &entry->row->sets[OBJECTS]);
}

static void describe_channel(const struct tally *tally __maybe_unused, const struct entry *entry,
			     struct value *out)
{
	value__count(out, "channel", entry->row->key.word[DRAM_CHANNEL]);
	describe_objects(out, entry, &entry->row->sets[OBJECTS]);
}

static void conclude(const struct tally *tally, struct value *summary, struct value *findings,
		     struct value *notes)
{
	u32 ways = tally->options->dram_map->parts[DRAM_CHANNEL].ways;
	const struct channel_state *state = tally->state;
	const struct tally *channels = tally->companion;
	u64 most = 0, most_on_one = 0;

	for (size_t s = 0; s < channels->table.nr_sections; s++) {
		const struct section *section = &channels->table.sections[s];
		const struct entry *busiest = &channels->entries[section->first];
		u64 samples = 0;
		double imbalance;

		for (size_t i = 0; i < section->nr_rows; i++)
			samples += busiest[i].measure->samples;
		if (samples > most) {
			most = samples;
			most_on_one = busiest->measure->samples;
		}
		imbalance = (double)busiest->measure->samples * ways / samples;
		value__textf(notes, NULL,
			     "Imbalance of %s: %.2f. That is the busiest channel over the mean, from 1 (even) to %u (all on one).",
			     section->event, imbalance, ways);
		if (imbalance >= FINDING_IMBALANCE && samples >= FINDING_SAMPLES * ways)
			value__textf(findings, NULL,
				     "Uneven channels: channel %" PRIu64 " of %u has %.1f%% of the samples of %s. See --by channel.",
				     busiest->row->key.word[DRAM_CHANNEL], ways,
				     100 * imbalance / ways, section->event);
	}
	value__count(summary, "channels", ways);
	value__ratio(summary, "imbalance", (double)most_on_one * ways, most);
	value__count(summary, "outside_dram_map", state->outside);
	if (state->outside)
		value__textf(notes, NULL, "%" PRIu64 " samples lie outside the DRAM map's range.",
			     state->outside);
}

static const struct view view_channels = {
	.name = "channels",
	.title = "Channels",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("channel", "Channel"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.describe = describe_channel,
};

const struct view view_channel = {
	.name = "channel",
	.title = "Channels, ranks and banks",
	.if_empty = "No sample has a physical address that the map holds for.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("channel", "Channel"),
		COLUMN("rank", "Rank"),
		COLUMN("bank", "Bank"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.companion = &view_channels,
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.state_size = sizeof(struct channel_state),
	.start = start,
	.add = add,
	.describe = describe_bank,
	.conclude = conclude,
};
