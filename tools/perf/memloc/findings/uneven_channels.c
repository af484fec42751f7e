// SPDX-License-Identifier: GPL-2.0
/* Finds a DRAM channel that has far more than its share of the traffic. */
#include "memloc/findings/inquiry.h"
#include "memloc/views/by_channel.h"

/* A finding needs the busiest channel at this multiple of the mean, and so many samples a way. */
#define FINDING_IMBALANCE	1.5
#define FINDING_SAMPLES		30

static void find_uneven(struct inquiry *inquiry, const struct grouping *grouping)
{
	static const struct cause_kind uneven = { "uneven_channels", .title = "Uneven channels" };
	u32 ways = grouping->options->dram_map->parts[DRAM_CHANNEL].ways;
	const struct channel_state *state = grouping->state;
	const struct table *table = &grouping->companion->table;

	for (size_t s = 0; s < table->nr_sections; s++) {
		const struct entry *busiest =
			&grouping->companion->entries[table->sections[s].first];
		const struct dram_row *row = entry__row(busiest, struct dram_row);
		const struct counts *counts = busiest->counts;
		struct access_site_key memory = {};
		struct cause *cause;
		u64 samples = 0;

		for (size_t i = 0; i < table->sections[s].nr_rows; i++)
			samples += busiest[i].counts->samples;
		/* One hot variable can give its channel the most samples, and stay cached. */
		if (min(samples, state->uncached) < FINDING_SAMPLES * ways ||
		    counts->samples * ways < FINDING_IMBALANCE * samples ||
		    row->uncached * ways < FINDING_IMBALANCE * state->uncached)
			continue;
		memory.source = counts->source;
		memory.object = set__top(&row->sets.objects)->key.object;
		cause = inquiry__add(inquiry, &uneven, memory, counts->period);
		inquiry__for_each_site(site, inquiry) {
			if (site->key.object == memory.object)
				cause__claim(inquiry, cause, site, COSTS_FAR);
		}
		cause__say(cause, "Channel %u of %u has %.0f%% of the samples.",
			   row->key.way[DRAM_CHANNEL], ways, 100.0 * counts->samples / samples);
		cause__advise(cause, "pad",
			      "Pad the rows or elements that are used together, so that their distance is no multiple of the interleave. See --by channel.");
	}
}

REGISTER_FINDER(uneven_channels, .view = "channel", .in_view = find_uneven);
