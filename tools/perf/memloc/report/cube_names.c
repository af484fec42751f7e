// SPDX-License-Identifier: GPL-2.0
/* The cube's dimensions of code and fields. Who asks first gets the room. */
#include <stdlib.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include "util/util.h"
#include "memloc/findings/words.h"
#include "memloc/model/number_map.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/binary.h"
#include "memloc/names/source_file.h"
#include "memloc/report/cube_parts.h"
#include "memloc/views/by_stack.h"
#include "memloc/views/describe_field.h"
#include "memloc/views/missing_names.h"

#define MAX_TEXT	200

/* The @record of a line, and how much @period it has with all that it calls. */
struct line_text {
	struct value		*record;
	const struct frame	*frame;
	struct instruction	code;
	double			period;
};

size_t value__page_size(const struct value *value)
{
	size_t size = (value->key ? strlen(value->key) : 0) + 8;

	/* A figure has its number and its text. */
	if (value->type >= VALUE_BYTES && value->type <= VALUE_SECONDS)
		size += 40;
	for (const char *c = value->text ? value->label ?: value->text : ""; *c; c++)
		size += isascii(*c) && isprint(*c) && !strchr("<\"\\", *c) ? 1 : strlen("\\u003c");
	value__for_each(item, value)
		size += value__page_size(item);
	return size;
}

static void dimension__init(struct dimension *dimension, struct value *out, const char *key)
{
	dimension->list = value__list(out, key);
	number_map__init(&dimension->index);
}

void cube_names__init(struct cube_names *names, struct value *out, size_t room)
{
	*names = (struct cube_names){ .room = room };
	dimension__init(&names->lines, out, "lines");
	dimension__init(&names->functions, out, "functions");
	dimension__init(&names->fields, out, "fields");
	dimension__init(&names->calls, out, "calls");
	number_map__init(&names->stacks);
}

void cube_names__exit(struct cube_names *names)
{
	hashmap__clear(&names->lines.index);
	hashmap__clear(&names->functions.index);
	hashmap__clear(&names->fields.index);
	hashmap__clear(&names->calls.index);
	hashmap__clear(&names->stacks);
	free(names->texts);
	free(names->callers);
}

/* Sets @index to that of @key. Returns whether that is new, so that its item is to be added. */
static bool dimension__admits(struct dimension *dimension, const struct cube_names *names, u64 key,
			      long *index)
{
	*index = NO_INDEX;
	if (hashmap__find(&dimension->index, key, index) || !names->room || !dimension->list)
		return false;
	*index = dimension->list->number;
	return value__require(dimension->list, !hashmap__add(&dimension->index, key, *index));
}

static void cube_names__pay(struct cube_names *names, const struct value *item)
{
	names->room -= min(names->room, item ? value__page_size(item) : 0);
}

static u64 hash_of_binary(struct instruction code)
{
	const void *binary = instruction__binary(code);

	return key__mix(0, (unsigned long)binary);
}

static int frame_line(struct cube_names *names, const struct frame *frame, struct instruction code,
		      double period)
{
	const struct frames *frames = instruction__frames(code);
	const char *function = frames__outermost(frames)->function;
	u64 key = key__mix(hash_of_binary(code), frame->line);
	struct line_text text = { .frame = frame, .code = code };
	long index;

	key = key__mix(key, frame->source ? (unsigned long)frame->file : 0);
	/* A library's line serves many types, which only the function tells apart. */
	if (!frame->source || frame->library)
		key = key__mix(key, (unsigned long)function);
	if (dimension__admits(&names->lines, names, key, &index)) {
		text.record = value__record(names->lines.list, NULL);
		value__text(text.record, "source", frame->source);
		value__text(text.record, "code", function || frame->source || !code.map ?
			    frames->label : dso__short_name(map__dso(code.map)));
		cube_names__pay(names, text.record);
		if (realloc_array_as_needed(names->texts, names->nr_texts, (size_t)index, NULL)) {
			(void)value__require(text.record, false);
			return NO_INDEX;
		}
		names->texts[index] = text;
	}
	if (index >= 0 && index < (long)names->nr_texts)
		names->texts[index].period += period;
	return index;
}

static int named_line(struct cube_names *names, const char *name)
{
	long index;

	if (dimension__admits(&names->lines, names, (unsigned long)name, &index))
		value__text(value__record(names->lines.list, NULL), "code", name);
	return index;
}

int cube_names__line(struct cube_names *names, const struct use_row *use, int *caller)
{
	const struct access_site *site = use->key.site;
	struct access_site called = { .key = site->key, .map = site->map, .stack = use->key.stack };
	struct instruction code = access_site__code(site), call;
	const struct frame *own = frames__own(instruction__frames(code));
	const struct frame *users = access_site__line(&called, &call);
	const struct alloc_site *alloc = site->key.alloc;
	double period = use->row.counts.period;

	/* With no stack, a fault leads to the line that allocated its memory. */
	if (site->cost[COST_FAULTS] && !frame__is_users(users) && alloc && alloc->own_call.map) {
		users = alloc->own;
		call = alloc->own_call;
	}
	*caller = users != own ? frame_line(names, users, call, period) : NO_INDEX;
	if (site->key.overflow)
		return NO_INDEX;
	if (site->cost[COST_FAULTS] || site->cost[COST_KERNEL])
		return named_line(names, site->cost[COST_FAULTS] ? "[page faults]" : "[kernel]");
	return frame_line(names, own, code, period);
}

void cube_names__add_texts(struct cube_names *names, const struct analysis_options *options,
			   double period, struct value *notes)
{
	for (size_t i = 0; i < names->nr_texts && !options->no_source; i++) {
		const struct line_text *line = &names->texts[i];
		struct source_file file;
		const char *text;

		if (line->period < period || !line->record || !frame__is_quotable(line->frame))
			continue;
		source_file__open(&file, line->frame->file, line->code, options->source_path);
		text = source_file__line(&file, line->frame->line);
		text = text ? skip_spaces(text) : NULL;
		if (text)
			value__textf(line->record, "text", "%.*s%s", MAX_TEXT, text,
				     strlen(text) > MAX_TEXT ? ".." : "");
		/* One file that has moved says enough. */
		if (!i)
			note_once(notes, file.problem);
		source_file__close(&file);
	}
}

static int frame_function(struct cube_names *names, const struct frame *frame,
			  struct instruction code)
{
	u64 key = key__mix(hash_of_binary(code), (unsigned long)frame->function);
	struct value *out;
	long index;

	if (!dimension__admits(&names->functions, names, key, &index))
		return index;
	out = value__record(names->functions.list, NULL);
	value__text(out, "function", frame->function ? frame->label : NULL);
	value__text(out, "binary", code.map ? dso__short_name(map__dso(code.map)) : NULL);
	cube_names__pay(names, out);
	return index;
}

int cube_names__function(struct cube_names *names, const struct use_row *use)
{
	struct instruction code = access_site__code(use->key.site);

	if (use->key.site->key.overflow)
		return NO_INDEX;
	return frame_function(names, frames__outermost(instruction__frames(code)), code);
}

int cube_names__field(struct cube_names *names, const struct field *field)
{
	struct value *out, *holders;
	long index = NO_INDEX;

	if (!field || !dimension__admits(&names->fields, names, (unsigned long)field, &index))
		return index;
	out = value__record(names->fields.list, NULL);
	describe_label(out, field, field__name(field));
	value__known_if(value__count(out, "offset", field->offset), field->path);
	value__known_if(value__count(out, "size", field->size), field->size);
	holders = value__list(out, "holders");
	for (int i = 0; i < field->nr_holders; i++) {
		struct value *holder;

		if (i && field->holders[i].type->is_library)
			continue;
		holder = value__record(holders, NULL);
		value__text(holder, "type", type__name(field->holders[i].type));
		value__count(holder, "offset", field->holders[i].offset);
	}
	cube_names__pay(names, out);
	return index;
}

/* A call that finds no room counts for its caller. */
int cube_names__call(struct cube_names *names, const struct call_stack *stack)
{
	const struct frames *frames;
	long call = NO_INDEX;

	if (!stack || hashmap__find(&names->stacks, stack, &call))
		return call;
	call = cube_names__call(names, stack->caller);
	frames = instruction__frames(stack->code);
	for (size_t i = frames->nr; i--; ) {
		struct frame frame = frames->frame[i];
		struct value *node;
		long function, callee;

		if (!frame__tells_stack(&frame, stack->code))
			continue;
		function = frame_function(names, &frame, stack->code);
		if (dimension__admits(&names->calls, names, call * (1L << 32) + function,
				      &callee)) {
			if (realloc_array_as_needed(names->callers, names->nr_callers,
						    (size_t)callee, NULL)) {
				(void)value__require(names->calls.list, false);
				return NO_INDEX;
			}
			names->callers[callee] = call;
			/* Counts have no sign, so these two start at 1. */
			node = value__list(names->calls.list, NULL);
			value__count(node, NULL, call + 1);
			value__count(node, NULL, function + 1);
			cube_names__pay(names, node);
		}
		call = callee >= 0 ? callee : call;
	}
	(void)value__require(names->calls.list, !hashmap__add(&names->stacks, stack, call));
	return call;
}
