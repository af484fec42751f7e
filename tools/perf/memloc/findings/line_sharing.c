// SPDX-License-Identifier: GPL-2.0
/* False and true sharing, added up over the lines of each variable, with both sides named. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/findings/inquiry.h"
#include "memloc/model/block.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/symbols.h"
#include "memloc/views/contention.h"
#include "memloc/views/describe.h"

/* A finding needs this share of the samples, in percent, and this many. */
#define FINDING_PERCENT	1
#define FINDING_SAMPLES	10
#define MAX_FINDINGS	4

/**
 * struct dispute - The lines of one piece of memory that threads share in one way.
 * @member: The periods of their samples.
 * @key: The event, the variable, allocation site or object, and the enum sharing.
 * @worst: The line that has the most.
 * @lines: How many lines there are.
 * @samples: How many samples they have.
 */
struct dispute {
	struct member			member;
	struct dispute_key {
		const struct source	*source;
		const void		*memory;
		u64			sharing;
	}				key;
	const struct line		*worst;
	u64				lines, samples;
};

DECLARE_SET(disputes, struct dispute);

/* One thread's use of the line, and the variable that it lies in. */
struct side {
	const struct touch	*touch;
	const struct symbol	*variable;
	u64			offset;
};

static struct side side__new(const struct grouping *grouping, const struct line *line,
			     const struct touch *touch)
{
	struct side side = { .touch = touch };

	side.variable = variable_at(grouping->recording->machine, line->key.object,
				    line->key.position + touch->key.byte, &side.offset);
	return side;
}

/* The busiest use that is at odds with @first; with no @first, the busiest, a write if any. */
static const struct touch *line__opponent(const struct line *line, const struct touch *first)
{
	bool same_bytes = line->sharing == SHARING_TRUE;
	const struct touch *found = NULL;

	set__for_each(touch, &line->sets.touches) {
		if (!touch->overlapped || (!first && line->writers && !touch->writes))
			continue;
		if (first && touch->key.task == first->key.task)
			continue;
		if (first && touch__overlaps(touch, first) != same_bytes)
			continue;
		if (!found || touch->member.samples > found->member.samples ||
		    (touch->member.samples == found->member.samples &&
		     touch->member.order < found->member.order))
			found = touch;
	}
	return found;
}

/* As "counts+8" or "Queue.tail (queue+8)". */
static struct words side__data(const struct side *side, const struct line *line)
{
	const char *member = member_words(side->touch->field);
	const struct block *block = &side->touch->block;
	const struct object *object = line->key.object;
	u64 position = line->key.position + side->touch->key.byte;
	struct words words;
	char place[160];

	if (side->variable)
		snprintf(place, sizeof(place), "%s+%" PRIu64, side->variable->name, side->offset);
	else if (block->site)
		snprintf(place, sizeof(place), "byte %" PRIu64 " of a block from %s",
			 side->touch->block_offset, block->site->label);
	else
		snprintf(place, sizeof(place), "%s+%#" PRIx64, object_label(object),
			 object ? object__offset(object, position) : position);
	snprintf(words.text, sizeof(words.text), "%.90s%s%s%s", member ?: "", member ? " (" : "",
		 place, member ? ")" : "");
	return words;
}

/* As "count (main.c:20) writes counts+8". */
static int side__describe(const struct side *side, const struct line *line, struct strbuf *to)
{
	const struct touch *touch = side->touch;
	struct instruction code = { touch->map, touch->key.ip };

	return strbuf_addf(to, "%s %s %s", code_words(code).text,
			   touch->writes ? "writes" : line->writers ? "reads" : "uses",
			   side__data(side, line).text);
}

static int side__subject(const struct side *side, const struct line *line, struct strbuf *to)
{
	if (side->variable)
		return strbuf_addstr(to, side->variable->name);
	if (side->touch->block.site)
		return alloc_site__lasting_name(side->touch->block.site, to);
	return line->key.object ? object__lasting_name(line->key.object, to) : -1;
}

static bool are_neighbours(const struct block *a, const struct block *b)
{
	return a->site && b->site &&
	       (a->start + a->size <= b->start || b->start + b->size <= a->start);
}

static int add_remedy(const struct line *line, const struct touch *first,
		      const struct touch *second, u32 line_size, struct strbuf *to)
{
	if (line->sharing == SHARING_TRUE)
		return strbuf_addstr(to, ". Give each thread its own copy and combine them at the end, or write less often. See --by line.");
	if (line->may_overlap)
		return strbuf_addf(to, ". How wide these accesses are is unknown. If they do not overlap, give each a line of its own, as with alignas(%u). See --by line.",
				   line_size);
	/* The allocator has put them together, so the source shows nothing wrong. */
	if (second && are_neighbours(&first->block, &second->block))
		return strbuf_addf(to, ". These are separate heap blocks: allocate each with aligned_alloc(%u, ...) and a size that is a multiple of that, or in the thread that uses it. See --by line.",
				   line_size);
	if (line->sharing != SHARING_FALSE)
		return strbuf_addf(to, ". The event does not show stores. If either is written, give each a line of its own, as with alignas(%u). See --by line.",
				   line_size);
	return strbuf_addf(to, ". Give each a line of its own, as with alignas(%u).%s", line_size,
			   member_words(first->field) ? layout_words(first->field).text :
							" See --by line.");
}

static void dispute__report(const struct dispute *dispute, const struct grouping *grouping,
			    struct value *findings)
{
	static const struct {
		const char *kind, *title;
	} names[] = {
		[SHARING_UNKNOWN] = { "possible_false_sharing", "Possible false sharing" },
		[SHARING_FALSE] = { "false_sharing", "False sharing" },
		[SHARING_TRUE] = { "true_sharing", "True sharing" },
	};
	const struct line_state *state = grouping->state;
	const struct line *line = dispute->worst;
	struct side first = side__new(grouping, line, line__opponent(line, NULL));
	const struct touch *second = line__opponent(line, first.touch);
	struct strbuf story = STRBUF_INIT, subject = STRBUF_INIT;
	struct finding finding = { names[line->sharing].kind, NULL, dispute->key.source,
				   dispute->member.samples };
	int err = side__describe(&first, line, &story);

	if (!err && second) {
		struct side other = side__new(grouping, line, second);

		err = strbuf_addstr(&story, " while, in another thread, ") ?:
		      side__describe(&other, line, &story);
	}
	err = err ?: add_remedy(line, first.touch, second, state->line_size, &story);
	if (!side__subject(&first, line, &subject))
		finding.subject = subject.buf;
	if (value__require(findings, !err))
		finding__add(findings, &finding,
			     "%s: %s on %" PRIu64 " cache line%s that %u threads use: %s",
			     names[line->sharing].title,
			     share_is_words(finding.source, finding.period).text, dispute->lines,
			     dispute->lines > 1 ? "s" : "", line->threads, story.buf);
	strbuf_release(&story);
	strbuf_release(&subject);
}

static int disputes__add(struct disputes *disputes, const struct grouping *grouping,
			 const struct entry *entry)
{
	const struct line *line = entry__row(entry, struct line);
	struct side side = side__new(grouping, line, line__opponent(line, NULL));
	struct dispute_key key = { entry->counts->source, line->key.object, line->sharing };
	struct dispute *dispute;

	if (side.variable || side.touch->block.site)
		key.memory = (const void *)side.variable ?: (const void *)side.touch->block.site;
	dispute = set__count(disputes, key,
			     source__measures_time(key.source) ? line->lost : entry->counts->period,
			     0);
	if (!dispute)
		return -1;
	/* The entries come with the most samples first. */
	dispute->worst = dispute->worst ?: line;
	dispute->lines++;
	dispute->samples += entry->counts->samples;
	return 0;
}

static void find_sharing(const struct grouping *grouping, struct value *findings)
{
	struct disputes disputes = {};
	struct dispute *sorted;
	int nr = 0;

	for (size_t i = 0; i < grouping->table.nr_rows; i++) {
		const struct line *line = entry__row(&grouping->entries[i], struct line);

		if (line__bounces(line) &&
		    (line->sharing == SHARING_FALSE || line->sharing == SHARING_TRUE ||
		     line__may_share_falsely(line)))
			(void)value__require(findings, !disputes__add(&disputes, grouping,
								      &grouping->entries[i]));
	}
	sorted = value__require(findings, set__by_samples(&disputes));
	for (struct dispute *each = sorted; each && each->member.samples; each++) {
		if (each->samples >= FINDING_SAMPLES &&
		    100.0 * each->member.samples >= FINDING_PERCENT * each->key.source->period &&
		    nr++ < MAX_FINDINGS)
			dispute__report(each, grouping, findings);
	}
	free(sorted);
	set__clear(&disputes.set);
}

REGISTER_FINDER(line_sharing, .view = "line", .in_view = find_sharing);
