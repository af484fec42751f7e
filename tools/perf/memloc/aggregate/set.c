// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/set.h"

static struct member *set__at(const struct set *set, void *array, size_t index)
{
	return array + index * set->member_size;
}

#define for_each_member(pos, set)						\
	for (struct member *pos = (set)->slots, *end = set__at(set, pos, set__nr_slots(set)); \
	     pos < end; pos = set__at(set, pos, 1))

/* Where @key belongs, in a set that has room and does not have it. */
static struct member *set__free_slot(const struct set *set, const void *key)
{
	size_t size = set__nr_slots(set);
	size_t at = size > SET_SMALL ? key__hash_bytes(key, set->key_size) : 0;
	struct member *slot;

	do
		slot = set__at(set, set->slots, at++ & (size - 1));
	while (slot->samples);
	return slot;
}

static bool set__make_room(struct set *set)
{
	size_t room = set__nr_slots(set);
	struct set larger = *set;

	if (room > SET_SMALL)
		room -= room / 4;
	if (set->nr < room)
		return true;

	larger.shift = set->slots ? set->shift + 1 : 0;
	larger.slots = arena__alloc((size_t)set->member_size << larger.shift);
	if (!larger.slots)
		return false;
	for_each_member(member, set) {
		if (member->samples)
			memcpy(set__free_slot(&larger, member + 1), member, set->member_size);
	}
	set__clear(set);
	*set = larger;
	return true;
}

void *__set__add(struct set *set, const void *key, size_t key_size, size_t member_size)
{
	struct member *member;

	set->key_size = key_size;
	set->member_size = member_size;
	if (!set__make_room(set))
		return NULL;
	member = set__free_slot(set, key);
	memcpy(member + 1, key, key_size);
	member->order = set->nr++;
	return member;
}

static int member__cmp(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* An empty set does not know the size of its members, which the last one must have too. */
void *__set__by_arrival(const struct set *set, size_t member_size)
{
	void *sorted = calloc(set->nr + 1, member_size);

	if (!sorted)
		return NULL;
	for_each_member(member, set) {
		if (member->samples)
			memcpy(set__at(set, sorted, member->order), member, set->member_size);
	}
	return sorted;
}

void *__set__by_samples(const struct set *set, size_t member_size)
{
	void *sorted = __set__by_arrival(set, member_size);

	if (sorted)
		qsort(sorted, set->nr, set->member_size, member__cmp);
	return sorted;
}

void *__set__top(const struct set *set)
{
	struct member *top = NULL;

	for_each_member(member, set) {
		if (member->samples && (!top || member__cmp(member, top) < 0))
			top = member;
	}
	return top;
}

int set__merge(struct set *into, const struct set *from)
{
	void *sorted = from->nr ? __set__by_arrival(from, from->member_size) : NULL;
	int err = from->nr && !sorted ? -ENOMEM : 0;

	for (u32 i = 0; !err && i < from->nr; i++) {
		const struct member *old = set__at(from, sorted, i);
		struct member *member =
			__set__find(into, old + 1, from->key_size, from->member_size) ?:
			__set__add(into, old + 1, from->key_size, from->member_size);

		if (!member__count(member, old->samples, old->ops))
			err = -ENOMEM;
		else if (member->samples == old->samples)
			memcpy(member + 1, old + 1, from->member_size - sizeof(*member));
	}
	free(sorted);
	return err;
}

void set__clear(struct set *set)
{
	arena__free(set->slots, set__nr_slots(set) * set->member_size);
	*set = (struct set){};
}
