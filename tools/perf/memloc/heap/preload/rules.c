// SPDX-License-Identifier: GPL-2.0
/* Remembers how to get past each return address, so that unwind tables are read only once. */
#include "memloc/heap/preload/loaded.h"
#include "memloc/heap/preload/rules.h"

#define MAX_PROBES	64
#define UNLOADED	1
/* A function of no more bytes than this may do little else than allocate. */
#define SMALL_FUNCTION	256

struct rules rules;

static void note_file(const struct bounds *extent)
{
	u64 i = 0, nr = load_acquire(&rules.nr_files);

	while (i < nr && i < MAX_FILES && rules.files[i].start != extent->start)
		i++;
	if (i == nr)
		i = __atomic_fetch_add(&rules.nr_files, 1, __ATOMIC_RELAXED);
	if (i < MAX_FILES)
		rules.files[i] = *extent;
}

static u8 weight_of(const struct unwind_rule *rule, const struct loaded_file *file)
{
	/* Code that is not optimized is twice as long, and always has a frame pointer. */
	if (rule->function_size <= (rule->cfa_base == CFA_FROM_SP ? 1 : 2) * SMALL_FUNCTION)
		return 0;
	return after_prefix(file->path, "/lib") || after_prefix(file->path, "/usr/lib") ?
	       1 : FULL_WEIGHT;
}

static union call_rule make_rule(u64 ip, u16 id)
{
	union call_rule rule = { .id = id, .bp_words = -1 };
	struct unwind_rule found;
	struct loaded_file file;

	/* A call that never returns may be the last instruction of its function. */
	if (!loaded__find(ip - 1, &file))
		return rule;
	note_file(&file.extent);
	found = cfi__rule(file.unwind_table, ip - 1);
	if (found.cfa_base == CFA_FROM_SP && found.cfa_offset < 8)
		return rule;

	rule.cfa_offset = found.cfa_offset;
	rule.cfa_base = found.cfa_base;
	rule.weight = weight_of(&found, &file);
	rule.bp_place = found.bp_place;
	if (found.bp_place == BP_AT_CFA && found.bp_offset < 0 && found.bp_offset >= -1024 &&
	    found.bp_offset >= -found.cfa_offset)
		rule.bp_words = found.bp_offset / 8;
	else if (found.bp_place == BP_AT_BP ? found.bp_offset || found.cfa_base != CFA_AT_BP :
					      found.bp_place != BP_UNCHANGED)
		rule.bp_place = BP_LOST;
	return rule;
}

/* Threads that learn an address at the same time give it two ids, which does no harm. */
union call_rule rules__learn(u64 ip)
{
	u64 id = wire__hash(ip, WIRE_CALL_BITS);
	union call_rule rule = {};

	for (int i = 0; i < MAX_PROBES && !rule.word && ip > UNLOADED; i++) {
		id = (id + 1) % WIRE_CALLS ?: 1;
		if (rules.all[id].ip == ip) {
			rule.word = load_acquire(&rules.all[id].rule);
		} else if (!rules.all[id].ip &&
			   __sync_bool_compare_and_swap(&rules.all[id].ip, 0, ip)) {
			rule = make_rule(ip, id);
			rules.shared[id] = ip;
			store_release(&rules.all[id].rule, rule.word);
		}
	}
	WRITE_ONCE(rules.cache[ip % RULE_CACHE_SIZE].rule, rule.word);
	WRITE_ONCE(rules.cache[ip % RULE_CACHE_SIZE].check, ip ^ rule.word);
	return rule;
}

static void forget(const struct bounds *extent)
{
	for (int id = 0; id < WIRE_CALLS; id++) {
		if (bounds__has(extent, rules.all[id].ip))
			rules.all[id].ip = UNLOADED;
	}
	for (int i = 0; i < RULE_CACHE_SIZE; i++) {
		rules.cache[i].check = 0;
		rules.cache[i].rule = 0;
	}
}

void rules__forget_unloaded(void)
{
	for (u64 i = 0; i < rules.nr_files && i < MAX_FILES; i++) {
		struct bounds *extent = &rules.files[i];
		struct loaded_file file;

		if (extent->end && !loaded__find(extent->start, &file)) {
			forget(extent);
			extent->end = 0;
		}
	}
}
