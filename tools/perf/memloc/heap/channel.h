/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_CHANNEL_H
#define __PERF_MEMLOC_HEAP_CHANNEL_H

#include <linux/list.h>
#include "util/hashmap.h"
#include "memloc/heap/live_heap.h"
#include "memloc/perfdata/heap_obstacle.h"

#define RECENT_STACKS	512

struct heap_process;

/**
 * struct cursor - The recorder's place in a chunk that a thread has taken.
 * @node: Its place among the channel's cursors.
 * @channel: The channel.
 * @index: The chunk's index.
 * @at: The first word that has not been read.
 * @prefetched: The blocks of the words before this have been prefetched.
 * @end: How many words were complete at the start of this round.
 * @closed: No more will follow those.
 * @now: The latest time before @at, in ticks.
 * @before: The time before that.
 * @due: By when the late frees at @at have happened, if no time follows them; or 0.
 * @time: The time of the event at @at.
 */
struct cursor {
	struct list_head	node;
	struct channel		*channel;
	u32			index, at, prefetched, end;
	bool			closed;
	u64			now, before, due, time;
};

struct known_stack {
	u64	id;
	long	number;
};

/**
 * struct channel - The recorder's end of the shared memory, for one process.
 * @node: Its place among all channels.
 * @pid: The process.
 * @hello: Its first message. For a forked child, only the time is set.
 * @member: Who it is among those that use the memory.
 * @head: The channel of the first of them, which may be this one.
 * @wire: The memory, or NULL if the process has an obstacle.
 * @process: Where its events go. It is NULL before the hello's time, and after the end.
 * @heirs: How many forked descendants have no channel but this one.
 * @at_hello: A cursor with no chunk, which queues the hello among the events by its time.
 * @attached: The hello has been replayed, which ties the channel to its process.
 * @damaged: The memory holds something that the library cannot have written.
 * @obstacle: Why the library itself has marked it as damaged, or 0.
 * @round_time: When this round began for the library.
 * @latest: No event in this round can be later than this.
 * @cursors: The chunks that are being read.
 * @stacks: The number of each stack so far, by its id.
 * @recent: A direct-mapped cache of those.
 * @members: In the head, as are all below: the other channels, by their ids.
 * @strays: The cursors of processes that are not known. Their events are not read.
 * @open: A bit for each chunk that has a cursor.
 * @child_lost_at: When a forked child began that is none of the known processes, or 0.
 * @question: The library's latest about seccomp filters, as of the last round.
 * @next_answer: When the recorder may look for filters again, by rdclock().
 */
struct channel {
	struct list_head	node;
	u32			pid;
	struct wire_hello	hello;
	struct wire_member	member;
	struct channel		*head;
	struct wire		*wire;
	struct heap_process	*process;
	unsigned int		heirs;
	struct cursor		at_hello;
	bool			attached, damaged;
	enum heap_obstacle	obstacle;
	u64			round_time, latest;
	struct list_head	cursors;
	struct hashmap		stacks;
	struct known_stack	recent[RECENT_STACKS];

	struct hashmap		members;
	struct list_head	strays;
	u64			open[WIRE_CHUNKS / 64];
	u64			child_lost_at;
	u64			question, next_answer;
};

/* @memory is the descriptor that came with @hello, or -1. The caller closes it. */
struct channel *channel__new(u32 pid, const struct wire_hello *hello, int memory);
/* A head goes after its members. */
void channel__delete(struct channel *channel);

/* Hands back the chunks of a process that has ended. The head gets an unknown one's. */
void channel__close(struct channel *channel);

/*
 * Finds out what has been written since the last time, and sets each cursor's end. A head
 * adds channels for new members to the end of @channels, which need this call too.
 */
int channel__refresh(struct channel *channel, struct list_head *channels);
/* After that: whatever follows the times that we have seen now reads the clock again. */
void channel__begin_round(struct channel *channel);

/* Sets the cursor's time and returns true if it has an event. If not, it may be gone. */
bool cursor__peek(struct cursor *cursor);

/* Whether @block may have been freed by @time, in an event that was dropped. */
bool channel__doubts(const struct channel *channel, const struct live_block *block, u64 time);

/* Whether any event up to @time is missing. */
bool channel__has_gap(const struct channel *channel, u64 time);

/* That of all members, counted for the head. */
u64 channel__dropped(const struct channel *channel);
/* The time of the last event that was dropped, or 0. */
u64 channel__last_drop(const struct channel *channel);

static __always_inline const u64 *cursor__words(const struct cursor *cursor)
{
	return cursor->channel->wire->chunks[cursor->index].words;
}

static __always_inline enum wire_kind word__kind(u64 word)
{
	return word & ((1 << WIRE_KIND_BITS) - 1);
}

/* The time of the late frees that start at @at. Sets @after to the index that follows them. */
static __always_inline u64 cursor__late_time(struct cursor *cursor, const u64 *words, u32 at,
					     u32 *after)
{
	u64 word = 0;

	while (++at < cursor->end && word__kind(word = READ_ONCE(words[at])) == WIRE_LATE_FREE)
		;
	*after = at;
	cursor->due = cursor->due ?: cursor->channel->round_time;
	/* The same block has been allocated again. */
	if (word__kind(word) == WIRE_SMALL_ALLOC)
		return cursor->now;
	if (word__kind(word) == WIRE_TIME && word >> WIRE_KIND_BITS < cursor->due)
		return word >> WIRE_KIND_BITS;
	return cursor->due;
}

#endif /* __PERF_MEMLOC_HEAP_CHANNEL_H */
