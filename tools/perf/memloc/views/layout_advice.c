// SPDX-License-Identifier: GPL-2.0
/* Changes to a struct that would save cache misses or end false sharing. */
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/views/layout.h"

/* With fewer samples, their spread over the members is chance. */
#define MIN_SAMPLES		30
/* These are shares of the struct's samples, in percent. */
#define HOT_PERCENT		2
#define ALONGSIDE_PERCENT	10
#define CLASH_PERCENT		10
#define GAIN_PERCENT		10
/* More members than this make no advice that anybody would follow. */
#define MAX_HOT			16

/* The members that the sampled code needs. */
struct hot {
	const struct member_heat	*members[MAX_HOT];
	int				nr;
	double				waiting;
	s64				size;	/* side by side */
};

static bool layout__has_share(const struct layout *layout, u64 samples, int percent)
{
	return 100 * samples >= percent * layout->samples;
}

static u64 member_heat__accesses(const struct member_heat *heat)
{
	return heat->samples - heat->faults;
}

static bool is_movable(const struct member_heat *heat)
{
	return !heat->member->is_base && !heat->member->is_hidden &&
	       !type__is_open_ended(heat->member->type);
}

static u32 member_heat__alignment(const struct member_heat *heat)
{
	return heat->member->align ?: type__alignment(heat->member->type);
}

/* The most strictly aligned come first, which leaves no holes. */
static int member_heat__cmp(const void *a, const void *b)
{
	const struct member_heat *x = *(const void * const *)a, *y = *(const void * const *)b;
	u32 left = member_heat__alignment(x), right = member_heat__alignment(y);

	return left != right ? (left < right) - (left > right) : (x > y) - (x < y);
}

static bool is_sampled(const struct layout *layout, const struct member_heat *heat)
{
	return layout__has_share(layout, member_heat__accesses(heat), HOT_PERCENT);
}

static bool is_waited_for(const struct layout *layout, const struct member_heat *heat)
{
	return heat->waiting && 100 * heat->waiting >= GAIN_PERCENT * layout->waiting;
}

/* Takes the members that @is_hot picks. Those used alongside count too. */
static bool hot__init(struct hot *hot, const struct layout *layout,
		      bool is_hot(const struct layout *layout, const struct member_heat *heat))
{
	*hot = (struct hot){};
	layout__for_each_member(heat, layout) {
		if (!is_hot(layout, heat) &&
		    !layout__has_share(layout, heat->alongside, ALONGSIDE_PERCENT))
			continue;
		if (hot->nr == MAX_HOT)
			return false;
		hot->members[hot->nr++] = heat;
		hot->waiting += heat->waiting;
		hot->size += heat->member->size;
	}
	return hot->nr;
}

static s64 layout__lines(const struct layout *layout, s64 start, s64 end)
{
	return (end - 1) / layout->line_size - start / layout->line_size + 1;
}

/* The number of cache lines in use. @busiest gets the most samples that one of them has. */
static s64 hot__lines(const struct hot *hot, const struct layout *layout, u64 *busiest)
{
	s64 lines = 0, last = -1;
	u64 samples = 0;

	*busiest = 0;
	for (int i = 0; i < hot->nr; i++) {
		const struct member_heat *heat = hot->members[i];
		bool same = heat->start / layout->line_size == last;

		lines += layout__lines(layout, heat->start, heat->end) - same;
		last = (heat->end - 1) / layout->line_size;
		samples = member_heat__accesses(heat) + (same ? samples : 0);
		*busiest = max(*busiest, samples);
	}
	return lines;
}

/* Starts a record, and sets @names to "a, b and c". */
static struct value *advice__new(struct value *list, const char *kind,
				 const struct member_heat * const *members, int nr,
				 struct strbuf *names)
{
	struct value *out = value__record(list, NULL), *items;
	int err = strbuf_init(names, 64);

	value__text(out, "kind", kind);
	items = value__list(out, "members");
	for (int i = 0; i < nr && !err; i++) {
		value__text(items, NULL, member_heat__name(members[i]));
		err = strbuf_addf(names, "%s%s", !i ? "" : i + 1 < nr ? ", " : " and ",
				  member_heat__name(members[i]));
	}
	return value__require(out, err ? NULL : out);
}

static bool advise_order(const struct layout *layout, const struct hot *hot, struct value *list)
{
	const struct member_heat *movable[MAX_HOT];
	s64 fixed = 0, end, before, after;
	bool uses_fixed = false;
	struct strbuf names;
	struct value *out;
	u64 busiest;
	int nr = 0;

	layout__for_each_member(heat, layout) {
		if (heat->member->is_base || heat->member->is_hidden)
			fixed = max(fixed, heat->member->offset + heat->member->size);
	}
	if (layout->type->language == LANGUAGE_MANAGED)
		return false;
	end = fixed;
	for (int i = 0; i < hot->nr; i++) {
		if (type__is_open_ended(hot->members[i]->member->type))
			return false;
		if (is_movable(hot->members[i])) {
			movable[nr++] = hot->members[i];
			end += hot->members[i]->member->size;
		} else {
			uses_fixed = true;
		}
	}

	before = hot__lines(hot, layout, &busiest);
	after = layout__lines(layout, uses_fixed ? 0 : fixed, end);
	/* Misses on lines of one object overlap, so the timer can see just the first. */
	for (int i = 0; i < hot->nr; i++) {
		if (layout__has_share(layout, hot->members[i]->alongside, ALONGSIDE_PERCENT))
			busiest = 0;
	}
	if (!nr || after >= before || layout__has_share(layout, busiest, 100 - GAIN_PERCENT))
		return false;

	qsort(movable, nr, sizeof(movable[0]), member_heat__cmp);
	out = advice__new(list, "reorder", movable, nr, &names);
	value__textf(out, "text",
		     "Put %s first%s%s. The members in use then lie in %d cache line%s instead of %d.",
		     names.buf, nr > 1 ? ", in this order" : "",
		     layout->type->language == LANGUAGE_RUST ? ", with #[repr(C)]" : "", (int)after,
		     after > 1 ? "s" : "", (int)before);
	strbuf_release(&names);
	return true;
}

static bool advise_split(const struct layout *layout, const struct hot *hot, struct value *list)
{
	s64 size = layout->type->size, fetched;
	struct strbuf names;
	struct value *out;
	u64 busiest;

	/* The nodes of a container have no index by which to find their part of an array. */
	if (2 * layout->alone > layout->samples)
		return false;
	for (int i = 0; i < hot->nr; i++) {
		/* Links would have to become indexes, which is another design. */
		if (!is_movable(hot->members[i]) ||
		    hot->members[i]->member->type->kind == TYPE_POINTER)
			return false;
	}
	fetched = min(size, hot__lines(hot, layout, &busiest) * layout->line_size);
	if (hot->size > layout->line_size / 2 || hot->size * 4 > fetched)
		return false;

	out = advice__new(list, "split", hot->members, hot->nr, &names);
	value__textf(out, "text",
		     "Move %s to an array of %s own. The code uses %" PRId64 " of every %" PRId64 " bytes that it fetches.",
		     names.buf, hot->nr > 1 ? "their" : "its", hot->size, fetched);
	strbuf_release(&names);
	return true;
}

static void describe_alignment(struct strbuf *text, const struct layout *layout)
{
	static const char * const formats[][2] = {
		[LANGUAGE_C]	= { "_Alignas(", ")" },
		[LANGUAGE_CXX]	= { "alignas(", ")" },
		[LANGUAGE_FORTRAN] = { "a character(len=", ") before it" },
		[LANGUAGE_RUST]	= { "a type with #[repr(align(", "))]" },
		[LANGUAGE_GO]	= { "a field _ [", "]byte before it" },
		[LANGUAGE_MANAGED] = { "@Contended, which pads it by at least ", " bytes" },
	};
	const char * const *format = formats[layout->type->language];

	strbuf_addf(text, "%s%" PRId64 "%s", format[0], layout->line_size, format[1]);
}

/* If threads meet on each of the two members by itself, padding would not part them. */
static bool is_false_sharing(const struct layout *layout, const struct member_clash *clash)
{
	const struct member_heat *a = clash->first, *b = clash->second;

	return (a->stores || b->stores) && layout__has_share(layout, clash->samples, HOT_PERCENT) &&
	       !(a->stores && b->stores && 4 * min(a->contended, b->contended) >= clash->samples);
}

static bool advise_padding(const struct layout *layout, struct value *list)
{
	const struct member_heat *starts[MAX_HOT], *group = layout->members;
	struct strbuf names, text = STRBUF_INIT;
	const struct member_clash *worst = NULL;
	u64 samples = 0;
	struct value *out;
	int nr = 0;

	/* A new cache line starts at each member that clashes with one since the last start. */
	layout__for_each_member(heat, layout) {
		bool parts = false;

		for (size_t i = 0; i < layout->nr_clashes; i++) {
			const struct member_clash *clash = &layout->clashes[i];

			if (clash->second != heat || !is_false_sharing(layout, clash))
				continue;
			samples += clash->samples;
			parts |= clash->first >= group;
			if (!worst || clash->samples > worst->samples)
				worst = clash;
		}
		if (parts && nr < MAX_HOT) {
			starts[nr++] = heat;
			group = heat;
		}
	}
	if (!nr || !layout__has_share(layout, samples, CLASH_PERCENT))
		return false;

	out = advice__new(list, "pad", starts, nr, &names);
	describe_alignment(&text, layout);
	value__textf(out, "text",
		     "Threads take a cache line from each other to use %s and %s. Start a new line at %s%s, with %s.",
		     member_heat__name(worst->first), member_heat__name(worst->second),
		     nr > 1 ? "each of " : "", names.buf, text.buf);
	strbuf_release(&names);
	strbuf_release(&text);
	return true;
}

static bool advise_alignment(const struct layout *layout, struct value *list)
{
	struct strbuf names, text = STRBUF_INIT;
	bool written = false;
	struct value *out;

	layout__for_each_member(heat, layout)
		written |= !!heat->stores;
	/* Far apart in a managed array, two elements are still in one object. */
	if (layout->type->language == LANGUAGE_MANAGED && type__is_open_ended(layout->type))
		return false;
	if (!written || !layout__has_share(layout, layout->neighbour_clashes, CLASH_PERCENT))
		return false;

	out = advice__new(list, "align", NULL, 0, &names);
	describe_alignment(&text, layout);
	value__textf(out, "text",
		     "Threads write neighbouring objects in one cache line. Start each on a line of its own: give the first member %s.",
		     text.buf);
	strbuf_release(&names);
	strbuf_release(&text);
	return true;
}

void layout__advise(const struct layout *layout, struct value *list)
{
	bool contended;
	struct hot hot;

	if (layout->type->kind != TYPE_STRUCT || layout->type->is_library ||
	    layout->samples < MIN_SAMPLES)
		return;
	contended = advise_padding(layout, list);
	contended |= advise_alignment(layout, list);
	/* Packing members closer would make contention worse. */
	if (contended || !layout->misses_cache || !hot__init(&hot, layout, is_sampled))
		return;
	if (advise_order(layout, &hot, list) || advise_split(layout, &hot, list))
		return;
	/* Code that loses little, as in filling the array, must not hide the main gain. */
	if (hot__init(&hot, layout, is_waited_for) &&
	    100 * hot.waiting >= (100 - GAIN_PERCENT) * layout->waiting)
		advise_split(layout, &hot, list);
}
