// SPDX-License-Identifier: GPL-2.0
/* Finds programs whose data lies mostly on another NUMA node than their CPUs. */
#include "memloc/findings/inquiry.h"
#include "memloc/views/by_node.h"
#include "memloc/views/describe.h"

/* A finding needs this share of remote samples, in percent, of at least so many. */
#define FINDING_PERCENT	50
#define FINDING_SAMPLES	20

static void examine_one(const struct grouping *grouping, const struct section *section,
			struct value *findings)
{
	const struct entry *entries = &grouping->entries[section->first], *worst = entries;
	struct finding finding = { .kind = "remote_memory", .source = entries->counts->source };
	struct locality all = {};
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
	finding.period = (double)finding.source->period * all.remote / finding.source->samples;
	finding__add(findings, &finding,
		     "Remote memory: %s on data of another node than the CPU's, most of all in %s. Let the thread that uses a page be the first to touch it, or run under 'numactl --cpunodebind=N --membind=N'. See --by node.",
		     share_is_words(finding.source, finding.period).text,
		     object_label(entry__row(worst, struct node_row)->key.object));
}

static void find_remote(const struct grouping *grouping, struct value *findings)
{
	for (size_t i = 0; i < grouping->table.nr_sections; i++)
		examine_one(grouping, &grouping->table.sections[i], findings);
}

REGISTER_FINDER(remote_memory, .view = "node", .in_view = find_remote);
