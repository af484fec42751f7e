// SPDX-License-Identifier: GPL-2.0
/* Groups all samples by their stack and their data, for folded stacks and for pprof. */
#include <errno.h>
#include <strings.h>
#include "util/debug.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/estimate/estimate.h"
#include "memloc/model/block.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"
#include "memloc/names/symbols.h"
#include "memloc/read/heap_reader.h"
#include "memloc/types/field.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/view.h"

/**
 * struct export_key - All that an export says about a sample. Any pointer may be NULL.
 * @comm: The name of its process.
 * @stack: Its call stack.
 * @code: Its instruction.
 * @object: The object that it accessed.
 * @variable: The variable in that object.
 * @alloc: Where the heap block there was allocated.
 * @field: The member that it accessed.
 * @site: What its level is estimated for.
 */
struct export_key {
	const char		*comm;
	const struct call_stack	*stack;
	struct instruction	code;
	const struct object	*object;
	const struct symbol	*variable;
	const struct alloc_site	*alloc;
	const struct field	*field;
	const struct access_site	*site;
};

struct export_row {
	struct row		row;
	struct export_key	key;
};

static int add(struct grouping *grouping, const struct access *access)
{
	const struct place *place = &access->place;
	u64 offset;
	struct export_key key = {
		.comm = access->task->process->comm,
		.stack = access->stack,
		.code = access->code,
		.object = place->object,
		.variable = variable_at(grouping->recording->machine, place->object,
					place->position, &offset),
		.alloc = access->block.site,
		.field = access->field && access->field->type ? access->field : NULL,
		.site = access->site,
	};

	return rows__count(&grouping->rows, struct export_row, key, access) ? 0 : -ENOMEM;
}

static void describe_frames(struct value *stack, struct instruction code)
{
	const struct frames *frames = instruction__frames(code);

	for (size_t i = 0; i < frames->nr; i++) {
		const struct frame *frame = &frames->frame[i];
		struct value *item = value__record(stack, NULL);

		value__text(item, "label", frame->label);
		value__text(item, "file", frame->file);
		value__known_if(value__count(item, "line", frame->line), frame->line);
		value__flag(item, "inlined", frame->inlined);
		value__text(item, "binary", code.map ? binary__name(map__dso(code.map)) : NULL);
	}
}

/* Returns the list for the stack. */
static struct value *describe_data(const struct entry *entry, struct value *out)
{
	const struct export_key *key = &entry__row(entry, struct export_row)->key;
	bool has_level = key->site && key->site->level != COST_UNKNOWN;

	value__count(out, "period", entry->counts->period);
	value__text(out, "comm", *key->comm ? key->comm : NULL);
	value__text(out, "object", key->object ? object__label(key->object) : NULL);
	value__text(out, "symbol", key->variable ? key->variable->name : NULL);
	value__text(out, "site", key->alloc ? key->alloc->label : NULL);
	value__text(out, "type", key->field ? type__name(key->field->type) : NULL);
	value__text(out, "field", key->field ? key->field->path : NULL);
	value__text(out, "data_level", has_level ? cost__name(key->site->level) : NULL);
	return value__list(out, "stack");
}

static void describe_with_calls(const struct grouping *grouping __maybe_unused,
				const struct entry *entry, struct value *out)
{
	const struct export_key *key = &entry__row(entry, struct export_row)->key;
	struct value *stack = describe_data(entry, out);

	if (!key->stack)
		describe_frames(stack, key->code);
	for (const struct call_stack *call = key->stack; call; call = call->caller)
		describe_frames(stack, call->code);
}

static void describe_with_allocation(const struct grouping *grouping __maybe_unused,
				     const struct entry *entry, struct value *out)
{
	const struct alloc_site *site = entry__row(entry, struct export_row)->key.alloc;
	struct value *stack = describe_data(entry, out);

	if (!site)
		value__text(value__record(stack, NULL), "label", "[no heap block]");
	for (size_t i = 0; site && i < site->nr_calls; i++)
		describe_frames(stack, site->calls[i]);
}

static int need_heap(struct grouping *grouping)
{
	if (!grouping->recording->heap->was_recorded)
		grouping->unavailable = NO_HEAP_RECORDED;
	else
		pr_warning("Each site is given its commonest stack, so outer callers are an estimate.\n");
	return 0;
}

static const struct view export_views[] = {
	{
		.table.name = "stack",
		.estimates = true,
		.wants = WANT_CODE | WANT_STACK | WANT_FIELD | WANT_UNADDRESSED,
		.row_type = ROW_TYPE(struct export_row),
		.add = add,
		.describe = describe_with_calls,
	}, {
		.table.name = "alloc",
		.estimates = true,
		.wants = WANT_CODE | WANT_FIELD | WANT_UNADDRESSED,
		.row_type = ROW_TYPE(struct export_row),
		.start = need_heap,
		.add = add,
		.describe = describe_with_allocation,
	},
};

const struct view *export_view__find(const char *by)
{
	for (size_t i = 0; i < ARRAY_SIZE(export_views); i++) {
		if (!strcasecmp(by, export_views[i].table.name))
			return &export_views[i];
	}
	return NULL;
}
