// SPDX-License-Identifier: GPL-2.0
/* --layout: counts the samples of each member of a struct, and where threads meet in it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/strbuf.h"
#include "memloc/estimate/estimate.h"
#include "memloc/names/alloc_site.h"
#include "memloc/views/describe_field.h"
#include "memloc/views/layout.h"

/* Without a name, a struct is shown from this share of the samples on. */
#define HOT_PERCENT	1
/* Two threads meet on a line if one is sampled there this soon after the other. */
#define MEETING_TIME	(20 * NSEC_PER_MSEC)
#define RECENT_LINES	16384

/* The samples of one thread and access site on one field, at @offset in the row's struct. */
struct use {
	struct member			member;
	struct use_key {
		const struct source	*source;
		const struct task	*task;
		const struct access_site *site;
		const struct field	*field;
		s64			offset;
	}				key;
	u64				faults, loads, stores, period;
};

/* Threads met at two offsets of one object; or, with -1 for both, on two objects. */
struct meeting {
	struct member			member;
	struct meeting_key {
		const struct source	*source;
		s64			first, second;
	}				key;
};

DECLARE_SET(uses, struct use);
DECLARE_SET(meetings, struct meeting);

/**
 * struct struct_row - A struct, wherever it lies.
 * @row: Its samples.
 * @key: Its type.
 * @sets: The uses of its members, and the meetings of threads on them.
 * @is_passed_over: Another struct has the very name that the user gave.
 */
struct struct_row {
	struct row		row;
	struct type		*key;
	struct {
		struct uses	uses;
		struct meetings	meetings;
	}			sets;
	bool			is_passed_over;
};

/* The last sample on a cache line. */
struct last_use {
	struct span_key		line;
	const struct task	*task;
	const struct field	*field;
	u64			time, byte;
	int			cpu;
};

/* @is_ambiguous says that the user's name fits several structs. */
struct layout_state {
	u64		line_size;
	bool		is_ambiguous;
	struct last_use	recent[RECENT_LINES];
};

static int start(struct grouping *grouping)
{
	struct layout_state *state = grouping->state;

	state->line_size = grouping__line_size(grouping);
	return 0;
}

/* Remembers @access, and returns the one before it on its line, whose field may be NULL. */
static struct last_use replace_last_use(struct layout_state *state, const struct access *access)
{
	struct span_key line = place__span(&access->place, access->addr, state->line_size);
	struct last_use *slot = &state->recent[span_key__hash_copy(&line) % RECENT_LINES];
	struct last_use last = *slot;

	*slot = (struct last_use){ line, access->task, access->field, access->time,
				   access->addr % state->line_size, access->cpu };
	return memcmp(&last.line, &line, sizeof(line)) ? (struct last_use){} : last;
}

static int count_meeting(struct grouping *grouping, struct struct_row *row,
			 const struct access *access, s64 offset, const struct last_use *last)
{
	const struct layout_state *state = grouping->state;
	s64 distance = access->addr % state->line_size - last->byte;

	if (!last->field || last->task == access->task || !access->time ||
	    access->time - last->time > MEETING_TIME ||
	    (access->cpu >= 0 && last->cpu == access->cpu))
		return 0;

	for (int i = 0; i < last->field->nr_holders; i++) {
		s64 other = last->field->holders[i].offset, apart = distance - (offset - other);
		struct meeting_key key = { access->source, min(offset, other), max(offset, other) };

		if (last->field->holders[i].type != row->key)
			continue;
		/* An index into an array in the struct moves an access by less than that. */
		if (llabs(apart) >= row->key->size)
			key = (struct meeting_key){ access->source, -1, -1 };
		return rows__count_member(&grouping->rows, &row->sets.meetings, key, access) ?
		       0 : -ENOMEM;
	}
	return 0;
}

static int add(struct grouping *grouping, const struct access *access)
{
	const struct field *field = access->field;
	const char *name = grouping->options->layout;
	struct last_use last = {};
	int err = 0;

	if (!field || !field->nr_holders || (name && !field__lies_in(field, name)))
		return 0;
	if (access->addr && !access->in_fault)
		last = replace_last_use(grouping->state, access);

	for (int i = 0; i < field->nr_holders && !err; i++) {
		const struct field_holder *holder = &field->holders[i];
		struct use_key key = {
			access->source, access->task, access->site, field, holder->offset
		};
		struct struct_row *row;
		struct use *use;

		if (name ? !type__is_called(holder->type, name) : i && holder->type->is_library)
			continue;
		row = rows__count(&grouping->rows, struct struct_row, holder->type, access);
		if (!row)
			return -ENOMEM;
		use = rows__count_member(&grouping->rows, &row->sets.uses, key, access);
		if (!use)
			return -ENOMEM;
		use->faults += access->in_fault;
		use->loads += !!(access->ops & ACCESS_LOAD);
		use->stores += !!(access->ops & ACCESS_STORE);
		use->period += access->period;
		err = count_meeting(grouping, row, access, holder->offset, &last);
	}
	return err;
}

static int finish(struct grouping *grouping)
{
	struct layout_state *state = grouping->state;
	const char *name = grouping->options->layout;
	size_t exact = 0, all = 0;

	if (!name) {
		rows__for_each(struct struct_row, row, &grouping->rows) {
			const struct counts *counts = &row->row.counts;

			row->is_passed_over = 100 * counts->period <
					      HOT_PERCENT * counts->source->period;
		}
		return 0;
	}

	rows__for_each(struct struct_row, row, &grouping->rows) {
		exact += !strcmp(type__name(row->key), name);
		all++;
	}
	rows__for_each(struct struct_row, row, &grouping->rows)
		row->is_passed_over = exact && strcmp(type__name(row->key), name);
	state->is_ambiguous = !exact && all > 1;
	if (all)
		return 0;
	pr_err("No sample lies in a struct called '%s'. --by type lists those that have samples, and says what lacks debug info.\n",
	       name);
	return -EINVAL;
}

static bool listed(const struct row *row)
{
	return !container_of(row, struct struct_row, row)->is_passed_over;
}

/* The member that @field lies in, which is at @offset. Bit fields share their bytes. */
static struct member_heat *layout__find(const struct layout *layout, s64 offset,
					const struct field *field)
{
	struct member_heat *found = NULL;

	layout__for_each_member(heat, layout) {
		const struct type_member *member = heat->member;

		if (offset < member->offset || type__is_empty(member->type) ||
		    (offset >= member->offset + member->size && !type__is_open_ended(member->type)))
			continue;
		if (!found || (field && field__passes_through(field, member) &&
			       !field__passes_through(field, found->member)))
			found = heat;
	}
	return found;
}

static void member_heat__extend(struct member_heat *heat, s64 start, s64 size)
{
	heat->start = heat->end ? min(heat->start, start) : start;
	heat->end = max(heat->end, start + (size ?: 1));
}

static void layout__add_site(struct layout *layout, struct member_heat *heat,
			     const struct access_site *site, u64 accesses)
{
	double waiting = accesses * cost__lost(site->cost) / site->row.counts.period;
	const struct alloc_site *alloc = site->key.alloc;

	heat->waiting += waiting;
	layout->waiting += waiting;
	if (alloc && alloc->totals.blocks && alloc->totals.max_size < 2 * (u64)layout->type->size)
		layout->alone += accesses;
}

static void layout__add_uses(struct layout *layout, const struct struct_row *row,
			     const struct source *source)
{
	set__for_each(use, &row->sets.uses) {
		const struct field *field = use->key.field;
		struct member_heat *heat = layout__find(layout, use->key.offset, field);
		u64 accesses = use->member.samples - use->faults;

		if (!heat || use->key.source != source)
			continue;
		heat->samples += use->member.samples;
		heat->faults += use->faults;
		heat->loads += use->loads;
		heat->stores += use->stores;
		heat->period += use->period;
		layout->samples -= use->faults;
		if (!accesses)
			continue;
		member_heat__extend(heat, use->key.offset, field->size);
		if (use->key.site)
			layout__add_site(layout, heat, use->key.site, accesses);

		/* A vector instruction takes the next members along. */
		layout__for_each_member(next, layout) {
			if (next <= heat ||
			    next->member->offset >= use->key.offset + field->reach - field->offset)
				continue;
			next->alongside += accesses;
			member_heat__extend(next, next->member->offset, next->member->size);
		}
	}
}

static bool layout__count_writers(struct layout *layout, const struct struct_row *row,
				  const struct source *source)
{
	struct field_writer {
		struct member			member;
		struct writer_key {
			const struct task	*task;
			struct member_heat	*heat;
		}				key;
	};
	DECLARE_SET(writers, struct field_writer);
	struct writers writers = {};
	bool ok = true;

	set__for_each(use, &row->sets.uses) {
		struct writer_key key = { use->key.task, NULL };

		if (use->stores && use->key.source == source)
			key.heat = layout__find(layout, use->key.offset, use->key.field);
		if (key.heat && !set__find(&writers, key)) {
			key.heat->writers++;
			ok &= !!set__count(&writers, key, 1, 0);
		}
	}
	set__clear(&writers.set);
	return ok;
}

static void layout__add_alongside(struct layout *layout)
{
	const struct type_table *table = layout->type->table;

	for (const struct field *field = table->last_field; field; field = field->next) {
		for (int i = 0; field->alongside && i < field->nr_holders; i++) {
			s64 offset = field->holders[i].offset;
			struct member_heat *heat = field->holders[i].type != layout->type ? NULL :
						   layout__find(layout, offset, field);

			if (heat) {
				heat->alongside += field->alongside;
				member_heat__extend(heat, offset, field->size);
			}
		}
	}
}

static void layout__add_meetings(struct layout *layout, const struct struct_row *row,
				 const struct source *source)
{
	set__for_each(meeting, &row->sets.meetings) {
		struct member_clash clash = {
			layout__find(layout, meeting->key.first, NULL),
			layout__find(layout, meeting->key.second, NULL),
			meeting->member.samples,
		};

		if (meeting->key.source != source)
			continue;
		if (meeting->key.first < 0)
			layout->neighbour_clashes += clash.samples;
		else if (clash.first && clash.first == clash.second)
			clash.first->contended += clash.samples;
		else if (clash.first && clash.second)
			layout->clashes[layout->nr_clashes++] = clash;
	}
}

static bool layout__init(struct layout *layout, const struct grouping *grouping,
			 const struct entry *entry)
{
	const struct struct_row *row = entry__row(entry, struct struct_row);
	const struct layout_state *state = grouping->state;
	struct type *type = type__complete(row->key);
	const struct source *source = entry->counts->source;
	struct estimate estimate = counts__estimate(entry->counts);

	*layout = (struct layout){
		.type = type,
		.line_size = state->line_size,
		.samples = entry->counts->samples,
		.misses_cache = estimate.level == COST_L3 || estimate.level == COST_DRAM,
		.members = calloc(type->nr_members + 1, sizeof(*layout->members)),
		.clashes = calloc(row->sets.meetings.set.nr + 1, sizeof(*layout->clashes)),
	};
	if (!layout->members || !layout->clashes)
		return false;
	for (u32 i = 0; i < type->nr_members; i++)
		layout->members[i].member = &type->members[i];
	layout__add_uses(layout, row, source);
	layout__add_alongside(layout);
	layout__add_meetings(layout, row, source);
	return layout__count_writers(layout, row, source);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct layout_state *state = grouping->state;
	struct type *type = entry__row(entry, struct struct_row)->key;
	struct value *members, *advice;
	struct layout layout;

	value__text(out, "type", type__name(type));
	value__count(out, "size", type->size);
	value__count(out, "line_size", state->line_size);
	value__count(out, "lines", DIV_ROUND_UP(type->size, state->line_size));
	members = value__list(out, "members");
	advice = value__list(out, "advice");
	if (state->is_ambiguous)
		return;

	if (value__require(out, layout__init(&layout, grouping, entry))) {
		layout__list(&layout, entry->counts->source, grouping->sees_stores, members);
		layout__advise(&layout, advice);
	}
	free(layout.members);
	free(layout.clashes);
}

static int identify(const struct row *row, struct strbuf *name)
{
	return strbuf_addstr(name, type__name(container_of(row, struct struct_row, row)->key));
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	const struct layout_state *state = grouping->state;

	if (state->is_ambiguous)
		value__textf(notes, NULL, "Several structs are called %s. Give one's full name.",
			     grouping->options->layout);
	if (grouping->options->scope == ANALYSIS_ONE_VIEW)
		note_debug_info(grouping->recording, notes);
}

static const struct view view_layout = {
	.table.name = "layout",
	.table.title = "Layout",
	.table.if_empty = "No struct has 1% of the samples.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_ESTIMATES,
		COLUMN("size", "Size"),
		COLUMN("lines", "Lines"),
		COLUMN("type", "Type"),
		{}
	},
	.table.detail = "members",
	.table.detail_columns = (const struct column[]){
		COLUMN("offset", "Offset"),
		COLUMN("size", "Size"),
		COLUMN_SHARE,
		COLUMN("loads", "Loads"),
		COLUMN("stores", "Stores"),
		COLUMN("writers", "Writers"),
		COLUMN("declaration", "Member"),
		{}
	},
	.table.is_listing = true,
	.estimates = true,
	.counts_stalls = true,
	.wants = WANT_FIELD | WANT_UNADDRESSED,
	.row_type = ROW_TYPE_WITH_SETS(struct struct_row),
	.state_size = sizeof(struct layout_state),
	.start = start,
	.add = add,
	.finish = finish,
	.listed = listed,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_layout, &view_layout);
