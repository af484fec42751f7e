// SPDX-License-Identifier: GPL-2.0
/* --by object: files, segments of shared memory, heaps, stacks and anonymous mappings. */
#include <errno.h>
#include "memloc/views/view.h"

enum { PROCESSES };

static int add(struct tally *tally, const struct access *access)
{
	struct row *row = tally__count(tally, KEY((uintptr_t)access->place.object), access);

	if (!row || !tally__count_process(tally, &row->sets[PROCESSES], access))
		return -ENOMEM;
	return 0;
}

static void describe(const struct tally *tally, const struct entry *entry, struct value *out)
{
	const struct object *object = row__object(entry->row);
	const struct members *processes = &entry->row->sets[PROCESSES];
	const struct process *busiest = (void *)(uintptr_t)members__top(processes)->key[0];
	bool mapped = object && object->end > object->start;
	struct value *names;

	describe_object(out, object);
	value__known_if(value__bytes(out, "size", mapped ? object->end - object->start : 0),
			mapped);
	value__known_if(value__hex(out, "address", mapped ? object->start : 0),
			mapped && object->identity == IDENTITY_PROCESS);
	names = value__list(out, "names");
	for (const struct object_name *name = object ? object->names : NULL; name;
	     name = name->next)
		value__text(names, NULL, name->text);
	describe_writers(out, tally, entry->row, describe_processes(out, processes));
	value__known_if(value__count(out, "pid", busiest->pid),
			processes->nr == 1 && busiest->pid != (u32)-1);
}

const struct view view_object = {
	.name = "object",
	.title = "Objects",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("kind", "Kind"),
		COLUMN("size", "Size"),
		COLUMN("processes", "Procs"),
		COLUMN("writers", "Writers"),
		COLUMN("pid", "Pid"),
		COLUMN("comm", "Command"),
		COLUMN_OBJECT,
		{}
	},
	.add = add,
	.describe = describe,
};
