/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_PROCESS_H
#define __PERF_MEMLOC_PRELOAD_PROCESS_H

#include <time.h>
#include <linux/time64.h>
#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

/* There are this many writers that threads keep, and as many that they borrow. */
#define WRITER_BITS	9
#define SHARED_WRITERS	512
#define WRITER_WINDOW	8
#define OWNED_WRITERS	(SHARED_WRITERS + WRITER_WINDOW)

enum freed {
	FREED_NOTHING,
	FREED_LAST_BLOCK,
	FREED_ANY,
};

/**
 * struct writer - A place to write events, for one thread at a time.
 * @owner: The thread that keeps it, or 0.
 * @holder: The frame of the function that is writing, or 0.
 * @chunk: The chunk that it fills, or NULL.
 * @used: How many words of that are full.
 * @freed: What has been freed since @time or the last allocation: an enum freed.
 * @is_dense: The last chunk was filled so quickly that the clock's cost would show.
 * @in_call: Its thread's last slow call may not have returned.
 * @nr_chunks: Counts its chunks.
 * @round: While the wire's round is this, events may go without reading the clock.
 * @seed: The wire's epoch in that round, made different for each process.
 * @time: The latest time that it has written.
 * @last_addr: The address of its last small block.
 * @last_block: The word with that block's stack and size.
 * @chunk_time: When it took @chunk.
 */
struct writer {
	u64			owner, holder;
	struct wire_chunk	*chunk;
	u32			used;
	u8			freed;
	bool			is_dense, in_call;
	u8			nr_chunks;
	u64			round, seed, time, last_addr, last_block, chunk_time;
} __aligned(64);

/**
 * struct process - What fork() must not hand down. The kernel zeroes it in the child,
 * which then starts by itself, however it was forked.
 * @wire: The shared memory, or NULL if nothing is recorded.
 * @started: Starting has been tried.
 * @is_first: It has made the wire.
 * @is_threaded: More than one writer has been used.
 * @has_writer: One has.
 * @waits_in_vain: Its last wait for a chunk has timed out.
 * @member: Who it is to the recorder.
 * @waited: How long it has waited for chunks, less an allowance for each one that it got.
 * @waited_until: The time up to which that has been counted.
 * @owned: A hash table of the writers that threads keep. That takes no atomic operation.
 * @shared: Those that further threads borrow for one event. So idle or ended threads,
 *	however many, hold only a small part of the chunks.
 */
struct process {
	struct wire		*wire;
	bool			started, is_first, is_threaded, has_writer, waits_in_vain;
	struct wire_member	member;
	s64			waited;
	u64			waited_until;
	struct writer		owned[OWNED_WRITERS], shared[SHARED_WRITERS];
} __aligned(PAGE_BYTES);

/**
 * struct program - What lasts until exec.
 * @setup: What the recorder has said.
 * @wire: The shared memory, even if this process does not record.
 * @stack_field: Where in a thread's control block glibc has the start and the size of
 *	its stack, or 0.
 * @unload_hash: Changes with each dlclose().
 * @last_member: The id of this process, or of its nearest ancestor that has one.
 * @last_fork: When this process or an ancestor last began a fork().
 * @clock_offset: What its time namespace adds to the clock.
 * @stopped_by: Why nothing is recorded any more, or HEAP_FOLLOWED.
 * @is_filtered: It is known to have a seccomp filter that perf has not, or to prepare for one.
 * @is_padded: A limit on its memory may have been raised by the size of ours.
 * @may_shift_clock: Its children may be in another time namespace.
 */
struct program {
	struct wire_setup	setup;
	struct wire		*wire;
	u64			stack_field, unload_hash, last_member, last_fork;
	s64			clock_offset;
	enum heap_obstacle	stopped_by;
	bool			is_filtered, is_padded, may_shift_clock;
};

extern struct process process HIDDEN;
extern struct program program HIDDEN;

/* Connects to the recorder or joins the parent's wire, unless that has been tried. */
void process__start(char * const *environment);

/* Gives up on this process, and on the children that it forks from now on. */
void process__stop(enum heap_obstacle obstacle);

void process__expect_filter(void);

/*
 * Whether the library may now make system calls that the program has not. A filter can come
 * at any time, by a system call that passes no hook. So this asks the recorder each time, and
 * spins for milliseconds: it is only for what is rare, and cannot be done without such calls.
 */
bool process__may_call(bool may_be_vforked);

/* The id of this thread if glibc tells it without a system call, or else 0. */
u32 this_tid(void);

/* Returns a chunk that has this process's name on it, or NULL if all are in use. */
struct wire_chunk *process__take_chunk(struct wire *wire);

/* After dlclose(): other code may come to lie at the old addresses. */
void process__forget_code(void);

static __always_inline u64 process__time(void)
{
	struct timespec time;

	if (likely(program.setup.clock == WIRE_CLOCK_TSC))
		return __builtin_ia32_rdtsc();
	clock_gettime(program.setup.clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec - program.clock_offset;
}

/* The kernel keeps other mappings at least this far below the main thread's stack. */
#define STACK_GAP	(128ULL << 20)

/* How far @addr is below the end of this thread's own stack if it lies in that, or else 0. */
static __always_inline u64 process__stack_depth(u64 addr)
{
	/* For the main thread these are 0 and the stack's end. With no field, no address fits. */
	const u64 *field = (const u64 *)(this_thread() + program.stack_field);
	u64 depth = field[0] + field[1] - addr;

	return depth < field[1] && depth < STACK_GAP ? depth : 0;
}

#endif /* __PERF_MEMLOC_PRELOAD_PROCESS_H */
