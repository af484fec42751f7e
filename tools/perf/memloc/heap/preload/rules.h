/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_RULES_H
#define __PERF_MEMLOC_PRELOAD_RULES_H

#include "memloc/heap/preload/cfi.h"
#include "memloc/heap/preload/process.h"

#define RULE_SETS	8192
/* The weight of a frame that is likely to be the user's own line. */
#define FULL_WEIGHT	4

/**
 * union call_rule - All that a walk needs to know of a return address, in one word.
 * @word: That word.
 * @cfa_offset: As in struct unwind_rule.
 * @function: The low bits of its function's address.
 * @bp_words: The offset of the saved rbp, in words. It is safe to read there even
 *	if @bp_place is BP_UNCHANGED.
 * @cfa_base: An enum cfa_base.
 * @bp_place: An enum bp_place.
 * @weight: How much the frame says about who allocates, from 0 for a mere wrapper.
 */
union call_rule {
	u64		word;
	struct {
		s32	cfa_offset;
		u16	function;
		s8	bp_words;
		u8	cfa_base:2, bp_place:2, weight:4;
	};
};

/**
 * struct cached_rule - An entry of a two-way set-associative cache.
 * @check: The key, exclusive-or @rule. An entry that two threads have written at once
 *	matches no key.
 * @rule: A union call_rule.
 */
struct cached_rule {
	u64	check, rule;
};

extern struct cached_rule rule_cache[RULE_SETS][2] HIDDEN;

union call_rule rules__learn(u64 ip);

/* After dlclose(), other code may come to lie at the old addresses. */
static __always_inline u64 rules__key(u64 ip)
{
	return ip ^ program.unload_hash;
}

static __always_inline union call_rule rules__find(u64 ip)
{
	const struct cached_rule *entry = rule_cache[ip % RULE_SETS];

	for (int way = 0; way < 2; way++) {
		union call_rule rule = { .word = READ_ONCE(entry[way].rule) };

		if (likely((entry[way].check ^ rule.word) == rules__key(ip)))
			return rule;
	}
	return rules__learn(ip);
}

#endif /* __PERF_MEMLOC_PRELOAD_RULES_H */
