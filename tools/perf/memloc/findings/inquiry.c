// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/findings/inquiry.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/frames.h"
#include "memloc/read/recording.h"
#include "memloc/views/describe.h"

#define MIN_SAMPLES	20
#define FINDING_PERCENT	5
#define MAX_FINDINGS	3

DECLARE_SET(causes, struct cause);

void findings__in_sites(struct value *findings, const struct access_sites *sites)
{
	recording__for_each_source(source, sites->recording) {
		for (const struct finder *finder = __start_memloc_finders;
		     finder < __stop_memloc_finders; finder++) {
			if (finder->in_sites)
				finder->in_sites(&(struct inquiry){ sites, source, findings });
		}
	}
}

void findings__in_view(struct value *findings, const struct grouping *grouping)
{
	for (const struct finder *finder = __start_memloc_finders; finder < __stop_memloc_finders;
	     finder++) {
		if (finder->view && !strcmp(finder->view, grouping->table.name))
			finder->in_view(grouping, findings);
	}
}

const struct access_site *inquiry__site_from(const struct inquiry *inquiry, const struct row *row)
{
	for (; row; row = row->next) {
		const struct access_site *site = container_of(row, struct access_site, row);

		if (site->key.source == inquiry->source && !site->key.hidden)
			return site;
	}
	return NULL;
}

bool inquiry__matters(const struct inquiry *inquiry, double period, double percent)
{
	double share = period / inquiry->source->period;

	return 100 * share >= percent && share * inquiry->source->samples >= MIN_SAMPLES;
}

struct cause *inquiry__causes(const struct inquiry *inquiry,
			      double (*period)(const struct access_site *site),
			      const void *(*key)(const struct access_site *site))
{
	struct causes causes = {};
	struct cause *sorted;

	inquiry__for_each_site(site, inquiry) {
		double own = period(site);
		struct cause *cause;

		if (own < 1)
			continue;
		cause = value__require(inquiry->findings, set__count(&causes, key(site), own, 0));
		if (!cause)
			break;
		cause->is_spread |= cause->main && access_site__memory_key(cause->main) !=
							   access_site__memory_key(site);
		if (own > cause->main_period) {
			cause->main = site;
			cause->main_period = own;
		}
	}
	sorted = value__require(inquiry->findings, set__by_samples(&causes));
	set__clear(&causes.set);
	return sorted;
}

static const struct frame *access_site__frame(const struct access_site *site)
{
	return frames__own(instruction__frames(access_site__code(site)));
}

void inquiry__report(const struct inquiry *inquiry, struct cause *causes,
		     void (*report)(const struct inquiry *inquiry, const struct cause *cause,
				    struct finding *finding))
{
	for (int i = 0; causes && i < MAX_FINDINGS; i++) {
		struct finding finding = {
			.source = inquiry->source,
			.period = causes[i].member.samples,
		};

		if (!inquiry__matters(inquiry, finding.period, FINDING_PERCENT))
			break;
		/* A line's number changes with every edit above it. */
		finding.subject = access_site__frame(causes[i].main)->function;
		report(inquiry, &causes[i], &finding);
	}
	free(causes);
}

const void *access_site__line_key(const struct access_site *site)
{
	return access_site__frame(site)->source ?: access_site__frame(site)->label;
}

const void *access_site__loop_key(const struct access_site *site)
{
	return (const void *)(unsigned long)key__mix((unsigned long)site->key.binary,
						     site->loop.head);
}

const void *access_site__memory_key(const struct access_site *site)
{
	const struct access_site_key *key = &site->key;

	if (key->variable || key->alloc)
		return (const void *)key->variable ?: (const void *)key->alloc;
	return key->object ? key->object->original : NULL;
}

double access_site__far_period(const struct access_site *site)
{
	double period = site->cost[COST_L3] + site->cost[COST_DRAM];

	return source__measures_time(site->key.source) ? period :
							  period + site->cost[COST_UNKNOWN];
}

struct words access_site__memory_name(const struct access_site *site)
{
	const struct access_site_key *key = &site->key;
	struct words name;

	snprintf(name.text, sizeof(name.text), "%s%s",
		 key->alloc && !key->variable ? "the memory from " : "",
		 key->variable ? key->variable->name :
		 key->alloc ? key->alloc->label : object_label(key->object));
	return name;
}

struct words access_site__memory_subject(const struct access_site *site)
{
	const struct access_site_key *key = &site->key;
	struct strbuf lasting = STRBUF_INIT;
	struct words name = {};
	int err = key->variable ? strbuf_addstr(&lasting, key->variable->name) :
		  key->alloc ? alloc_site__lasting_name(key->alloc, &lasting) :
		  key->object ? object__lasting_name(key->object, &lasting) : -1;

	if (!err)
		strlcpy(name.text, lasting.buf, sizeof(name.text));
	strbuf_release(&lasting);
	return name;
}

struct words access_site__data_name(const struct access_site *site)
{
	const char *member = member_words(site->field);
	struct words name;

	if (!member)
		return access_site__memory_name(site);
	strlcpy(name.text, member, sizeof(name.text));
	return name;
}
