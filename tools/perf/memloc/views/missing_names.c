// SPDX-License-Identifier: GPL-2.0
/* Where a report has an offset in place of a name, says which file lacks it, and what to do. */
#include <stdlib.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "util/symbol.h"
#include "util/vdso.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/frames.h"
#include "memloc/names/library.h"
#include "memloc/names/lines.h"
#include "memloc/names/symbols.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"
#include "memloc/views/missing_names.h"

/* Less than this, in percent of all samples, is not worth a note. */
#define NOTABLE_NAMELESS	1
#define NOTABLE_LINELESS	10
#define MAX_NOTES		4

/* The samples in one binary that lack a line, and how many of them lack a function too. */
struct gap {
	struct member	member;
	const void	*key;
	struct dso	*dso;
	u64		nameless;
};

DECLARE_SET(gaps, struct gap);

static int explain(struct strbuf *note, struct dso *dso, bool nameless, const char *hint)
{
	const char *name = binary__name(dso);

	if (binary__is_generated(dso))
		return strbuf_addf(note,
			"Generated code has no names: its runtime has not listed it in %s.%s%s",
			name, hint ? " " : "", hint ?: "");
	if (dso__kernel(dso))
		return strbuf_addstr(note,
			"The kernel has no names: its addresses are hidden, or another kernel was recorded. Record and report as root, or bring them along with 'perf mem archive'.");
	if (binary__is_missing(dso))
		return strbuf_addf(note, MISSING_BINARY_NOTE, name, binary__why_missing(name));
	return strbuf_addf(note, "%s are missing: %s", nameless ? "Functions" : "Source lines",
			   lines__problem(dso) ?: "the debug info does not cover all of ") ?:
	       lines__problem(dso) ? 0 : strbuf_addf(note, "%s.", name);
}

void note_once(struct value *notes, const char *text)
{
	if (!notes || !text)
		return;
	for (struct value *known = notes->first; known; known = known->next) {
		char *longer;

		if (!known->text)
			continue;
		if (strstr(known->text, text))
			return;
		longer = strstr(text, known->text) ? value__require(notes, strdup(text)) : NULL;
		if (longer) {
			free(known->text);
			known->text = longer;
			return;
		}
	}
	value__text(notes, NULL, text);
}

static void add_note(struct value *notes, struct dso *dso, bool nameless,
		     const struct runtime *runtime)
{
	struct strbuf note = STRBUF_INIT;
	int err = explain(&note, dso, nameless, runtime ? runtime->list_hint : NULL);

	note_once(notes, value__require(notes, err ? NULL : note.buf));
	strbuf_release(&note);
}

static bool gaps__count(struct gaps *gaps, enum names_needed needed, struct instruction code,
			u64 samples)
{
	struct dso *dso = map__dso(code.map);
	bool nameless, lineless = false;
	struct gap *gap;

	if (needed == NEEDS_FILE) {
		nameless = binary__is_missing(dso);
	} else {
		const struct frame *own = frames__own(instruction__frames(code));

		nameless = !own->function;
		/* Users cannot edit a library, and seldom want its debug package. */
		lineless = needed == NEEDS_LINES && !own->source && !own->library &&
			   !binary__is_jit(dso);
	}
	if ((!nameless && !lineless) || dso__is_vdso(dso))
		return true;

	gap = set__count(gaps, instruction__binary(code), samples, 0);
	if (gap) {
		gap->dso = dso;
		gap->nameless += nameless ? samples : 0;
	}
	return gap;
}

static bool is_rust(struct instruction code)
{
	const char *file = frames__outermost(instruction__frames(code))->file;

	return file && !strcmp(strrchr(file, '.') ?: "", ".rs");
}

static bool is_mangled_rust(struct instruction code)
{
	const struct symbol *function = instruction__function(code);

	return function && (strstarts(function->name, "_RN") || strstarts(function->name, "_RIN"));
}

void note_missing_names(struct value *notes, const struct grouping *grouping,
			enum names_needed needed,
			struct instruction code_of(const struct row *row))
{
	struct gaps gaps = {};
	struct gap *sorted;
	bool counted = true, has_rust = false, has_mangled = false;
	int nr_notes = 0;
	u64 all = 0;

	if (!notes)
		return;
	for (const struct row *row = grouping->rows.all; row; row = row->next) {
		u64 samples = 0;

		for (const struct counts *counts = &row->counts; counts; counts = counts->next)
			samples += counts->samples;
		all += samples;
		if (!samples || !code_of(row).map)
			continue;
		counted &= gaps__count(&gaps, needed, code_of(row), samples);
		has_rust |= needed != NEEDS_FILE && is_rust(code_of(row));
		has_mangled |= needed != NEEDS_FILE && is_mangled_rust(code_of(row));
	}

	sorted = value__require(notes, counted ? set__by_samples(&gaps) : NULL);
	for (struct gap *gap = sorted; gap && gap->member.samples && nr_notes < MAX_NOTES; gap++) {
		bool nameless = 100 * gap->nameless >= NOTABLE_NAMELESS * all;

		if (nameless || (100 * gap->member.samples >= NOTABLE_LINELESS * all &&
				 !binary__is_vm(gap->dso))) {
			add_note(notes, gap->dso, nameless, grouping->recording->runtime);
			nr_notes++;
		}
	}
	if (has_rust)
		note_once(notes, RUST_MERGES_FUNCTIONS);
	if (has_mangled)
		note_once(notes, "Rust's names need a current libiberty. Install libiberty-dev or binutils-devel, and build perf again.");
	free(sorted);
	set__clear(&gaps.set);
}
