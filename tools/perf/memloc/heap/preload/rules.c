// SPDX-License-Identifier: GPL-2.0
/* Remembers how to get past each return address, so that unwind tables are read only once. */
#include "memloc/heap/preload/loaded.h"
#include "memloc/heap/preload/rules.h"

/* A function of no more bytes than this may do little else than allocate. */
#define SMALL_FUNCTION	256

struct cached_rule rule_cache[RULE_SETS][2] __aligned(64);

static u8 weight_of(const struct unwind_rule *rule, const struct loaded_file *file)
{
	/* Code that is not optimized is twice as long, and always has a frame pointer. */
	if (rule->function_size <= (rule->cfa_base == CFA_FROM_SP ? 1 : 2) * SMALL_FUNCTION)
		return 0;
	return after_prefix(file->path, "/lib") || after_prefix(file->path, "/usr/lib") ?
	       1 : FULL_WEIGHT;
}

static union call_rule make_rule(u64 ip)
{
	union call_rule rule = { .bp_words = -1 };
	struct unwind_rule found;
	struct loaded_file file;

	/* A call that never returns may be the last instruction of its function. */
	if (!loaded__find(ip - 1, &file))
		return rule;
	found = cfi__rule(file.unwind_table, ip - 1);
	if (found.cfa_base == CFA_FROM_SP && found.cfa_offset < 8)
		return rule;

	rule.function = found.function_start;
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

union call_rule rules__learn(u64 ip)
{
	struct cached_rule *entry = rule_cache[ip % RULE_SETS];
	u64 key = rules__key(ip);
	union call_rule rule = make_rule(ip);

	entry[1] = entry[0];
	entry[0] = (struct cached_rule){ key ^ rule.word, rule.word };
	return rule;
}
