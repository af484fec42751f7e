// SPDX-License-Identifier: GPL-2.0
/* Finds programs whose data lies mostly on another NUMA node than their CPUs. */
#include "memloc/findings/inquiry.h"
#include "memloc/views/by_node.h"

/* A finding needs this share of remote samples, in percent, of at least so many. */
#define FINDING_PERCENT	50
#define FINDING_SAMPLES	20

static void examine_one(const struct grouping *grouping, const struct section *section,
			struct inquiry *inquiry)
{
	const struct entry *entries = &grouping->entries[section->first], *worst = entries;
	static const struct cause_kind remote = { "remote_memory", .title = "Remote memory" };
	struct access_site_key memory = { .source = entries->counts->source };
	struct locality all = {};
	struct cause *cause;
	u64 most = 0;

	for (const struct entry *entry = entries; entry < entries + section->nr_rows; entry++) {
		u64 before = all.remote;

		locality__add(&all, entry);
		if (all.remote - before > most) {
			most = all.remote - before;
			worst = entry;
		}
	}
	if (all.remote < FINDING_SAMPLES ||
	    100 * all.remote <= FINDING_PERCENT * (all.local + all.remote))
		return;
	memory.object = entry__row(worst, struct node_row)->key.object;
	cause = inquiry__add(inquiry, &remote, memory,
			     (double)memory.source->period * all.remote / memory.source->samples);
	inquiry__for_each_site(site, inquiry) {
		if (site->key.object == memory.object)
			cause__claim(inquiry, cause, site, COSTS_FAR);
	}
	cause__say(cause, "%.0f%% of all accesses are to memory on another node than the CPU's.",
		   100.0 * all.remote / (all.local + all.remote));
	cause__advise(cause, "place",
		      "Let the thread that uses a page be the first to touch it, or run under 'numactl --cpunodebind=N --membind=N'. See --by node.");
}

static void find_remote(struct inquiry *inquiry, const struct grouping *grouping)
{
	for (size_t i = 0; i < grouping->table.nr_sections; i++)
		examine_one(grouping, &grouping->table.sections[i], inquiry);
}

REGISTER_FINDER(remote_memory, .view = "node", .in_view = find_remote);
