/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SET_H
#define __PERF_MEMLOC_SET_H

/*
 * A set counts the samples of each of its members: of the processes that used a
 * page, for example. A member is a struct of the user's, which starts with a
 * struct member and then a field named "key". The key must have no padding.
 * Any further fields start as 0.
 *
 *	struct user {
 *		struct member		member;
 *		const struct process	*key;
 *		u64			first_address;
 *	};
 *	DECLARE_SET(users, struct user);
 *
 * The macros below take a pointer to a "struct users", and check all types.
 */

#include <stddef.h>
#include <linux/build_bug.h>
#include <linux/types.h>
#include "memloc/model/key.h"
#include "memloc/model/prefetch.h"

/**
 * struct member - What all members of a set have.
 * @samples: How many samples were counted for it. It is 0 in a free slot.
 * @order: How many members came before it.
 * @ops: The ACCESS_* bits of all its samples.
 */
struct member {
	u64	samples;
	u32	order;
	u8	ops;
};

/**
 * struct set - A set of any type. All zeroes is an empty one.
 * @slots: The members, hashed in place. Each sample visits a few sets, and
 *	util/hashmap would cost two more cache misses for each.
 * @nr: How many members there are.
 * @shift: There are 2 to the power of @shift slots, if there are any.
 * @key_size: The size of a member's key, once there are slots.
 * @member_size: The size of a member, once there are slots.
 */
struct set {
	void	*slots;
	u32	nr;
	u8	shift;
	u8	key_size;
	u16	member_size;
};

#define DECLARE_SET(name, slot_t)						\
	struct name {							\
		union {							\
			struct set	set;				\
			slot_t		*slots;				\
		};							\
	};								\
	static_assert(offsetof(slot_t, key) == sizeof(struct member))

/* Up to this many slots a search of all is cheap, so they fill in order and none stays free. */
#define SET_SMALL	4

static inline size_t set__nr_slots(const struct set *set)
{
	return set->slots ? (size_t)1 << set->shift : 0;
}

/* A report is mostly such searches. Inlined, they know the sizes, and take half the time. */
static __always_inline void *__set__find(const struct set *set, const void *key, size_t key_size,
					 size_t member_size)
{
	size_t mask = ((size_t)1 << set->shift) - 1, at = 0;
	struct member *member;

	if (mask < SET_SMALL) {
		/* Which member it is cannot be guessed, so do not branch on that. */
		for (size_t i = 0; i < set->nr; i++) {
			member = set->slots + i * member_size;
			at += (i + 1) * key__same_bytes(member + 1, key, key_size);
		}
		return at ? set->slots + (at - 1) * member_size : NULL;
	}
	for (at = key__hash_bytes(key, key_size);; at++) {
		member = set->slots + (at & mask) * member_size;
		if (!member->samples)
			return NULL;
		if (key__same_bytes(member + 1, key, key_size))
			return member;
	}
}

/* Adds a member that has no samples yet. NULL: no memory. */
void *__set__add(struct set *set, const void *key, size_t key_size, size_t member_size);

static inline void *member__count(struct member *member, u64 samples, u8 ops)
{
	if (member) {
		member->samples += samples;
		member->ops |= ops;
	}
	return member;
}

static __always_inline void __set__prefetch(const struct set *set, const void *key, size_t key_size,
					    size_t member_size)
{
	size_t mask = ((size_t)1 << set->shift) - 1;
	size_t at = mask < SET_SMALL ? 0 : key__hash_bytes(key, key_size) & mask;

	/* A search often goes on to the next slot. */
	if (set->slots)
		prefetch_bytes(set->slots + at * member_size, 2 * member_size);
}

void *__set__by_arrival(const struct set *set, size_t member_size);
void *__set__by_samples(const struct set *set, size_t member_size);
void *__set__top(const struct set *set);

/* The member in the first used slot from @slot on, or NULL. */
static inline void *__set__from(const struct set *set, size_t slot)
{
	for (; slot < set__nr_slots(set); slot++) {
		struct member *member = set->slots + slot * set->member_size;

		if (member->samples)
			return member;
	}
	return NULL;
}

/* The member with the key @k, or NULL. */
#define set__find(s, k) ({						\
	typeof((s)->slots->key) __key = (k);				\
	(typeof((s)->slots))__set__find(&(s)->set, &__key, sizeof(__key), \
					sizeof(*(s)->slots));		\
})

/* Starts to bring the place of the key @k into the cache. */
#define set__prefetch(s, k) ({						\
	typeof((s)->slots->key) __key = (k);				\
	__set__prefetch(&(s)->set, &__key, sizeof(__key), sizeof(*(s)->slots)); \
})

/* Counts for the member with the key @k, and returns it until the next call. NULL: no memory. */
#define set__count(s, k, samples, ops) ({				\
	typeof((s)->slots->key) __counted = (k);			\
	void *__slot = (void *)set__find(s, __counted) ?:		\
		       __set__add(&(s)->set, key__copy(__counted), sizeof(__counted), \
				  sizeof(*(s)->slots));			\
									\
	(typeof((s)->slots))member__count(__slot, samples, ops);	\
})

/* A copy of all members, to be freed, that ends in one with no samples. NULL: no memory. */
#define set__by_arrival(s) \
	((typeof((s)->slots))__set__by_arrival(&(s)->set, sizeof(*(s)->slots)))
#define set__by_samples(s) \
	((typeof((s)->slots))__set__by_samples(&(s)->set, sizeof(*(s)->slots)))

/* The member with the most samples, or NULL if there is none. */
#define set__top(s)		((typeof((s)->slots))__set__top(&(s)->set))

/* With pointers in the keys, the order differs from run to run. It must not decide a tie. */
#define set__for_each(pos, s)						\
	for (typeof((s)->slots + 0) pos = __set__from(&(s)->set, 0); pos; \
	     pos = __set__from(&(s)->set, pos - (s)->slots + 1))

/* Adds the members of @from. One that @into has already keeps its own further fields. */
int set__merge(struct set *into, const struct set *from);
void set__clear(struct set *set);

#endif /* __PERF_MEMLOC_SET_H */
