// SPDX-License-Identifier: GPL-2.0
/* False and true sharing, added up over the lines of each variable, with both sides named. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/model/block.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/binary.h"
#include "memloc/names/library.h"
#include "memloc/names/symbols.h"
#include "memloc/types/field.h"
#include "memloc/views/contention.h"
#include "memloc/views/describe.h"

/* A finding needs this share of the samples, in percent, and this many. */
#define FINDING_PERCENT	1
#define FINDING_SAMPLES	10
#define MAX_FINDINGS	4

#define ALIGNED_ALLOC	" Allocate it with aligned_alloc(), since malloc() and calloc() ignore that."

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

/* As "counts+8" or "Queue.tail (queue+8)". The finding has @named that site already. */
static struct words side__data(const struct side *side, const struct line *line,
			       const struct alloc_site *named)
{
	const char *member = member_words(side->touch->field);
	const struct block *block = &side->touch->block;
	const struct object *object = line->key.object;
	u64 position = line->key.position + side->touch->key.byte;
	struct words words;
	char place[160];

	if (side->variable)
		snprintf(place, sizeof(place), "%s+%" PRIu64, side->variable->name, side->offset);
	else if (block->site && block->site == named)
		snprintf(place, sizeof(place), "byte %" PRIu64, side->touch->block_offset);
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
static int side__describe(const struct side *side, const struct line *line,
			  const struct alloc_site *named, struct strbuf *to)
{
	const struct touch *touch = side->touch;
	struct instruction code = { touch->map, touch->key.ip };

	return strbuf_addf(to, "%s %s %s", frame_words(frames__own(instruction__frames(code))).text,
			   touch->writes ? "writes" : line->writers ? "reads" : "uses",
			   side__data(side, line, named).text);
}

static bool are_neighbours(const struct block *a, const struct block *b)
{
	return a->site && b->site &&
	       (a->start + a->size <= b->start || b->start + b->size <= a->start);
}

/* Whether each thread keeps to a heap block of its own, so that only the allocator is at fault. */
static bool line__joins_blocks(const struct line *line, const struct touch *first)
{
	set__for_each(touch, &line->sets.touches) {
		if (touch->overlapped && touch->key.task != first->key.task &&
		    !are_neighbours(&touch->block, &first->block))
			return false;
	}
	return first->block.site;
}

static void advise_padding(struct cause *cause, const struct line *line, const struct touch *first,
			   u32 size)
{
	const struct frame *own = first->block.site ? first->block.site->own : NULL;
	const struct frame *code = frames__own(instruction__frames((struct instruction){
		first->map, first->key.ip }));
	const char *suffix = strrchr(code->file ?: "", '.') ?: "";
	const char *doubt =
		line->may_overlap ?
			"How wide these accesses are is unknown. If they do not overlap, give" :
		line->sharing != SHARING_FALSE ?
			"The event does not show stores. If either is written, give" :
			"Give";
	bool is_c = !strcmp(suffix, ".c") || !strcmp(suffix, ".h");
	/* C++ and Rust allocate a type as aligned as it asks to be. malloc() cannot know. */
	bool ignores_alignment = own && is_c;
	s64 element = member_words(first->field) ? first->field->type->size : 0;

	if (line->sharing == SHARING_FALSE && line__joins_blocks(line, first))
		cause__advise(cause, "align",
			      "These are separate heap blocks: allocate each with aligned_alloc(%u, ...) and a size that is a multiple of that, or in the thread that uses it.",
			      size);
	else if (own && element && !(element % size) && first->block.size > (u64)element &&
		 first->block.start % size)
		cause__advise(cause, "align",
			      "Each element is whole lines long, but the block starts %u bytes into a line. Allocate it with aligned_alloc(%u, ...) at %s.",
			      (u32)(first->block.start % size), size, own->source ?: own->label);
	else if (!strcmp(suffix, ".go") || !strcmp(suffix, ".rs"))
		cause__advise(cause, "pad", suffix[1] == 'g' ?
			      "%s each thread's part a line of its own, with a field _ [%u]byte." :
			      "%s each thread's part a line of its own, with #[repr(align(%u))].",
			      doubt, size);
	else
		cause__advise(cause, "pad",
			      "%s each thread's part a line of its own: pad it to %u bytes, as with alignas(%u).%s%s",
			      doubt, size, size, ignores_alignment ? ALIGNED_ALLOC : "",
			      layout_words(first->field).text);
	cause__advise(cause, "privatize",
		      "Have each thread work on a local variable, and store the result once.");
}

/* What the contended bytes are for shows only in the names around them. */
static void advise_less_sharing(struct cause *cause, const struct side *side)
{
	const struct touch *touch = side->touch;
	const struct frames *frames = instruction__frames((struct instruction){ touch->map,
										touch->key.ip });
	const char *function = frames__outermost(frames)->function ?: "";
	const char *names[5] = {
		side->variable ? side->variable->name : NULL,
		touch->field ? touch->field->path : NULL,
		frames->frame->function,
		frames->nr > 1 ? frames->frame[1].function : NULL,
		function,
	};
	bool is_lock = false, is_count = false;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		is_count |= MENTIONS(names[i], "refc", "ref_c", "refs", "use_count", "_Sp_counted",
				     "shared_ptr", "shared_count", "Arc<", "incref", "decref", "unref");
		is_lock |= MENTIONS(names[i], "mutex", "futex", "spin", "sem_") ||
			   (MENTIONS(names[i], "lock") && !MENTIONS(names[i], "block", "clock"));
	}
	if (frames__outermost(frames)->library && MENTIONS(function, "random", "rand48"))
		cause__advise(cause, "privatize",
			      "All threads share the state of rand() and its lock. Give each a generator of its own, as with rand_r().");
	else if (is_count)
		cause__advise(cause, "borrow",
			      "This is a reference count. Pass plain references in the hot path, and take one counted reference for each thread.");
	else if (is_lock)
		cause__advise(cause, "shard",
			      "This is a lock. Take it once for a batch of work, or split the data into shards with a lock each.");
	else
		cause__advise(cause, "privatize",
			      "If it is a counter or a sum, give each thread its own and combine them at the end. Otherwise write it less often.");
}

static void dispute__report(const struct dispute *dispute, const struct grouping *grouping,
			    struct inquiry *inquiry)
{
	static const struct cause_kind kinds[] = {
		[SHARING_UNKNOWN] = { "possible_false_sharing", .title = "Possible false sharing" },
		[SHARING_FALSE] = { "false_sharing", .title = "False sharing" },
		[SHARING_TRUE] = { "true_sharing", .title = "True sharing" },
	};
	const struct line_state *state = grouping->state;
	const struct line *line = dispute->worst;
	struct side first = side__new(grouping, line, line__opponent(line, NULL));
	const struct touch *second = line__opponent(line, first.touch);
	struct access_site_key memory = {
		dispute->key.source, .object = line->key.object, .variable = first.variable,
		.alloc = first.touch->block.site,
	};
	struct strbuf story = STRBUF_INIT;
	const struct alloc_site *named;
	struct cause *cause;
	int err;

	/* Users cannot pad a library's variables. */
	if (line->sharing != SHARING_TRUE && first.variable && memory.object->map &&
	    is_library_binary(map__dso(memory.object->map)) &&
	    !dso__kernel(map__dso(memory.object->map)))
		return;
	cause = inquiry__add(inquiry, &kinds[line->sharing], memory, dispute->member.samples);
	named = second && second->block.site != memory.alloc ? NULL : memory.alloc;
	err = side__describe(&first, line, named, &story);
	inquiry__for_each_site(site, inquiry) {
		if (site->key.variable == memory.variable && site->key.object == memory.object &&
		    (site->key.alloc == memory.alloc ||
		     (second && site->key.alloc == second->block.site)) &&
		    (site->cost[COST_CONTENDED] || site->key.ip == first.touch->key.ip))
			cause__claim(inquiry, cause, site, BIT(COST_CONTENDED));
	}
	if (!err && second) {
		struct side other = side__new(grouping, line, second);

		err = strbuf_addstr(&story, " while, in another thread, ") ?:
		      side__describe(&other, line, named, &story);
	}
	inquiry->failed |= !!err;
	cause__say(cause, "%u threads take %" PRIu64 " cache line%s from each other: %s.",
		   line->threads, dispute->lines, dispute->lines > 1 ? "s" : "", story.buf);
	if (line->sharing == SHARING_TRUE)
		advise_less_sharing(cause, &first);
	else
		advise_padding(cause, line, first.touch, state->line_size);
	strbuf_release(&story);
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

static void find_sharing(struct inquiry *inquiry, const struct grouping *grouping)
{
	struct disputes disputes = {};
	struct dispute *sorted;
	int nr = 0;

	for (size_t i = 0; i < grouping->table.nr_rows; i++) {
		const struct line *line = entry__row(&grouping->entries[i], struct line);

		if (line__bounces(line) &&
		    (line->sharing == SHARING_FALSE || line->sharing == SHARING_TRUE ||
		     line__may_share_falsely(line)))
			inquiry->failed |= disputes__add(&disputes, grouping,
							 &grouping->entries[i]);
	}
	sorted = set__by_samples(&disputes);
	inquiry->failed |= !sorted;
	for (struct dispute *each = sorted; each && each->member.samples; each++) {
		if (each->samples >= FINDING_SAMPLES &&
		    100.0 * each->member.samples >= FINDING_PERCENT * each->key.source->period &&
		    nr++ < MAX_FINDINGS)
			dispute__report(each, grouping, inquiry);
	}
	free(sorted);
	set__clear(&disputes.set);
}

REGISTER_FINDER(line_sharing, .view = "line", .in_view = find_sharing);
