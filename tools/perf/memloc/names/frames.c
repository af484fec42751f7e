// SPDX-License-Identifier: GPL-2.0
/* Puts an instruction in the programmer's words, from the symbol table and from DWARF. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/string.h>
#include "util/symbol.h"
#include "memloc/model/key.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/frames.h"
#include "memloc/names/library.h"
#include "memloc/names/lines.h"
#include "memloc/names/shorten.h"

#define MAX_INLINING	128

struct known_instruction {
	struct key	key;
	struct frames	frames;
	struct frame	frame[];
};

static size_t text__hash(long text, void *ctx __maybe_unused)
{
	return str_hash((const char *)text);
}

static bool text__equal(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

static struct hashmap instructions = { .hash_fn = key__hash, .equal_fn = key__equal };
/* Each text is its own value. */
static struct hashmap texts = { .hash_fn = text__hash, .equal_fn = text__equal };
/* From a function's name to its short name. Both are in @texts. */
static struct hashmap labels = { .hash_fn = text__hash, .equal_fn = text__equal };

/* Takes over @text, which may be NULL, and returns the one copy of it. */
static const char *intern(char *text)
{
	const char *known = NULL;

	if (text && !hashmap__find(&texts, text, &known) && !hashmap__add(&texts, text, text))
		return text;
	free(text);
	return known;
}

static __printf(1, 2) const char *internf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return length < 0 ? NULL : intern(text);
}

static const char *make_label(const char *function, struct instruction code)
{
	struct dso *dso = code.map ? map__dso(code.map) : NULL;
	unsigned long long addr = code.addr;
	const char *label;

	if (!function && dso && !dso__kernel(dso))
		return internf("%s+%#llx", dso__short_name(dso), addr);
	if (!function)
		return internf("%#llx", addr);
	if (!hashmap__find(&labels, function, &label)) {
		label = intern(name__shorten(function, SHORT_NAME_LENGTH));
		hashmap__add(&labels, function, label);
	}
	return label;
}

static const char *function_name(struct dso *dso, const struct symbol *symbol,
				 const struct dwarf_line *line)
{
	char *name = NULL;

	/* perf cannot demangle Rust's newer names, which start like this. */
	if (symbol && !(line->name && strstarts(symbol->name, "_R")))
		return intern(strdup(symbol->name));
	if (line->linkage_name)
		name = dso__demangle_sym(dso, 0, line->linkage_name);
	return intern(name ?: line->name ? strdup(line->name) : NULL);
}

static void frame__set_line(struct frame *frame, const struct dwarf_line *line)
{
	if (!line->file)
		return;
	frame->file = line->file[0] == '/' || !line->folder ? intern(strdup(line->file)) :
		      internf("%s/%s", line->folder, line->file);
	frame->line = line->line;
	if (line->line)
		frame->source = internf("%s:%u", basename(line->file), line->line);
}

static void frame__note_twins(struct frame *frame, struct instruction code,
			      const struct symbol *symbol)
{
	char *twins = twins__name(code, symbol);

	frame->folded = twins;
	if (twins)
		frame->label = internf("%s (or %s)", frame->label, twins) ?: "?";
	free(twins);
}

static struct known_instruction *look_up(struct instruction code)
{
	struct symbol *symbol = code.map ? map__find_symbol(code.map, code.addr) : NULL;
	struct dso *dso = code.map ? map__dso(code.map) : NULL;
	struct dwarf_line lines[MAX_INLINING];
	struct known_instruction *known;
	size_t nr = 0, own;

	/* With neither, the file at that path may not be the one that ran. */
	if (symbol || (dso && dso__has_build_id(dso)))
		nr = lines__find(code, lines, MAX_INLINING);
	if (!nr)
		lines[nr++] = (struct dwarf_line){};

	known = calloc(1, sizeof(*known) + nr * sizeof(*known->frame));
	if (!known)
		return NULL;
	known->frames = (struct frames){ .nr = nr, .own = nr - 1, .frame = known->frame };
	for (size_t depth = 0; depth < nr; depth++) {
		struct frame *frame = &known->frame[nr - 1 - depth];

		frame->inlined = depth;
		frame->function = function_name(dso, depth ? NULL : symbol, &lines[depth]);
		frame->label = make_label(frame->function, code) ?: "?";
		if (!depth && symbol)
			frame__note_twins(frame, code, symbol);
		frame__set_line(frame, &lines[depth]);
		if (!dso)
			continue;
		frame->library = is_library_source(dso, frame->file, frame->function);
		if (frame->source && !frame->library)
			known->frames.own = nr - 1 - depth;
		frame->library |= is_library_binary(dso);
	}

	own = known->frames.own;
	known->frames.label = known->frame[nr - 1].label;
	if (own && !known->frame[own].library)
		known->frames.label = internf("%s" NAME_CALLS "%s", known->frames.label,
					      known->frame[own - 1].label) ?: "?";
	return known;
}

const struct frames *instruction__frames(struct instruction code)
{
	static const struct frame unknown_frame = { .label = "?" };
	static const struct frames unknown = { .nr = 1, .label = "?", .frame = &unknown_frame };
	const void *binary = instruction__binary(code);
	const struct key *key = KEY((unsigned long)binary, code.addr);
	struct known_instruction *known = key_map__find(&instructions, key);

	if (known)
		return &known->frames;
	known = look_up(code);
	if (known) {
		known->key = *key;
		if (!hashmap__add(&instructions, &known->key, known))
			return &known->frames;
	}
	free(known);
	return &unknown;
}

void frames__exit(void)
{
	key_map__free(&instructions);
	key_map__free(&texts);
	hashmap__clear(&labels);
	twins__exit();
	lines__exit();
}
