// SPDX-License-Identifier: GPL-2.0
/*
 * --by stack: the calls that led to the samples. A stack is told by its functions and by
 * the user's lines. Which line of memcpy() ran, or what it has inlined, makes no new row.
 */
#include <errno.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/names/binary.h"
#include "memloc/runtime/runtime.h"
#include "memloc/views/by_stack.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/missing_names.h"

/**
 * struct stack_row - A call stack.
 * @row: Its samples.
 * @key: While samples are counted, the stack. Then, a hash of the frames that tell it.
 * @stack: One of the stacks in it.
 */
struct stack_row {
	struct row			row;
	struct stack_key {
		const struct call_stack	*exact;
		u64			hash;
	}				key;
	const struct call_stack		*stack;
};

bool frame__tells_stack(struct frame *frame, struct instruction code)
{
	if (frame->library)
		frame->source = NULL;
	if (!frame->function && code.map)
		frame->label = dso__short_name(map__dso(code.map));
	return !frame->library || !frame->inlined;
}

/* A walk over the frames that tell a stack, from the innermost outward. */
struct frame_walk {
	const struct call_stack	*stack;
	size_t			next;
	struct frame		frame;
};

static bool frame_walk__next(struct frame_walk *walk)
{
	for (; walk->stack; walk->stack = walk->stack->caller, walk->next = 0) {
		const struct frames *frames = instruction__frames(walk->stack->code);

		while (walk->next < frames->nr) {
			walk->frame = frames->frame[walk->next++];
			if (frame__tells_stack(&walk->frame, walk->stack->code))
				return true;
		}
	}
	return false;
}

#define for_each_frame(walk, top) \
	for (struct frame_walk walk = { .stack = (top) }; frame_walk__next(&walk); )

static const struct call_stack *stack_of(const struct row *row)
{
	return container_of(row, struct stack_row, row)->stack;
}

static int start(struct grouping *grouping)
{
	if (!(grouping->recording->sample_type & PERF_SAMPLE_CALLCHAIN))
		grouping->unavailable =
			"it needs call graphs. Record with -g or --call-graph dwarf";
	return 0;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct stack_key key = { .exact = access->stack };
	struct stack_row *row;

	if (!access->stack || !access__counts_for_code(access))
		return 0;
	row = rows__count(&grouping->rows, struct stack_row, key, access);
	if (!row)
		return -ENOMEM;
	row->stack = access->stack;
	return 0;
}

static int finish(struct grouping *grouping)
{
	rows__for_each(struct stack_row, exact, &grouping->rows) {
		struct stack_key key = { .hash = 1 };
		struct stack_row *row;

		for_each_frame(walk, exact->stack) {
			const char *function = walk.frame.function ?: walk.frame.label;

			key.hash = key__mix(key.hash, (uintptr_t)function);
			key.hash = key__mix(key.hash, (uintptr_t)walk.frame.source);
		}
		row = rows__findnew(&grouping->rows, struct stack_row, key);
		if (!row || rows__merge(&grouping->rows, &row->row, &exact->row))
			return -ENOMEM;
		row->stack = exact->stack;
	}
	return 0;
}

static const char *own_line(const struct call_stack *stack)
{
	for_each_frame(walk, stack) {
		if (!walk.frame.library)
			return walk.frame.source;
	}
	return NULL;
}

static int identify(const struct row *row, struct strbuf *name)
{
	for_each_frame(walk, stack_of(row)) {
		if (add_lasting_function(name, walk.frame.function ?: "?") ||
		    strbuf_addstr(name, " < "))
			return -ENOMEM;
	}
	return strbuf_addstr(name, own_line(stack_of(row)) ?: "");
}

/* The innermost function, and then the user's. If none is the user's, all of them. */
static int add_calls(struct strbuf *calls, const struct call_stack *stack)
{
	bool has_own = false;

	for_each_frame(walk, stack)
		has_own |= !walk.frame.library && strcmp(walk.frame.label, "_start");
	for_each_frame(walk, stack) {
		if (calls->len && has_own && walk.frame.library)
			continue;
		if (strbuf_addf(calls, "%s%s", calls->len ? " < " : "", walk.frame.label))
			return -ENOMEM;
		if (!strcmp(walk.frame.label, "main"))
			break;
	}
	return 0;
}

static void describe(const struct grouping *grouping __maybe_unused, const struct entry *entry,
		     struct value *out)
{
	const struct call_stack *stack = stack_of(entry->row);
	struct strbuf calls = STRBUF_INIT;
	struct value *list;

	value__text(out, "function", frames__outermost(instruction__frames(stack->code))->function);
	value__text(out, "source", own_line(stack));
	value__text(out, "calls", value__require(out, add_calls(&calls, stack) ? NULL : calls.buf));
	strbuf_release(&calls);

	list = value__list(out, "stack");
	for_each_frame(walk, stack)
		describe_frame(list, &walk.frame);
}

static struct instruction code_of(const struct row *row)
{
	return stack_of(row)->code;
}

void note_short_stacks(struct value *notes, const struct grouping *grouping,
		       const struct call_stack *stack_in(const struct row *row))
{
	u64 all = 0, unfinished = 0, shortened = grouping->recording->shortened_stacks;
	const struct runtime *runtime = grouping->recording->runtime;

	/* A whole stack ends in a library's function that starts a thread, or in _start. */
	for (const struct row *row = grouping->rows.all; row; row = row->next) {
		const struct call_stack *outermost = stack_in(row);
		const struct frame *frame;

		if (!outermost)
			continue;
		while (outermost->caller)
			outermost = outermost->caller;
		frame = frames__outermost(instruction__frames(outermost->code));
		all += row->counts.samples;
		if (stack_in(row)->depth == 1 ||
		    (!frame->library && frame->function && strcmp(frame->function, "_start")))
			unfinished += row->counts.samples;
	}
	if (shortened)
		value__textf(notes, NULL,
			     "There were too many stacks to keep, so %.1f%% of the samples show only their %d innermost calls. --by stack --top 0 has them whole.",
			     min(100.0, 100.0 * shortened / all), SHORTENED_DEPTH);
	if (notes && unfinished > shortened + all / 4)
		value__textf(notes, NULL,
			     "%.0f%% of the stacks end early. %s",
			     100.0 * (unfinished - shortened) / all, runtime ? runtime->stack_hint :
			     "With -g, build with -fno-omit-frame-pointer; or record more of each stack with: --call-graph dwarf,32768");
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	note_short_stacks(notes, grouping, stack_of);
	note_missing_names(notes, grouping, NEEDS_LINES, code_of);
}

static const struct view view_stack = {
	.table.name = "stack",
	.table.title = "Call stacks",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY,
		COLUMN("memory_bound_percent", "Lost"), COLUMN_LEVEL,
		COLUMN("source", "Source"),
		COLUMN("calls", "Function < its callers"),
		{}
	},
	.in_cube = true,
	.estimates = true,
	.wants = WANT_CODE | WANT_STACK | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct stack_row),
	.start = start,
	.add = add,
	.finish = finish,
	.describe = describe,
	.identify = identify,
	.conclude = conclude,
};

REGISTER_VIEWS(by_stack, &view_stack);
