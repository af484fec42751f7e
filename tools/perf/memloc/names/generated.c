// SPDX-License-Identifier: GPL-2.0
/* Generated code has no file. This has what the recorder saved in its place. */
#include <errno.h>
#include <string.h>
#include <linux/perf_event.h>
#include "util/symbol.h"
#include "memloc/code/cfg.h"
#include "memloc/model/locator.h"
#include "memloc/model/managed.h"
#include "memloc/names/binary.h"
#include "memloc/names/generated.h"
#include "memloc/names/lines.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/runtime_fact.h"

/* A fact about one instruction, which is the first of its numbers. A NUL follows the bytes. */
struct saved_fact {
	u64	numbers[1 + MAX_JIT_FRAMES];
	size_t	nr_bytes;
	char	bytes[];
};

static struct hashmap *saved_facts(struct binary_names *names, enum fact_kind kind)
{
	return kind == FACT_JIT_CODE ? &names->saved_code : &names->saved_lines;
}

static const struct saved_fact *saved_fact(struct instruction code, enum fact_kind kind)
{
	struct binary_names *names = code.map ? binary__names(map__dso(code.map)) : NULL;
	const struct saved_fact *saved;

	return names && hashmap__find(saved_facts(names, kind), code.addr, &saved) ? saved : NULL;
}

int generated__apply_fact(struct locator *locator, const struct fact *fact)
{
	const struct saved_fact *old;
	struct binary_names *names;
	struct saved_fact *saved;
	struct instruction code;
	u64 ip;

	fact__numbers(fact, &ip, sizeof(ip));
	code = locator__find_code(locator, NULL, fact->pid, PERF_RECORD_MISC_USER, ip);
	if (!code.map || !binary__is_generated(map__dso(code.map)))
		return 0;
	old = saved_fact(code, fact->kind);
	/* Where there are symbols, they tell of new code. A collector patches the old code too. */
	if (old && (fact->kind != FACT_JIT_CODE || old->nr_bytes == fact->nr_bytes ||
		    dso__find_symbol(map__dso(code.map), code.addr)))
		return 0;
	if (old) {
		if (regions__replace_generated(&locator->regions, fact->pid, ip))
			return -ENOMEM;
		code = locator__find_code(locator, NULL, fact->pid, PERF_RECORD_MISC_USER, ip);
	}

	names = binary__names(map__dso(code.map));
	saved = names ? calloc(1, sizeof(*saved) + fact->nr_bytes + 1) : NULL;
	if (!saved)
		return -ENOMEM;
	fact__numbers(fact, saved->numbers, sizeof(saved->numbers));
	saved->nr_bytes = fact->nr_bytes;
	memcpy(saved->bytes, fact->bytes, fact->nr_bytes);
	if (hashmap__add(saved_facts(names, fact->kind), code.addr, saved))
		free(saved);
	return 0;
}

size_t generated__lines(struct instruction code, struct dwarf_line *lines)
{
	const struct saved_fact *saved = saved_fact(code, FACT_JIT_LINES);
	size_t nr = 0, at = 0;

	while (saved && nr < MAX_JIT_FRAMES && at < saved->nr_bytes) {
		const char *function = saved->bytes + at, *file = function + strlen(function) + 1;

		if (file > saved->bytes + saved->nr_bytes)
			break;
		at = file + strlen(file) + 1 - saved->bytes;
		lines[nr] = (struct dwarf_line){
			.name = function, .file = *file ? file : NULL,
			.line = saved->numbers[1 + nr],
		};
		nr++;
	}
	return nr;
}

bool generated__code(struct instruction code, struct code_range *range)
{
	const struct saved_fact *saved = saved_fact(code, FACT_JIT_CODE);
	u64 offset = saved ? saved->numbers[0] - saved->numbers[1] : 0;

	if (!saved || offset >= saved->nr_bytes || offset > code.addr)
		return false;
	*range = (struct code_range){ code.addr - offset, saved->nr_bytes,
				      (const u8 *)saved->bytes };
	return true;
}
