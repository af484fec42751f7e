/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_RULES_H
#define __PERF_MEMLOC_PRELOAD_RULES_H

#include "memloc/heap/preload/cfi.h"
#include "memloc/heap/wire.h"

#define RULE_CACHE_SIZE	8192
#define MAX_FILES	1024
/* The weight of a frame that is likely to be the user's own line. */
#define FULL_WEIGHT	4

/**
 * union call_rule - All that a walk needs to know of a return address, in one word.
 * @word: That word.
 * @cfa_offset: As in struct unwind_rule.
 * @id: The number by which the recorder knows the address, or 0 if there was no room.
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
		u16	id;
		s8	bp_words;
		u8	cfa_base:2, bp_place:2, weight:4;
	};
};

/**
 * struct rules - The return addresses that this process has seen.
 * @cache: The latest, close together so that they stay in the CPU's caches.
 * @cache.check: The address, exclusive-or @cache.rule. An entry that two threads have
 *	written at once matches no address.
 * @cache.rule: Its rule.
 * @shared: By id, the addresses as the recorder reads them.
 * @nr_files: The length of @files.
 * @files: The files that the addresses lie in.
 * @all: A hash table, in which an entry's index is its id. None is ever replaced.
 * @all.ip: The address.
 * @all.rule: Its rule, or 0 while that is being found.
 */
struct rules {
	struct {
		u64	check, rule;
	} cache[RULE_CACHE_SIZE];
	u64		*shared;
	u64		nr_files;
	struct bounds	files[MAX_FILES];
	struct {
		u64	ip, rule;
	} all[WIRE_CALLS];
} __aligned(PAGE_BYTES);

extern struct rules rules HIDDEN;

union call_rule rules__learn(u64 ip);

/* After dlclose(): other code may come to lie at the old addresses. */
void rules__forget_unloaded(void);

static __always_inline union call_rule rules__find(u64 ip)
{
	union call_rule rule = { .word = READ_ONCE(rules.cache[ip % RULE_CACHE_SIZE].rule) };

	if (likely((rules.cache[ip % RULE_CACHE_SIZE].check ^ rule.word) == ip))
		return rule;
	return rules__learn(ip);
}

#endif /* __PERF_MEMLOC_PRELOAD_RULES_H */
