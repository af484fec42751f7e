// SPDX-License-Identifier: GPL-2.0
/* --by line: cache lines that threads contend for, with who touches which byte from where. */
#include <inttypes.h>
#include <stdlib.h>
#include "util/symbol.h"
#include "memloc/names/symbols.h"
#include "memloc/views/contention.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/finding.h"

/* A finding needs this share of the samples, in percent, and this many. */
#define FINDING_PERCENT	1
#define FINDING_SAMPLES	10

static bool listed(const struct row *row)
{
	return container_of(row, struct line, row)->threads;
}

static bool notable(const struct row *row)
{
	const struct line *line = container_of(row, struct line, row);

	return line->writers || line->hitm || (line->apart && line->sharing != SHARING_READ);
}

static struct symbol *touch__variable(const struct grouping *grouping, const struct line *line,
				      const struct touch *touch, u64 *offset)
{
	return variable_at(grouping->recording->machine, line->key.object,
			   line->key.position + touch->key.byte, offset);
}

static struct symbol *line__variable(const struct grouping *grouping, const struct line *line)
{
	u64 offset;

	return touch__variable(grouping, line, set__top(&line->sets.touches), &offset);
}

static void touch__describe_block(const struct touch *touch, struct value *out)
{
	describe_block(out, touch->block ? touch->block->site : NULL, touch->block_offset);
}

static void describe_touch(const struct grouping *grouping, const struct line *line,
			   const struct touch *touch, struct value *out)
{
	const struct task *task = touch->key.task;
	u64 offset = 0;
	const struct symbol *variable = touch__variable(grouping, line, touch, &offset);

	value__count(out, "samples", touch->member.samples);
	value__count(out, "byte", touch->key.byte);
	value__text(out, "access", access_ops__name(touch->key.ops));
	value__count(out, "pid", task->process->pid);
	value__count(out, "tid", task->tid);
	value__text(out, "comm", *task->comm ? task->comm : NULL);
	value__text(out, "symbol", variable ? variable->name : NULL);
	value__known_if(value__hex(out, "symbol_offset", offset), variable);
	touch__describe_block(touch, out);
	describe_code(out, (struct instruction){ touch->map, touch->key.ip });
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	static const char * const names[] = {
		[SHARING_FALSE] = "false", [SHARING_TRUE] = "true", [SHARING_READ] = "read",
	};
	const struct line *line = entry__row(entry, struct line);
	const struct symbol *variable = line__variable(grouping, line);
	struct touch *touches = value__require(out, set__by_samples(&line->sets.touches));
	u8 wanted = grouping->options->read.filter.ops;
	struct value *list;

	describe_object(out, line->key.object);
	describe_offset(out, line->key.object, line->key.position);
	value__text(out, "symbol", variable ? variable->name : NULL);
	touch__describe_block(set__top(&line->sets.touches), out);
	value__text(out, "sharing", names[line->sharing]);
	value__text(out, "why_unknown", line->why_unknown);
	value__known_if(value__count(out, "hitm", entry->counts->hitm),
			entry->counts->source->sees_hitm);
	value__count(out, "threads", line->threads);
	users__describe(&line->sets.processes, out);
	value__known_if(value__count(out, "writers", line->writers),
			line->writers || line->sharing == SHARING_READ);

	list = value__list(out, "accesses");
	for (struct touch *touch = touches; touch && touch->member.samples; touch++) {
		if (touch->overlapped && (!wanted || (touch->key.ops & wanted)) &&
		    touch->key.event == entry->counts->source->index)
			describe_touch(grouping, line, touch, value__record(list, NULL));
	}
	free(touches);
}

/* The busiest use of another heap block than that of @first, by another thread. */
static const struct touch *find_neighbour(const struct line *line, const struct touch *first)
{
	const struct touch *found = NULL;
	const struct block *a = first->block;

	set__for_each(touch, &line->sets.touches) {
		const struct block *b = touch->block;

		if (a && b && touch->overlapped && touch->key.task != first->key.task &&
		    (a->start + a->size <= b->start || b->start + b->size <= a->start) &&
		    (!found || touch->member.samples > found->member.samples))
			found = touch;
	}
	return found;
}

/* The allocator has put them together, so the source shows nothing wrong. */
static bool find_neighbours(const struct grouping *grouping, const struct entry *entry,
			    struct value *findings)
{
	const struct line *line = entry__row(entry, struct line);
	const struct touch *first = set__top(&line->sets.touches);
	const struct touch *second = find_neighbour(line, first);
	const struct line_state *state = grouping->state;
	const struct counts *counts = entry->counts;
	struct finding about = { "false_sharing", NULL, counts->source, counts->period };

	if (!second)
		return false;
	about.subject = first->block->site->own->label;
	finding__add(findings, &about,
		     "False sharing: threads use separate heap blocks in one cache line, for %s: one from %s, and one from %s. Allocate each with aligned_alloc(%u, ...) and a size that is a multiple of that, or in the thread that uses it. See --by line.",
		     share_words(counts->source, counts->period).text, first->block->site->label,
		     second->block->site->label, (unsigned int)state->line_size);
	return true;
}

static void find_worst(const struct grouping *grouping, struct value *findings,
		       enum sharing sharing, const char *title, const char *what)
{
	for (size_t i = 0; i < grouping->table.nr_rows; i++) {
		const struct line *line = entry__row(&grouping->entries[i], struct line);
		const struct counts *counts = grouping->entries[i].counts;
		const struct object *object = line->key.object;
		double percent = 100.0 * counts->samples / counts->source->with_address;
		const struct symbol *variable;

		if (line->sharing != sharing || percent < FINDING_PERCENT ||
		    counts->samples < FINDING_SAMPLES ||
		    (sharing == SHARING_UNKNOWN && !line->apart))
			continue;
		if (sharing == SHARING_FALSE &&
		    find_neighbours(grouping, &grouping->entries[i], findings))
			return;
		variable = line__variable(grouping, line);
		value__textf(findings, NULL,
			     "%s: %.1f%% of the samples are on one cache line of %s (%s %#" PRIx64 "), where %u threads %s. See --by line.",
			     title, percent, variable ? variable->name : object_label(object),
			     object ? "offset" : "address",
			     object ? object__offset(object, line->key.position) :
				      line->key.position,
			     line->threads, what);
		return;
	}
}

static void conclude(const struct grouping *grouping, struct value *summary, struct value *findings,
		     struct value *notes)
{
	const struct line_state *state = grouping->state;

	value__bytes(summary, "line_size", state->line_size);
	find_worst(grouping, findings, SHARING_FALSE, "False sharing", "use different bytes");
	find_worst(grouping, findings, SHARING_UNKNOWN, "Possible false sharing",
		   "use different bytes, though no store was sampled");
	find_worst(grouping, findings, SHARING_TRUE, "True sharing", "contend for the same bytes");
	if (state->forgotten && state->threads.set.nr > 1)
		value__text(notes, NULL,
			    "So many cache lines were sampled that idle ones were forgotten. Rarely sampled lines may be missing or lack samples.");
}

static const struct view view_line = {
	.name = "line",
	.title = "Contended cache lines",
	.if_empty = "No cache line was sampled in two threads at overlapping times.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY,
		COLUMN("hitm", "HITM"),
		{ "sharing", "Sharing", "unknown" },
		COLUMN("threads", "Threads"),
		COLUMN("writers", "Writers"),
		COLUMN("offset", "Offset"),
		COLUMN("symbol", "Variable"),
		COLUMN_BLOCK,
		COLUMN_OBJECT,
		{}
	},
	.detail = "accesses",
	.detail_columns = (const struct column[]){
		COLUMN("samples", "Samples"),
		COLUMN("byte", "Byte"),
		COLUMN("access", "Access"),
		COLUMN("tid", "Tid"),
		COLUMN("symbol", "Variable"),
		COLUMN_BLOCK,
		COLUMN("code", "Function"),
		COLUMN("source", "Source"),
		{}
	},
	.in_summary = SUMMARY_TABLE,
	.needs = PERF_SAMPLE_TIME,
	.wants = WANT_CODE | WANT_HIDDEN,
	.row_type = ROW_TYPE_WITH_SETS(struct line),
	.state_size = sizeof(struct line_state),
	.start = lines__start,
	.hash = lines__hash,
	.add = lines__add,
	.finish = lines__classify,
	.listed = listed,
	.notable = notable,
	.describe = describe,
	.conclude = conclude,
	.stop = lines__stop,
};

REGISTER_VIEWS(by_line, &view_line);
