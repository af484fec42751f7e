// SPDX-License-Identifier: GPL-2.0
/* --source: the lines of a function, or those around one, with the time of each. */
#include <errno.h>
#include <stdlib.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include "util/debug.h"
#include "memloc/estimate/estimate.h"
#include "memloc/names/binary.h"
#include "memloc/names/frames.h"
#include "memloc/names/intern.h"
#include "memloc/names/lines.h"
#include "memloc/names/source_file.h"
#include "memloc/views/by_code.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/missing_names.h"

/* So many lines are shown around a line that is asked for, and around one with samples. */
#define AROUND		10
#define CONTEXT		4
/* A rank holds the number of a line below that of its file. */
#define LINE_BITS	22
#define MAX_FILES	256

#define JIT_HAS_NO_LINES \
	"generated code has them only from Java classes that were built with them, or by 'perf inject --jit'."

/**
 * struct listing - What the user asked for, and the files that it lies in.
 * @name: The function, or the end of the file's path.
 * @line: With a file, the line. Otherwise 0.
 * @lineless: A binary where that function has samples but no lines, or NULL.
 * @nr_files: How many files there are.
 * @paths: Their paths, as frames have them.
 * @files: Their text.
 */
struct listing {
	char			*name;
	unsigned int		line;
	struct dso		*lineless;
	size_t			nr_files;
	const char		*paths[MAX_FILES];
	struct source_file	files[MAX_FILES];
};

/* What a line's time goes to: an instruction, or a line of a function that is inlined there. */
struct line_part {
	struct member		member;
	u64			key;
	struct instruction	code;
	double			cost[COST_MAX];
};

DECLARE_SET(line_parts, struct line_part);

static int start(struct grouping *grouping)
{
	struct listing *listing = grouping->state;
	char *colon;

	listing->name = strdup(grouping->options->source);
	if (!listing->name)
		return -ENOMEM;
	colon = strrchr(listing->name, ':');
	if (colon && isdigit(colon[1]) && !colon[1 + strspn(colon + 1, "0123456789")]) {
		listing->line = clamp(strtoul(colon + 1, NULL, 10), 1UL, BIT(LINE_BITS));
		*colon = '\0';
	}
	return 0;
}

static void stop(struct grouping *grouping)
{
	struct listing *listing = grouping->state;

	for (size_t i = 0; i < listing->nr_files; i++)
		source_file__close(&listing->files[i]);
	free(listing->name);
}

/* Whether the first @length bytes of @text end in @end, which starts there or after @parts. */
static bool ends_in(const char *text, size_t length, const char *end, const char *parts)
{
	size_t at = length - strlen(end);

	return length >= strlen(end) && !strncmp(text + at, end, strlen(end)) &&
	       (!at || strchr(parts, text[at - 1]));
}

/* Namespaces, classes and template arguments are optional. */
static bool listing__names(const struct listing *listing, const struct frame *frame)
{
	const char *name = frame->name, *method = strrchr(name, ':') ?: name;

	return frame->function && (!strcmp(frame->function, listing->name) ||
		ends_in(name, strlen(name), listing->name, ":.") ||
		ends_in(name, method - name + strcspn(method, "<(."), listing->name, ":"));
}

static bool listing__has(const struct listing *listing, const struct frame *frame)
{
	if (!frame->source)
		return false;
	if (listing->line)
		return frame->line + AROUND >= listing->line &&
		       frame->line <= listing->line + AROUND &&
		       ends_in(frame->file, strlen(frame->file), listing->name, "/");
	return listing__names(listing, frame);
}

/* The frame of @code that the listing shows: of several, the outermost. NULL if there is none. */
static const struct frame *listing__frame(const struct listing *listing, struct instruction code)
{
	const struct frames *frames = instruction__frames(code);
	const struct frame *found = NULL;

	for (const struct frame *frame = frames->frame; frame < frames->frame + frames->nr;
	     frame++) {
		if (listing__has(listing, frame) && (!found || found->line != listing->line))
			found = frame;
	}
	return found;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct listing *listing = grouping->state;
	const struct frame *frame = listing__frame(listing, access->code);

	if (!frame && !listing->line && access->code.map) {
		const struct frame *outer = frames__outermost(instruction__frames(access->code));

		if (!outer->source && listing__names(listing, outer))
			listing->lineless = map__dso(access->code.map);
	}
	if (!frame || !access__counts_for_code(access))
		return 0;
	return code_rows__count(&grouping->rows,
				(struct code_key){ .file = frame->file, .where = frame->line },
				access);
}

static size_t listing__file(const struct listing *listing, const char *path)
{
	size_t i = 0;

	while (i < listing->nr_files && listing->paths[i] != path)
		i++;
	return i;
}

/* Gives rows to the lines from @first to @last, also to those with no samples. */
static int add_lines(struct grouping *grouping, const struct code_row *near, int first, int last)
{
	const struct listing *listing = grouping->state;
	size_t file = listing__file(listing, near->key.file);

	for (int line = max(first, 1); line <= last; line++) {
		struct code_key key = { .file = near->key.file, .where = line };
		struct code_row *row;

		if (key.where != near->key.where && !source_file__line(&listing->files[file], line))
			continue;
		row = rows__findnew(&grouping->rows, struct code_row, key);
		if (!row)
			return -ENOMEM;
		row->row.counts.source = row->row.counts.source ?: near->row.counts.source;
		row->row.rank = -(int)(file << LINE_BITS | line);
		row->busiest = row->row.counts.samples ? row->busiest : near->busiest;
	}
	return 0;
}

static int finish(struct grouping *grouping)
{
	const struct analysis_options *options = grouping->options;
	struct listing *listing = grouping->state;
	int err = 0;

	if (!grouping->rows.all && listing->lineless) {
		pr_err("'%s' has samples, but no source lines: %s\n", options->source,
		       binary__is_jit(listing->lineless) ? JIT_HAS_NO_LINES :
		       lines__problem(listing->lineless) ?: "the debug info does not cover it.");
		return -EINVAL;
	}
	if (!grouping->rows.all) {
		pr_err("No sample is in %s '%s', or its binary has no debug info. --by %s lists those that have samples.\n",
		       listing->line ? "or near" : "a function called", options->source,
		       listing->line ? "code" : "function");
		return -EINVAL;
	}
	rows__for_each(struct code_row, row, &grouping->rows) {
		int first = listing__frame(listing, row->busiest)->first_line,
		    line = row->key.where;
		size_t file = listing__file(listing, row->key.file);

		if (file == MAX_FILES || line >= (int)BIT(LINE_BITS) - AROUND) {
			pr_err("'%s' is in more than %d files, or in too long a one.\n",
			       options->source, MAX_FILES);
			return -EINVAL;
		}
		if (file == listing->nr_files) {
			listing->paths[listing->nr_files++] = row->key.file;
			if (!options->no_source)
				source_file__open(&listing->files[file], row->key.file,
						  row->busiest, options->source_path);
		}
		if (listing->line) {
			err = add_lines(grouping, row, (int)listing->line - AROUND,
					listing->line + AROUND);
		} else {
			first = first && first <= line ? first : line;
			err = add_lines(grouping, row, first, first) ?:
			      add_lines(grouping, row,
					line - first <= 2 * AROUND ? first : line - CONTEXT,
					line + CONTEXT / 2);
		}
		if (err)
			return err;
	}
	if (listing->nr_files == 1)
		grouping->table.title = listing->paths[0];
	return 0;
}

static int line_part__cmp(const void *first, const void *second)
{
	const struct line_part *a = first, *b = second;

	return (a->code.addr > b->code.addr) - (a->code.addr < b->code.addr);
}

static void describe_part(const struct line_part *part, const struct source *source,
			  bool is_instruction, struct value *out)
{
	const struct frame *inner = instruction__frames(part->code)->frame;
	enum cost level = largest_of(part->cost, COST_L1, COST_CONTENDED, COST_UNKNOWN);
	char text[128];

	describe_time(out, source, part->member.samples);
	value__percent(out, "memory_bound_percent", cost__lost(part->cost),
		       source__measures_time(source) ? source->whole_period : 0);
	value__text(out, "estimated_level", level == COST_UNKNOWN ? NULL : cost__name(level));
	value__known_if(value__hex(out, "ip", instruction__ip(part->code)), is_instruction);
	value__text(out, "instruction", is_instruction &&
		    instruction__disassemble(part->code, text, sizeof(text)) ? text : NULL);
	value__text(out, "source", inner->source);
	value__text(out, "function", inner->inlined && !is_instruction ? inner->label : NULL);
}

static void describe_parts(const struct grouping *grouping, const struct counts *counts,
			   struct value *list)
{
	bool by_instruction = grouping->options->instructions;
	struct site_part *sites = value__require(list, set__by_arrival(&counts->sites));
	struct line_parts parts = {};
	struct line_part *sorted;

	for (const struct site_part *each = sites; each && each->member.samples; each++) {
		const struct access_site *site = each->key;
		struct instruction code = access_site__code(site);
		const struct frame *inner = instruction__frames(code)->frame;
		struct line_part *part;

		if (!code.map ||
		    (!by_instruction && inner == listing__frame(grouping->state, code)))
			continue;
		part = set__count(&parts, by_instruction ? code.addr :
				  key__mix((unsigned long)inner->file, inner->line),
				  each->member.samples, 0);
		if (!value__require(list, part))
			break;
		if (!part->code.map || code.addr < part->code.addr)
			part->code = code;
		access_site__add_costs(site, each->member.samples, part->cost);
	}
	sorted = value__require(list, set__by_samples(&parts));
	if (sorted && by_instruction)
		qsort(sorted, parts.set.nr, sizeof(*sorted), line_part__cmp);
	for (struct line_part *part = sorted; part && part->member.samples; part++)
		describe_part(part, counts->source, by_instruction, value__record(list, NULL));
	free(sorted);
	free(sites);
	set__clear(&parts.set);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	const struct code_row *row = entry__row(entry, struct code_row);
	const struct listing *listing = grouping->state;
	const struct frames *frames = instruction__frames(row->busiest);
	const struct frame *frame = listing__frame(listing, row->busiest);
	const struct source_file *file = &listing->files[listing__file(listing, row->key.file)];
	struct value *source, *inlined;

	source = value__textf(out, "source", "%s:%u", basename(row->key.file), (u32)row->key.where);
	if (source && listing->nr_files == 1)
		source->label = strrchr(source->text, ':') + 1;
	value__text(out, "file", row->key.file);
	value__count(out, "line", row->key.where);
	value__text(out, "text", source_file__line(file, row->key.where));
	value__text(out, "function", frame->function);
	value__flag(out, "folded", frames__outermost(frames)->folded);
	inlined = value__list(out, "inlined");
	while (entry->counts->samples && frame-- > frames->frame)
		describe_frame(inlined, frame);
	value__text(out, "binary", binary__name(map__dso(row->busiest.map)));
	value__known_if(value__hex(out, "ip", row->busiest.addr), entry->counts->samples);
	value__text(out, "code", frames->label);
	code_row__describe_data(grouping, entry, out);
	describe_parts(grouping, entry->counts, value__list(out, "parts"));
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	const struct listing *listing = grouping->state;

	for (size_t i = 0; i < listing->nr_files; i++)
		note_once(notes, listing->files[i].problem);
	rows__for_each(struct code_row, row, &grouping->rows) {
		const struct frame *outer = frames__outermost(instruction__frames(row->busiest));

		if (outer->folded)
			note_once(notes, internf("The time shown for %s may belong to the lines of another function, which has the same machine code.",
						 outer->name));
	}
}

const struct view view_source = {
	.table.name = "source",
	.table.title = "Source",
	.table.columns = (const struct column[]){
		COLUMN("share", "Share"), COLUMN_LATENCY,
		COLUMN("memory_bound_percent", "Lost"),
		COLUMN("estimated_level", "Level"), COLUMN_LEVEL,
		COLUMN("data", "Data"),
		COLUMN("source", "Line"),
		COLUMN("text", "Text"),
		{}
	},
	.table.detail = "parts",
	.table.detail_columns = (const struct column[]){
		COLUMN("share", "Share"),
		COLUMN("memory_bound_percent", "Lost"),
		COLUMN("estimated_level", "Level"),
		COLUMN("ip", "Address"),
		COLUMN("instruction", "Instruction"),
		COLUMN("source", "Source"),
		COLUMN("function", "Inlined function"),
		{}
	},
	.table.is_source = true,
	.estimates = true,
	.wants = WANT_CODE | WANT_VARIABLE | WANT_FIELD | WANT_UNADDRESSED,
	.row_type = ROW_TYPE_WITH_SETS(struct code_row),
	.state_size = sizeof(struct listing),
	.start = start,
	.add = add,
	.finish = finish,
	.describe = describe,
	.conclude = conclude,
	.stop = stop,
};
