// SPDX-License-Identifier: GPL-2.0
/* Finds pages that several processes use, where that costs something. */
#include <inttypes.h>
#include <math.h>
#include "memloc/findings/inquiry.h"
#include "memloc/views/page.h"

/* A finding needs this share of the samples, in percent. */
#define SHARED_FINDING		1
/* And this much in page faults, if the remedy saves only those. */
#define SHARED_FAULTS		5

/* The object whose shared pages have the most samples of one event. */
struct leader {
	const struct source	*source;
	const struct object	*object;
	u64			pages, fault_time;
	double			percent;
};

/* The shared pages of one object, and their periods of one event. */
struct page_sum {
	struct member			member;
	struct page_sum_key {
		const struct source	*source;
		const struct object	*object;
	}				key;
	u64				pages, fault_time;
};

DECLARE_SET(page_sums, struct page_sum);

/* A page that forked processes still share is listed under any one of them. */
static const struct object *shared_object(const struct entry *entry)
{
	const struct object *object = entry__row(entry, struct page)->key.object;

	return page__is_shared(entry->row) && object->kind != OBJECT_BINARY ? object->original :
									      NULL;
}

static struct leader find_leader(const struct grouping *grouping, struct inquiry *inquiry)
{
	struct page_sums sums = {};
	struct leader leader = {};

	for (size_t i = 0; i < grouping->table.nr_rows; i++) {
		const struct entry *entry = &grouping->entries[i];
		struct page_sum_key key = { entry->counts->source, shared_object(entry) };
		u64 times = rows__weight(&grouping->rows, entry->row);
		struct page_sum *sum;
		double percent;

		if (!key.object || !times)
			continue;
		sum = set__count(&sums, key, times * entry->counts->period, 0);
		inquiry->failed |= !sum;
		if (!sum)
			break;
		sum->pages += times;
		sum->fault_time += times * entry__row(entry, struct page)->fault_time;
		percent = fmin(100.0 * sum->member.samples / key.source->period, 100);
		if (percent > leader.percent)
			leader = (struct leader){ key.source, key.object, sum->pages,
						  sum->fault_time, percent };
	}
	set__clear(&sums.set);
	return leader;
}

/* Adds the processes on the shared pages of @object to @users. */
static bool find_sharers(const struct grouping *grouping, const struct object *object,
			 struct users *users)
{
	rows__for_each(struct page, page, &grouping->rows) {
		if (!page__is_shared(&page->row) || page->key.object->original != object)
			continue;
		set__for_each(user, &page->sets.users) {
			if (!set__count(users, user->key, 1, 0))
				return false;
		}
	}
	return true;
}

/* Sharing itself costs nothing, as among a server's long-lived processes. */
static void report_sharing(struct inquiry *inquiry, const struct grouping *grouping,
			   const struct leader *shared, u32 processes)
{
	static const struct cause_kind sharing = { "shared_memory", .title = "Shared memory" };
	const struct recording *recording = grouping->recording;
	const struct source *source = shared->source;
	const struct object *object = shared->object;
	bool faults = !source__measures_time(source) ||
		      100.0 * shared->fault_time >= SHARED_FAULTS * source->period;
	/* Only what does not fit a core's own caches has a copy in each L3 to fetch. */
	bool is_far = caches__count(&recording->caches, LEVEL_L3) > 1 &&
		      shared->pages * recording->page_size > recording->caches.size[LEVEL_L2];
	struct cause *cause;

	if (!faults && !is_far)
		return;
	cause = inquiry__add(inquiry, &sharing,
			     (struct access_site_key){ source, .object = object },
			     shared->percent * source->period / 100);
	inquiry__for_each_site(site, inquiry) {
		if (site->key.object->original == object)
			cause__claim(inquiry, cause, site, faults ? BIT(COST_FAULTS) : COSTS_FAR);
	}
	cause__say(cause, "%u processes use %s%" PRIu64 " of its pages. See --by shared.",
		   processes, rows__are_partial(&grouping->rows) ? "about " : "", shared->pages);
	if (object->identity == IDENTITY_PROCESS)
		cause__advise(cause, "threads",
			      "A write copies such a page, so keep what is written apart, or use threads.");
	else if (faults)
		cause__advise(cause, "threads",
			      "Each faults them in anew, so prefer threads to short-lived processes.");
	if (is_far)
		cause__advise(cause, "place",
			      "Run them on CPUs that share an L3, so that one cached copy serves all.");
}

static void find_sharing(struct inquiry *inquiry, const struct grouping *grouping)
{
	struct leader shared = find_leader(grouping, inquiry);
	struct users users = {};

	if (shared.percent < SHARED_FINDING)
		return;
	if (find_sharers(grouping, shared.object, &users))
		report_sharing(inquiry, grouping, &shared, users.set.nr);
	else
		inquiry->failed = true;
	set__clear(&users.set);
}

/* In any other report, the view of all pages runs too. */
static void find_if_alone(struct inquiry *inquiry, const struct grouping *grouping)
{
	if (grouping->options->scope == ANALYSIS_ONE_VIEW)
		find_sharing(inquiry, grouping);
}

REGISTER_FINDER(shared_memory, .view = "page", .in_view = find_sharing);
REGISTER_FINDER(shared_alone, .view = "shared", .in_view = find_if_alone);
