// SPDX-License-Identifier: GPL-2.0
/* Reads the memory that a process shares with the recorder, which may hold anything. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "memloc/heap/channel.h"
#include "memloc/heap/launch.h"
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
	channel->at_hello = (struct cursor){ .channel = channel, .time = hello->time };
	INIT_LIST_HEAD(&channel->cursors);
	number_map__init(&channel->stacks);

	channel->wire = map_wire(memory);
	if (!channel->wire && hello->obstacle == HEAP_FOLLOWED)
		channel->hello.obstacle = HEAP_NO_ROOM;
	return channel;
}

static void cursor__delete(struct cursor *cursor)
{
	cursor->channel->open[cursor->index / 64] &= ~(1ULL << cursor->index % 64);
	list_del(&cursor->node);
	free(cursor);
}

void channel__delete(struct channel *channel)
{
	struct cursor *cursor, *next;

	list_for_each_entry_safe(cursor, next, &channel->cursors, node)
		cursor__delete(cursor);
	if (channel->wire) {
		WRITE_ONCE(channel->wire->magic, 0);
		munmap(channel->wire, sizeof(*channel->wire));
	}
	hashmap__clear(&channel->stacks);
	free(channel);
}

static int channel__open_new_chunks(struct channel *channel)
{
	for (int i = 0; i < WIRE_CHUNKS / 64; i++) {
		u64 new = __atomic_load_n(&channel->wire->taken[i], __ATOMIC_ACQUIRE) &
			  ~channel->open[i];

		for (; new; new &= new - 1) {
			struct cursor *cursor = calloc(1, sizeof(*cursor));

			if (!cursor)
				return -ENOMEM;
			cursor->channel = channel;
			cursor->index = i * 64 + __builtin_ctzll(new);
			channel->open[i] |= new & -new;
			list_add_tail(&cursor->node, &channel->cursors);
		}
	}
	return 0;
}

int channel__refresh(struct channel *channel)
{
	struct cursor *cursor;
	u64 magic;
	int err;

	if (!channel->wire || channel->damaged)
		return 0;
	err = channel__open_new_chunks(channel);
	magic = READ_ONCE(channel->wire->magic);
	channel->damaged = magic != WIRE_MAGIC;
	channel->obstacle = magic - WIRE_MAGIC < NR_HEAP_OBSTACLES ? magic - WIRE_MAGIC : 0;

	list_for_each_entry(cursor, &channel->cursors, node) {
		const struct wire_chunk *chunk = &channel->wire->chunks[cursor->index];
		u32 closed = __atomic_load_n(&chunk->closed, __ATOMIC_ACQUIRE);
		u32 used = __atomic_load_n(&chunk->used, __ATOMIC_ACQUIRE);

		channel->damaged |= closed > 1 || used < cursor->end || used > WIRE_CHUNK_WORDS;
		cursor->closed = closed;
		cursor->end = used;
	}
	if (READ_ONCE(channel->wire->filter) == WIRE_FILTER_ASKED)
		WRITE_ONCE(channel->wire->filter, launch__may_have_new_filter(channel->pid) ?
						  WIRE_FILTER_POSSIBLE : WIRE_FILTER_NONE);
	/* Whatever follows the times that we have seen now reads the clock again. */
	__atomic_fetch_add(&channel->wire->round, 1, __ATOMIC_SEQ_CST);
	return err;
}

static void cursor__hand_back(struct cursor *cursor)
{
	struct wire *wire = cursor->channel->wire;

	wire->chunks[cursor->index].used = 0;
	wire->chunks[cursor->index].closed = false;
	/* Pairs with the acquire in take_chunk(). */
	__atomic_fetch_and(&wire->taken[cursor->index / 64], ~(1ULL << cursor->index % 64),
			   __ATOMIC_RELEASE);
	__atomic_fetch_add(&wire->returns, 1, __ATOMIC_RELEASE);
	cursor__delete(cursor);
}

bool cursor__peek(struct cursor *cursor)
{
	if (cursor->channel->damaged)
		return false;
	if (cursor->at < cursor->end) {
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
	return channel->wire && !channel->damaged ? READ_ONCE(channel->wire->dropped) : 0;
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

bool channel__has_lost_child(const struct channel *channel, u64 time)
{
	u64 since = channel->wire ? READ_ONCE(channel->wire->child_lost_at) : 0;

	return since && since < time;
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
