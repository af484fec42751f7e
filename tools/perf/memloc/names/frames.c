// SPDX-License-Identifier: GPL-2.0
/* Puts an instruction in the programmer's words, from the symbol table and from DWARF. */
#include <stdlib.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/symbol.h"
#include "memloc/model/key.h"
#include "memloc/names/binary.h"
#include "memloc/names/folded_functions.h"
#include "memloc/names/frames.h"
#include "memloc/names/generated.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/lines.h"
#include "memloc/names/segments.h"
#include "memloc/names/shorten.h"
#include "memloc/runtime/script.h"
#ifdef HAVE_LIBDW_SUPPORT
#include "memloc/names/debug_file.h"
#endif

struct known_instruction {
	struct frames	frames;
	struct frame	frame[];
};

/* Makes "Page.get" of "org.h2.Page.get". Other runtimes' names have spaces or colons. */
static const char *without_package(const char *method)
{
	const char *dot = strrchr(method, '.');

	dot = dot && !strpbrk(method, " :") ? memrchr(method, '.', dot - method) : NULL;
	return dot ? dot + 1 : method;
}

static const char *make_label(struct binary_names *names, const char *function,
			      struct instruction code)
{
	struct dso *dso = code.map ? map__dso(code.map) : NULL;
	unsigned long long addr = instruction__ip(code);
	const char *label;

	if (!function && dso && !dso__kernel(dso))
		return internf("%s+%#llx", dso__short_name(dso), addr);
	if (!function)
		return internf("%#llx", addr);
	if (dso && binary__is_jit(dso))
		function = intern(strdup(without_package(function))) ?: function;
	if (!hashmap__find(&names->labels, function, &label)) {
		label = intern(name__shorten(function, SHORT_NAME_LENGTH));
		hashmap__add(&names->labels, function, label);
	}
	return label;
}

static const char *function_name(struct dso *dso, const struct symbol *symbol,
				 const struct dwarf_line *line)
{
	char *name = NULL;

	/* gfortran's name for a procedure in a module is "__module_MOD_name". */
	if (symbol && strstarts(symbol->name, "__") && strstr(symbol->name, "_MOD_"))
		return intern(strdup(strstr(symbol->name, "_MOD_") + strlen("_MOD_")));
	/* Without libiberty, Rust's newer names stay mangled, and start like this. */
	if (symbol && *symbol->name && !(line->name && strstarts(symbol->name, "_R")))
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
	frame->first_line = line->first_line;
	if (line->line)
		frame->source = internf("%s:%u", basename(line->file), line->line);
}

/* Whether @label is that of a class template's constructor, or of a method that stores things. */
static bool is_container_method(const char *label)
{
	static const char * const verbs[] = {
		"operator[]", "at", "capacity", "reserve", "resize", "grow", "expand", "rehash",
		"push", "emplace", "append", "insert",
	};
	const char *method = strstr(label, ">::"),
		   *class = memrchr(label, ':', strcspn(label, "<"));

	class = class ? class + 1 : label;
	if (!method)
		return false;
	method += strlen(">::");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (strstarts(method, verbs[i]) && !islower(method[strlen(verbs[i])]))
			return true;
	}
	return !strncmp(class, method, strlen(method)) && class[strlen(method)] == '<';
}

static bool is_operator(const char *label)
{
	const char *word = strstr(label, "operator");

	return word && word[strlen("operator")] && strchr("=+-*/", word[strlen("operator")]);
}

static bool is_helper(const struct frame *frame, const struct dwarf_line *line, bool has_callee)
{
	const char *suffix = frame__suffix(frame);

	if (!frame->source || !frame->function || !strcmp(suffix, ".rs") || !strcmp(suffix, ".go"))
		return false;
	/* All of a macro is at the place where it is expanded. clang gives no first column. */
	if (frame->inlined && line->line == line->first_line &&
	    (line->first_column ? line->column == line->first_column :
				  has_callee && line[1].first_line == line->line))
		return true;
	if (is_container_method(frame->label))
		return true;
	if (!frame->inlined || strstr(frame->label, "operator()"))
		return false;
	return (strstr(frame->label, "::") && line->line - line->first_line <= 1) ||
	       is_operator(frame->label);
}

static void known__set_label(struct known_instruction *known)
{
	const struct frame *own = frames__own(&known->frames);

	known->frames.label = own->label;
	if (known->frames.own && !own->library)
		known->frames.label = internf("%s" NAME_CALLS "%s", own->label,
					      own[-1].label) ?: "?";
}

/* The code is that of @others too. DWARF has the lines and inlined calls of only one of them. */
static void known__fold(struct known_instruction *known, const char *others)
{
	for (size_t i = 0; i < known->frames.nr; i++) {
		struct frame *frame = &known->frame[i];

		frame->folded = true;
		if (!frame->inlined || i == known->frames.own)
			frame->label = internf("%s (or %s)", frame->label,
					       frame->inlined ? "others" : others) ?: "?";
	}
}

/* A script's symbol says where the function is defined, and not which of its lines ran. */
static void frame__note_script(struct frame *frame)
{
	struct script_function script;
	const char *slash;

	if (!v8__parse_symbol(frame->function, &script) &&
	    !python__parse_symbol(frame->function, &script))
		return;
	slash = memrchr(script.file, '/', script.file_length) ?: script.file - 1;
	frame->name = internf("%.*s", script.name_length, script.name) ?: "?";
	frame->label = internf("%s (%.*s)", *frame->name ? frame->name : "function",
			       (int)(script.file + script.file_length - slash - 1),
			       slash + 1) ?: "?";
	frame->function = intern(strdup(script.name));
	frame->is_script = true;
	frame->library = script.is_library;
}

static struct known_instruction *look_up(struct binary_names *names, struct instruction code)
{
	struct symbol *symbol = code.map ? map__find_symbol(code.map, code.addr) : NULL;
	struct dso *dso = code.map ? map__dso(code.map) : NULL;
	struct dwarf_line lines[MAX_INLINING];
	struct known_instruction *known;
	const char *others = NULL;
	size_t nr = 0;

	/* With neither, the file at that path may not be the one that ran. */
	if (symbol || (dso && dso__has_build_id(dso)))
		nr = generated__lines(code, lines) ?: lines__find(code, lines, MAX_INLINING);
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
		frame->label = make_label(names, frame->function, code) ?: "?";
		frame__set_line(frame, &lines[depth]);
		if (!strcmp(frame__suffix(frame), ".go"))
			frame->label = intern(name__in_package(frame->label)) ?: "?";
		frame->name = frame->label;
		if (!dso)
			continue;
		frame->library = is_library_source(dso, frame->file, frame->function);
		if (frame->function && binary__is_jit(dso))
			frame__note_script(frame);
		frame->is_helper = !frame->library &&
				   is_helper(frame, &lines[depth], depth + 1 < nr);
		if (frame->source && frame__is_users(frame))
			known->frames.own = nr - 1 - depth;
		frame->library |= is_library_binary(dso);
	}

	if (symbol)
		others = hashmap__find(&names->merged, symbol, NULL) ?
			 "others" : folded_functions__name(code, symbol);
	if (others)
		known__fold(known, others);
	known__set_label(known);
	return known;
}

const struct frames *instruction__frames(struct instruction code)
{
	static const struct frame unknown_frame = { .name = "?", .label = "?" };
	static const struct frames unknown = { .nr = 1, .label = "?", .frame = &unknown_frame };
	static struct binary_names unmapped = {
		.frames = { .hash_fn = number_map__hash, .equal_fn = number_map__equal },
	};
	struct binary_names *names = code.map ? binary__names(map__dso(code.map)) : &unmapped;
	struct known_instruction *known;

	if (!names)
		return &unknown;
	if (hashmap__find(&names->frames, (long)code.addr, &known))
		return &known->frames;
	known = look_up(names, code);
	if (known && !hashmap__add(&names->frames, (long)code.addr, known))
		return &known->frames;
	free(known);
	return &unknown;
}

void instruction__note_merged(struct instruction code)
{
	struct binary_names *names = binary__names(map__dso(code.map));
	struct symbol *symbol = map__find_symbol(code.map, code.addr);
	struct hashmap_entry *entry;
	size_t bucket;

	if (!names || !symbol || hashmap__add(&names->merged, symbol, 0L))
		return;
	hashmap__for_each_entry((&names->frames), entry, bucket) {
		struct known_instruction *known = entry->pvalue;

		if ((u64)entry->key - symbol->start >= symbol__size(symbol) || known->frame->folded)
			continue;
		known__fold(known, "others");
		known__set_label(known);
	}
}

void binary__forget_names(struct dso *dso)
{
	struct binary_names *names = RC_CHK_ACCESS(dso)->priv;

	if (!names)
		return;
	key_map__free(&names->frames);
	key_map__free(&names->saved_code);
	key_map__free(&names->saved_lines);
	hashmap__clear(&names->labels);
	hashmap__clear(&names->merged);
	if (names->segments)
		dso__put(names->segments->variables);
	free(names->segments);
#ifdef HAVE_LIBDW_SUPPORT
	debug_file__delete(names->file);
#endif
	zfree(&RC_CHK_ACCESS(dso)->priv);
}
