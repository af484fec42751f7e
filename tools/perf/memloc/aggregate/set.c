// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "memloc/aggregate/set.h"
#include "memloc/model/key.h"

/* The slot that has @key, or else the free one where it belongs, or else NULL. */
static struct member *members__slot(const struct members *members, const u64 *key)
{
	u32 at = 0;

	if (members->size > MEMBERS_SMALL)
		at = key__mix(key__mix(key__mix(0, key[0]), key[1]), key[2]);
	for (u32 i = 0; i < members->size; i++) {
		struct member *slot = &members->slots[(at + i) & (members->size - 1)];

		if (!slot->samples ||
		    (slot->key[0] == key[0] && slot->key[1] == key[1] && slot->key[2] == key[2]))
			return slot;
	}
	return NULL;
}

struct member *members__find(const struct members *members, const u64 *key)
{
	struct member *slot = members__slot(members, key);

	return slot && slot->samples ? slot : NULL;
}

static bool members__make_room(struct members *members)
{
	struct members larger = { .nr = members->nr, .size = members->size << 1 ?: 1 };
	u32 room = members->size;

	if (room > MEMBERS_SMALL)
		room -= room / 4;
	if (members->nr < room)
		return true;

	larger.slots = calloc(larger.size, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	members__for_each(member, members)
		memcpy(members__slot(&larger, member->key), member, sizeof(*member));
	free(members->slots);
	*members = larger;
	return true;
}

struct member *members__count(struct members *members, const u64 *key, u64 samples, u8 ops)
{
	struct member *member = members__find(members, key);

	if (!member) {
		if (!members__make_room(members))
			return NULL;
		member = members__slot(members, key);
		memcpy(member->key, key, sizeof(member->key));
		member->order = members->nr++;
	}
	member->samples += samples;
	member->ops |= ops;
	return member;
}

static int member__cmp(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

struct member *members__by_arrival(const struct members *members)
{
	struct member *sorted = calloc(members->nr + 1, sizeof(*sorted));

	if (sorted) {
		members__for_each(member, members)
			sorted[member->order] = *member;
	}
	return sorted;
}

struct member *members__by_samples(const struct members *members)
{
	struct member *sorted = members__by_arrival(members);

	if (sorted)
		qsort(sorted, members->nr, sizeof(*sorted), member__cmp);
	return sorted;
}

const struct member *members__top(const struct members *members)
{
	const struct member *top = NULL;

	members__for_each(member, members) {
		if (!top || member__cmp(member, top) < 0)
			top = member;
	}
	return top;
}
