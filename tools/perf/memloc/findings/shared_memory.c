// SPDX-License-Identifier: GPL-2.0
/* Finds pages that several processes use, where that costs something. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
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

static struct leader find_leader(const struct grouping *grouping, struct value *findings)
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
		sum = value__require(findings,
				     set__count(&sums, key, times * entry->counts->period, 0));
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
			 struct users *users, struct value *findings)
{
	rows__for_each(struct page, page, &grouping->rows) {
		if (!page__is_shared(&page->row) || page->key.object->original != object)
			continue;
		set__for_each(user, &page->sets.users) {
			if (!value__require(findings, set__count(users, user->key, 1, 0)))
				return false;
		}
	}
	return true;
}

/* NULL where the sharing is seen to cost nothing, as among a server's long-lived processes. */
static const char *sharing_remedy(const struct grouping *grouping, const struct leader *shared)
{
	if (shared->object->identity == IDENTITY_PROCESS)
		return "A write copies such a page, so keep what is written apart, or use threads.";
	if (caches__count(&grouping->recording->caches, LEVEL_L3) > 1)
		return "Run those on CPUs that share an L3, so that one cached copy serves all.";
	if (source__measures_time(shared->source) &&
	    100.0 * shared->fault_time < SHARED_FAULTS * shared->source->period)
		return NULL;
	return "Each faults these pages in anew, so prefer threads to short-lived processes.";
}

static void report_sharing(const struct grouping *grouping, const struct leader *shared,
			   u32 processes, struct value *findings)
{
	const char *about = rows__are_partial(&grouping->rows) ? "about " : "";
	const char *remedy = sharing_remedy(grouping, shared);
	const struct object *object = shared->object;
	struct finding finding = { "shared_memory", object__label(object), shared->source,
				   shared->percent * shared->source->period / 100 };
	char kind[32] = "";

	if (!remedy)
		return;
	if (object->identity == IDENTITY_PROCESS)
		finding.subject = object__kind_name(object);
	if (object->kind != OBJECT_SHARED_ANONYMOUS)
		snprintf(kind, sizeof(kind), " (%s)", object__kind_name(object));
	finding__add(findings, &finding,
		     "Shared memory: %s%s on %s%" PRIu64 " page%s of %s%s that %u processes use. %s See --by shared.",
		     about, share_is_words(finding.source, finding.period).text, about,
		     shared->pages, shared->pages == 1 ? "" : "s", object__label(object), kind,
		     processes, remedy);
}

static void find_sharing(const struct grouping *grouping, struct value *findings)
{
	struct leader shared = find_leader(grouping, findings);
	struct users users = {};

	if (shared.percent >= SHARED_FINDING &&
	    find_sharers(grouping, shared.object, &users, findings))
		report_sharing(grouping, &shared, users.set.nr, findings);
	set__clear(&users.set);
}

/* In any other report, the view of all pages runs too. */
static void find_if_alone(const struct grouping *grouping, struct value *findings)
{
	if (grouping->options->scope == ANALYSIS_ONE_VIEW)
		find_sharing(grouping, findings);
}

REGISTER_FINDER(shared_memory, .view = "page", .in_view = find_sharing);
REGISTER_FINDER(shared_alone, .view = "shared", .in_view = find_if_alone);
