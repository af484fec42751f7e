/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_WIRE_H
#define __PERF_MEMLOC_HEAP_WIRE_H

/*
 * The memory that a profiled process shares with the recorder. The children that it forks
 * use the same until they call exec, so they need no system call to be followed.
 *
 * Each thread takes a chunk, fills it with events, and takes another. The recorder
 * merges the chunks by time and hands them back. Threads take the first free one,
 * so a process uses no more of this memory than the recorder is behind.
 *
 * An idle thread keeps its chunk, since the recorder cannot tell that it is not in the
 * middle of an event. Thousands of idle children would so hold them all. The last chunks
 * are therefore only lent: each event locks them, and the recorder may take them back.
 *
 * Any of those processes can overwrite any of it, and one may have dropped its privileges.
 * So neither side takes an address from here, or an index without checking it, or waits for
 * as long as it says. Both sides come from one build: there is no version.
 */

#include <linux/compiler.h>
#include <linux/types.h>
#include "memloc/perfdata/heap_obstacle.h"

/* Its value is the fields of struct wire_setup, in hex and with colons between them. */
#define WIRE_VARIABLE		"PERF_MEM_HEAP"
#define WIRE_SOCKET_PREFIX	"perf-mem-heap-"
#define WIRE_LIBRARY		"libperf-heap.so"
#define WIRE_MEMORY		"perf-heap"
/*
 * Two ends of the library's path, equally long. By the first, the loader of a 32-bit program
 * finds a library that it can load. The program is shown the second, since make and shells
 * would take $PLATFORM for a variable of theirs.
 */
#define WIRE_LOADERS_PATH	"/$PLATFORM/" WIRE_LIBRARY
#define WIRE_PLAIN_FOLDER	"preloaded"
#define WIRE_PLAIN_PATH		"/" WIRE_PLAIN_FOLDER "/" WIRE_LIBRARY

#define WIRE_MAGIC		0x706165682d666570ULL
#define WIRE_CLOCK_TSC		0xffff
#define WIRE_CHUNKS		4096
#define WIRE_LENT_CHUNKS	512
#define WIRE_FIRST_LENT		(WIRE_CHUNKS - WIRE_LENT_CHUNKS)
#define WIRE_LEASE_IDLE		1
#define WIRE_CHUNK_WORDS	1016
#define WIRE_MAX_DEPTH		32
#define WIRE_DOUBT_BITS		20

/**
 * struct wire_setup - What the recorder tells the library, in the environment.
 * @clock: The clock id that stamps the events, or WIRE_CLOCK_TSC.
 * @token: A secret, which shows that a process descends from the command.
 * @socket: The end of the name of the abstract socket where the recorder listens.
 * @seccomp: The recorder's seccomp mode plus the number of its filters. A process with
 *	more does not connect, since its filter may kill it for that.
 * @pid: The recorder's process id.
 */
struct wire_setup {
	u64	clock, token, socket, seccomp, pid;
};

/**
 * struct wire_hello - The one message of a program. It carries the memory's descriptor.
 * @token: As in struct wire_setup.
 * @obstacle: An enum heap_obstacle. Only HEAP_FOLLOWED and HEAP_OWN_MALLOC bring memory.
 * @time: When the process began to record.
 */
struct wire_hello {
	u64	token, obstacle, time;
};

/*
 * An event's first word has its kind, and above that an address. It happened at the
 * latest WIRE_TIME in its chunk.
 *
 * An address is given up in an event before the allocator gets it, and claimed after
 * the allocator has returned it. So the events of one address are in the right order,
 * whichever threads they come from.
 *
 * Reading the clock costs as much as all the rest. A busy thread therefore leaves it
 * out where that can only make a block seem to live longer, since a program does not
 * touch a block outside its life. Its frees count at the next time that it does read,
 * and its allocations at the last, unless the memory may have been freed since then.
 */
enum wire_kind {
	WIRE_TIME = 1,		/* a time in place of the address */
	WIRE_FREE,
	WIRE_LATE_FREE,		/* no later than the next WIRE_TIME, or the next round */
	WIRE_SMALL_ALLOC,	/* a second word: the stack's id, and below that the size */
	WIRE_STACK,		/* an id in place of the address; a depth; the return addresses */
	WIRE_RESIZE,		/* as WIRE_SMALL_ALLOC, then the address that it has freed */
	WIRE_ALLOC,		/* two more words: the size and the stack's id */
	WIRE_MAP,
	WIRE_RESERVE,		/* a mapping that cannot be accessed yet */
	WIRE_UNMAP,
	WIRE_ENTER,		/* and a thread id: a slow call begins, and may free the address */
	WIRE_ENTER_REMAP,
	WIRE_LEAVE,		/* it returns the address, or 0 if it has freed the old one */
	WIRE_FAIL,		/* it has changed nothing */
	NR_WIRE_KINDS
};

#define WIRE_KIND_BITS		4
#define WIRE_SMALL_BITS		16
#define WIRE_SMALL_MASK		0xffff
#define WIRE_MAX_SIZE		((1ULL << 44) - 1)

/* For WIRE_STACK, without the return addresses. */
static inline unsigned int wire_kind__words(enum wire_kind kind)
{
	return kind < WIRE_SMALL_ALLOC ? 1 : kind < WIRE_RESIZE ? 2 : kind < WIRE_ENTER ? 3 : 4;
}

/**
 * struct wire_member - One of the processes that use a wire. The first has only zeros here.
 * @id: Its number among them.
 * @parent: That of its nearest ancestor that had one when it forked.
 * @started: When it began to record.
 * @forked_after: A time before its fork.
 * @was_next: Its parent made no other child between those two times before this one.
 * @tid: Its pid, as far as glibc knows. That is another after a raw clone() and in a
 *	new PID namespace, and then the recorder goes by the times.
 * @obstacle: An enum heap_obstacle, in the last chunk of a process that gives up.
 */
struct wire_member {
	u64	id, parent, started, forked_after, was_next;
	u32	tid, obstacle;
};

/**
 * struct wire_chunk - Events, in the order of their times.
 * @used: How many of @words are complete. The library stores it with release order.
 * @closed: No more will come. It is set after the last change of @used.
 * @member: Whose they are. It is set before either of those.
 * @lease: In a chunk that is lent, a name for its writer, plus WIRE_LEASE_IDLE between
 *	events. Then the recorder may clear it, and close the chunk.
 * @words: The events.
 */
struct wire_chunk {
	u32			used, closed;
	struct wire_member	member;
	u64			lease;
	u64			words[WIRE_CHUNK_WORDS] __aligned(64);
};

/**
 * struct wire - The shared memory of a process and its forked descendants.
 * @magic: WIRE_MAGIC, until the recorder leaves or the program overwrites it.
 *	The library gives up for all of them by adding an enum heap_obstacle.
 * @round: Counts the recorder's looks at this memory. It serves as a coarse clock, and
 *	either side adds to it to have all writers look at the rest again.
 * @epoch: Stack ids are hashes that start from it. Either side adds to it to have all
 *	stacks sent anew.
 * @unused: Keeps the fields above, which each event reads, in a cache line of their own.
 * @returns: Grows whenever the recorder hands chunks back.
 * @dropped: How many events found no room.
 * @first_drop: The time of the first of them, or 0.
 * @last_drop: The time of the last of them.
 * @last_dropped_unmap: The time of the last of them that took a mapping away.
 * @members: The highest id of a struct wire_member so far.
 * @gave_up_at: One more than @returns when a thread last waited for a chunk in vain.
 * @questions: Counts the library's questions about seccomp filters. A process cannot find
 *	out by itself whether it has one without the risk of being killed.
 * @answered: The last of them that the recorder has looked into.
 * @unfiltered: The last of them after which none of these processes had a filter.
 * @first_unfiltered: The same for the first process alone, which is known by its hello even
 *	if the kernel's records of the others are lost.
 * @unanswered: The last of them that a thread has waited for in vain.
 * @taken: A bit for each chunk. The library sets it, and the recorder clears it.
 * @doubted: A Bloom filter, with one hash, of the addresses whose free() was dropped.
 *	All other blocks are still as the recorder knows them.
 * @chunks: The events.
 */
struct wire {
	u64			magic, round, epoch;
	u64			unused[5];
	u64			returns;
	u64			dropped, first_drop, last_drop, last_dropped_unmap;
	u64			members, gave_up_at;
	u64			questions, answered, unfiltered, first_unfiltered, unanswered;
	u64			taken[WIRE_CHUNKS / 64] __aligned(64);
	u64			doubted[(1 << WIRE_DOUBT_BITS) / 64];
	struct wire_chunk	chunks[WIRE_CHUNKS] __aligned(4096);
};

static inline void wire__new_epoch(struct wire *wire)
{
	__atomic_fetch_add(&wire->epoch, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&wire->round, 1, __ATOMIC_SEQ_CST);
}

/* Fibonacci hashing, as in the kernel's hash_64(). */
static inline u64 wire__hash(u64 value, unsigned int bits)
{
	return value * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static inline u64 wire__doubt_bit(u64 addr)
{
	return wire__hash(addr, WIRE_DOUBT_BITS);
}

#endif /* __PERF_MEMLOC_HEAP_WIRE_H */
