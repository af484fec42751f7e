// SPDX-License-Identifier: GPL-2.0
/* --by channel: DRAM channels, and their ranks and banks, under the user's map. */
#include <inttypes.h>
#include "memloc/estimate/cost.h"
#include "memloc/views/by_channel.h"

static int start(struct grouping *grouping)
{
	if (!grouping->options->dram_map)
		grouping->unavailable =
			"it needs --dram-map FILE to say how addresses map to channels.";
	return 0;
}

static int count(struct rows *rows, struct dram_key key, const struct access *access, bool cached)
{
	struct dram_row *row = rows__count(rows, struct dram_row, key, access);

	if (!row)
		return -ENOMEM;
	row->uncached += !cached;
	return object_uses__count(&row->sets.objects, rows, &row->row, access);
}

static bool seems_cached(struct channel_state *state, const struct access *access)
{
	u64 line = access->phys >> LINE_SHIFT;
	u64 *recent = &state->recent[key__mix(0, line) % RECENT_LINES];
	bool cached = *recent == line;

	*recent = line;
	state->uncached += !cached;
	return cached;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct channel_state *state = grouping->state;
	struct dram_key bank, channel = {};
	bool cached;

	if (!dram_map__decode(grouping->options->dram_map, access->phys, bank.way)) {
		state->outside++;
		return 0;
	}
	channel.way[DRAM_CHANNEL] = bank.way[DRAM_CHANNEL];
	cached = seems_cached(state, access);
	return count(&grouping->rows, bank, access, cached) ?:
	       count(&grouping->companion->rows, channel, access, cached);
}

static void describe_bank(const struct grouping *grouping, const struct entry *entry,
			  struct value *out)
{
	const struct dram_row *row = entry__row(entry, struct dram_row);

	for (int i = 0; i < DRAM_PARTS; i++)
		value__known_if(value__count(out, dram_part_names[i], row->key.way[i]),
				grouping->options->dram_map->parts[i].ways);
	object_uses__describe(&row->sets.objects, entry->counts->source, out);
}

static void describe_channel(const struct grouping *grouping __maybe_unused,
			     const struct entry *entry, struct value *out)
{
	const struct dram_row *row = entry__row(entry, struct dram_row);

	value__count(out, "channel", row->key.way[DRAM_CHANNEL]);
	object_uses__describe(&row->sets.objects, entry->counts->source, out);
}

static void conclude(const struct grouping *grouping, struct value *summary, struct value *notes)
{
	u32 ways = grouping->options->dram_map->parts[DRAM_CHANNEL].ways;
	const struct channel_state *state = grouping->state;
	const struct grouping *channels = grouping->companion;
	u64 most = 0, most_on_one = 0;

	for (size_t s = 0; s < channels->table.nr_sections; s++) {
		const struct section *section = &channels->table.sections[s];
		const struct entry *busiest = &channels->entries[section->first];
		u64 samples = 0;
		double imbalance;

		for (size_t i = 0; i < section->nr_rows; i++)
			samples += busiest[i].counts->samples;
		if (samples > most) {
			most = samples;
			most_on_one = busiest->counts->samples;
		}
		imbalance = (double)busiest->counts->samples * ways / samples;
		value__textf(notes, NULL,
			     "Imbalance of %s: %.2f. That is the busiest channel over the mean, from 1 (even) to %u (all on one).",
			     section->event, imbalance, ways);
	}
	value__count(summary, "channels", ways);
	value__ratio(summary, "imbalance", (double)most_on_one * ways, most);
	value__count(summary, "outside_dram_map", state->outside);
	if (state->outside)
		value__textf(notes, NULL, "%" PRIu64 " samples lie outside the DRAM map's range.",
			     state->outside);
}

static const struct view view_channels = {
	.table.name = "channels",
	.table.title = "Channels",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("channel", "Channel"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE_WITH_SETS(struct dram_row),
	.describe = describe_channel,
};

static const struct view view_channel = {
	.table.name = "channel",
	.table.title = "Channels, ranks and banks",
	.table.if_empty = "No sample has a physical address that the map holds for.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("channel", "Channel"),
		COLUMN("rank", "Rank"),
		COLUMN("bank", "Bank"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.companion = &view_channels,
	.in_summary = SUMMARY_FINDINGS,
	.on_any_thread = true,
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE_WITH_SETS(struct dram_row),
	.state_size = sizeof(struct channel_state),
	.start = start,
	.add = add,
	.describe = describe_bank,
	.conclude = conclude,
};

REGISTER_VIEWS(by_channel, &view_channel);
