// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/findings/cause.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/frames.h"
#include "memloc/views/describe.h"

#define MIN_SAMPLES	20

DECLARE_SET(causes, struct cause);

const struct trail *inquiry__trail_from(const struct inquiry *inquiry, const struct row *row)
{
	for (; row; row = row->next) {
		const struct trail *trail = container_of(row, struct trail, row);

		if (trail->key.source == inquiry->source && !trail->key.hidden)
			return trail;
	}
	return NULL;
}

bool inquiry__matters(const struct inquiry *inquiry, double period, double percent)
{
	double share = period / inquiry->source->period;

	return 100 * share >= percent && share * inquiry->source->samples >= MIN_SAMPLES;
}

struct cause *inquiry__causes(const struct inquiry *inquiry,
			      double (*period)(const struct trail *trail),
			      const void *(*key)(const struct trail *trail))
{
	struct causes causes = {};
	struct cause *sorted;

	inquiry__for_each_trail(trail, inquiry) {
		double own = period(trail);
		struct cause *cause;

		if (own < 1)
			continue;
		cause = value__require(inquiry->findings, set__count(&causes, key(trail), own, 0));
		if (!cause)
			break;
		cause->is_spread |= cause->main &&
				    trail__memory_key(cause->main) != trail__memory_key(trail);
		if (own > cause->main_period) {
			cause->main = trail;
			cause->main_period = own;
		}
	}
	sorted = value__require(inquiry->findings, set__by_samples(&causes));
	set__clear(&causes.set);
	return sorted;
}

static const struct frame *trail__frame(const struct trail *trail)
{
	return frames__own(instruction__frames(trail__code(trail)));
}

const void *trail__line_key(const struct trail *trail)
{
	return trail__frame(trail)->source ?: trail__frame(trail)->label;
}

const void *trail__loop_key(const struct trail *trail)
{
	return (const void *)(unsigned long)key__mix((unsigned long)trail->key.binary,
						     trail->loop.head);
}

const void *trail__memory_key(const struct trail *trail)
{
	const struct trail_key *key = &trail->key;

	if (key->variable || key->site)
		return (const void *)key->variable ?: (const void *)key->site;
	return key->object ? key->object->original : NULL;
}

double trail__far_period(const struct trail *trail)
{
	double period = trail->cost[COST_L3] + trail->cost[COST_DRAM];

	return source__measures_time(trail->key.source) ? period :
							  period + trail->cost[COST_UNKNOWN];
}

struct words trail__memory_name(const struct trail *trail)
{
	const struct trail_key *key = &trail->key;
	struct words name;

	snprintf(name.text, sizeof(name.text), "%s%s",
		 key->site && !key->variable ? "the memory from " : "",
		 key->variable ? key->variable->name :
		 key->site ? key->site->label : object_label(key->object));
	return name;
}

struct words trail__memory_subject(const struct trail *trail)
{
	const struct trail_key *key = &trail->key;
	struct strbuf lasting = STRBUF_INIT;
	struct words name = {};
	int err = key->variable ? strbuf_addstr(&lasting, key->variable->name) :
		  key->site ? alloc_site__lasting_name(key->site, &lasting) :
		  key->object ? object__lasting_name(key->object, &lasting) : -1;

	if (!err)
		strlcpy(name.text, lasting.buf, sizeof(name.text));
	strbuf_release(&lasting);
	return name;
}

struct words trail__data_name(const struct trail *trail)
{
	const char *member = member_words(trail->field);
	struct words name;

	if (!member)
		return trail__memory_name(trail);
	strlcpy(name.text, member, sizeof(name.text));
	return name;
}
