// SPDX-License-Identifier: GPL-2.0
/* Reads the memory that a process shares with the recorder, which may hold anything. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "memloc/heap/channel.h"
#include "memloc/model/number_map.h"

static struct wire *map_wire(int memory)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct stat status;
	void *wire;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) ||
	    status.st_size != sizeof(struct wire))
		return NULL;
	wire = mmap(NULL, sizeof(struct wire), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	return wire == MAP_FAILED ? NULL : wire;
}

struct channel *channel__new(u32 pid, const struct wire_hello *hello, int memory)
{
	struct channel *channel = calloc(1, sizeof(*channel));

	if (!channel)
		return NULL;
	channel->pid = pid;
	channel->hello = *hello;
	channel->head = channel;
	channel->at_hello = (struct cursor){ .channel = channel, .time = hello->time };
	INIT_LIST_HEAD(&channel->cursors);
	INIT_LIST_HEAD(&channel->strays);
	number_map__init(&channel->stacks);
	number_map__init(&channel->members);

	channel->wire = memory < 0 ? NULL : map_wire(memory);
	if (!channel->wire && hello->obstacle == HEAP_FOLLOWED)
		channel->hello.obstacle = HEAP_NO_ROOM;
	return channel;
}

static void cursor__hand_back(struct cursor *cursor)
{
	struct wire *wire = cursor->channel->wire;
	struct wire_chunk *chunk = &wire->chunks[cursor->index];
	u64 others = ~(1ULL << cursor->index % 64);

	chunk->used = 0;
	chunk->closed = false;
	chunk->lease = 0;
	chunk->member.id = ~0ULL;
	/* Pairs with the acquire in process__take_chunk(). */
	__atomic_fetch_and(&wire->taken[cursor->index / 64], others, __ATOMIC_RELEASE);
	__atomic_fetch_add(&wire->returns, 1, __ATOMIC_RELEASE);
	cursor->channel->head->open[cursor->index / 64] &= others;
	list_del(&cursor->node);
	free(cursor);
}

void channel__close(struct channel *channel)
{
	struct cursor *cursor, *next;

	list_for_each_entry_safe(cursor, next, &channel->cursors, node) {
		/* An unknown process may be in the middle of an event, and spoil the next one's. */
		if (!channel->pid && channel->head != channel) {
			cursor->channel = channel->head;
			list_move(&cursor->node, &channel->head->strays);
		} else {
			cursor__hand_back(cursor);
		}
	}
}

void channel__delete(struct channel *channel)
{
	bool is_last = channel->head == channel && channel->wire;

	if (is_last) {
		WRITE_ONCE(channel->wire->magic, 0);
		/* A writer that is still there looks whether its chunk is still its own. */
		channel__begin_round(channel);
		list_splice_init(&channel->strays, &channel->cursors);
	}
	channel__close(channel);
	if (is_last)
		munmap(channel->wire, sizeof(*channel->wire));
	hashmap__delete(&channel->head->members, channel->member.id, NULL, NULL);
	hashmap__clear(&channel->members);
	hashmap__clear(&channel->stacks);
	free(channel);
}

static struct channel *channel__find_member(struct channel *head, const struct wire_member *member,
					    struct list_head *channels)
{
	struct channel *channel = head;

	if (!member->id || hashmap__find(&head->members, member->id, &channel))
		return channel;
	channel = channel__new(0, &(struct wire_hello){ .time = member->started }, -1);
	if (!channel || hashmap__add(&head->members, member->id, channel)) {
		free(channel);
		return NULL;
	}
	channel->hello.obstacle = HEAP_FOLLOWED;
	channel->member = *member;
	channel->head = head;
	channel->wire = head->wire;
	list_add_tail(&channel->node, channels);
	return channel;
}

static int channel__open_chunk(struct channel *head, u32 index, struct list_head *channels)
{
	const struct wire_chunk *chunk = &head->wire->chunks[index];
	struct wire_member member;
	struct channel *channel;
	struct cursor *cursor;

	if (!__atomic_load_n(&chunk->used, __ATOMIC_ACQUIRE) &&
	    !__atomic_load_n(&chunk->closed, __ATOMIC_ACQUIRE))
		return 0;
	member = chunk->member;
	barrier();
	channel = channel__find_member(head, &member, channels);
	cursor = channel ? calloc(1, sizeof(*cursor)) : NULL;
	if (!cursor)
		return -ENOMEM;
	if (member.obstacle && member.obstacle < NR_HEAP_OBSTACLES)
		channel->obstacle = member.obstacle;
	cursor->channel = channel;
	cursor->index = index;
	head->open[index / 64] |= 1ULL << index % 64;
	list_add_tail(&cursor->node, &channel->cursors);
	return 0;
}

static int channel__open_new_chunks(struct channel *head, struct list_head *channels)
{
	int err = 0;

	for (int i = 0; i < WIRE_CHUNKS / 64; i++) {
		u64 taken = __atomic_load_n(&head->wire->taken[i], __ATOMIC_ACQUIRE);

		for (u64 new = taken & ~head->open[i]; new && !err; new &= new - 1)
			err = channel__open_chunk(head, i * 64 + __builtin_ctzll(new), channels);
	}
	return err;
}

/* Closes a chunk that is only lent, if it has had no event since the last round. */
static void cursor__recall_if_idle(const struct cursor *cursor)
{
	struct wire_chunk *chunk = &cursor->channel->wire->chunks[cursor->index];
	u64 lease = READ_ONCE(chunk->lease);

	if ((lease & WIRE_LEASE_IDLE) && READ_ONCE(chunk->used) == cursor->end &&
	    __sync_bool_compare_and_swap(&chunk->lease, lease, 0))
		WRITE_ONCE(chunk->closed, true);
}

static void channel__discard_strays(struct channel *head)
{
	struct cursor *cursor, *next;

	list_for_each_entry_safe(cursor, next, &head->strays, node) {
		const struct wire_chunk *chunk = &head->wire->chunks[cursor->index];

		cursor__recall_if_idle(cursor);
		cursor->end = READ_ONCE(chunk->used);
		if (__atomic_load_n(&chunk->closed, __ATOMIC_ACQUIRE))
			cursor__hand_back(cursor);
	}
}

int channel__refresh(struct channel *channel, struct list_head *channels)
{
	u64 magic = channel->wire ? READ_ONCE(channel->wire->magic) : 0;
	struct cursor *cursor;
	int err = 0;

	if (!channel->wire)
		return 0;
	channel__discard_strays(channel);
	if (channel->head == channel && magic == WIRE_MAGIC)
		err = channel__open_new_chunks(channel, channels);
	if (!channel->obstacle && magic - WIRE_MAGIC < NR_HEAP_OBSTACLES)
		channel->obstacle = magic - WIRE_MAGIC;
	channel->damaged |= magic != WIRE_MAGIC || channel->obstacle;

	list_for_each_entry(cursor, &channel->cursors, node) {
		const struct wire_chunk *chunk = &channel->wire->chunks[cursor->index];
		u32 closed, used;

		cursor__recall_if_idle(cursor);
		closed = __atomic_load_n(&chunk->closed, __ATOMIC_ACQUIRE);
		used = __atomic_load_n(&chunk->used, __ATOMIC_ACQUIRE);
		channel->damaged |= closed > 1 || used < cursor->end || used > WIRE_CHUNK_WORDS;
		cursor->closed = closed;
		cursor->end = used;
	}
	return err;
}

void channel__begin_round(struct channel *channel)
{
	if (channel->wire && channel->head == channel)
		__atomic_fetch_add(&channel->wire->round, 1, __ATOMIC_SEQ_CST);
}

bool cursor__peek(struct cursor *cursor)
{
	if (cursor->at < cursor->end && !cursor->channel->damaged) {
		u64 word = READ_ONCE(cursor__words(cursor)[cursor->at]);
		u32 after;

		if (word__kind(word) == WIRE_LATE_FREE)
			cursor->time = cursor__late_time(cursor, cursor__words(cursor), cursor->at,
							 &after);
		else
			cursor->time = word__kind(word) == WIRE_TIME ? word >> WIRE_KIND_BITS :
								       cursor->now;
		cursor->channel->damaged = cursor->time > cursor->channel->latest;
		return !cursor->channel->damaged;
	}
	if (cursor->closed)
		cursor__hand_back(cursor);
	return false;
}

u64 channel__dropped(const struct channel *channel)
{
	bool is_intact = channel->wire && READ_ONCE(channel->wire->magic) == WIRE_MAGIC;

	return is_intact && channel->head == channel ? READ_ONCE(channel->wire->dropped) : 0;
}

u64 channel__last_drop(const struct channel *channel)
{
	return channel->wire ? READ_ONCE(channel->wire->last_drop) : 0;
}

bool channel__has_gap(const struct channel *channel, u64 time)
{
	return channel->damaged ||
	       (channel__last_drop(channel) && time >= READ_ONCE(channel->wire->first_drop));
}

bool channel__doubts(const struct channel *channel, const struct live_block *block, u64 time)
{
	const struct wire *wire = channel->wire;
	u64 bit = wire__doubt_bit(block->start);

	if (channel->damaged)
		return true;
	if (!channel__has_gap(channel, time) || block->is.born > channel__last_drop(channel))
		return false;
	if (block->is.is_mapping)
		return block->is.born <= READ_ONCE(wire->last_dropped_unmap);
	return READ_ONCE(wire->doubted[bit / 64]) >> bit % 64 & 1;
}
