// SPDX-License-Identifier: GPL-2.0
/* Gives threads their writers, and writers their chunks. */
#include <unistd.h>
#include "memloc/heap/preload/writer.h"

/* A time, a stack and two of the longest events, and the time that ends the chunk. */
#define MOST_WORDS	(1 + 2 + WIRE_MAX_DEPTH + 2 * 4 + 1)
/* One chunk in this many has all its times even so, as a sample of exact lifetimes. */
#define EXACT_EVERY	64
/* A process waits for about 0.2 s in all, and a thousandth of that for each chunk that it gets. */
#define MAX_WAIT_TICKS	0x20000000
#define WAIT_PER_CHUNK	(MAX_WAIT_TICKS / 1024)
/* A real-time thread may keep the recorder from running. After a wait in vain, it only probes. */
#define PROBE_PER_CHUNK	(WAIT_PER_CHUNK / 256)

/* A signal handler runs below the frame that it interrupts, unless it has left by longjmp(). */
static bool is_abandoned(u64 holder, u64 frame)
{
	return holder <= frame && process__stack_depth(frame) && process__stack_depth(holder);
}

/* @is_usual: the thread has this writer to itself, and comes to no other of its own first. */
static bool writer__try(struct writer *writer, u64 frame, bool is_usual)
{
	u64 holder = READ_ONCE(writer->holder);

	if ((holder && !is_abandoned(holder, frame)) ||
	    !__sync_bool_compare_and_swap(&writer->holder, holder, frame))
		return false;
	/* What the last holder has left half done is replaced. */
	if (holder || !writer->chunk) {
		u32 used = writer->chunk ? READ_ONCE(writer->chunk->used) : WIRE_CHUNK_WORDS;

		writer->used = used < WIRE_CHUNK_WORDS ? used : WIRE_CHUNK_WORDS;
		writer->round = 0;
	}
	/* Only a writer that saw all of the thread's events knows whether its slow call ended. */
	if (holder || !is_usual) {
		writer->in_call = true;
		writer->round = 0;
	}
	if (!writer->nr_chunks && __atomic_exchange_n(&process.has_writer, true, __ATOMIC_SEQ_CST))
		process.is_threaded = true;
	return true;
}

struct writer *writer__take(u64 frame)
{
	u64 thread = this_thread(), first = wire__hash(thread, WRITER_BITS);
	int nr_own = 0;

	if (!process.started)
		process__start(environ);
	if (!load_acquire(&process.wire))
		return NULL;

	/* A writer outlasts its thread, and goes to the next one that gets the same stack. */
	for (int i = 0; i < WRITER_WINDOW; i++) {
		struct writer *writer = &process.owned[first + i];

		if (!writer->owner)
			__sync_bool_compare_and_swap(&writer->owner, 0, thread);
		if (writer->owner == thread && writer__try(writer, frame, !nr_own++))
			return writer;
	}
	for (int i = 0; i < SHARED_WRITERS; i++) {
		struct writer *writer = &process.shared[(first + i) % SHARED_WRITERS];

		/* One has an owner only when it is out of use: see fork.c. */
		if (!writer->owner && writer__try(writer, frame, false))
			return writer;
	}
	return NULL;
}

/*
 * A leaky bucket, in the process's own memory so that no other can prolong the wait. Time in
 * which several threads wait counts once. The caller has been waiting @since then.
 */
static bool may_go_on_waiting(u64 since)
{
	u64 now = process__time();
	u64 counted = __atomic_exchange_n(&process.waited_until, now, __ATOMIC_RELAXED);
	s64 more = now - (counted > since ? counted : since);

	if (__atomic_add_fetch(&process.waited, more, __ATOMIC_RELAXED) < MAX_WAIT_TICKS)
		return true;
	WRITE_ONCE(process.waited, MAX_WAIT_TICKS);
	return false;
}

/*
 * It spins, since a seccomp filter may kill for any way to sleep. After one timeout, no
 * process waits again until the recorder has handed a chunk back.
 */
static struct wire_chunk *wait_for_chunk(struct wire *wire)
{
	for (u64 since = 0;; __builtin_ia32_pause()) {
		u64 returns = load_acquire(&wire->returns);
		struct wire_chunk *chunk;

		if (READ_ONCE(wire->gave_up_at) == returns + 1 ||
		    READ_ONCE(wire->magic) != WIRE_MAGIC)
			return NULL;
		chunk = process__take_chunk(wire);
		if (chunk) {
			if (since)
				process.waits_in_vain = false;
			if (READ_ONCE(process.waited) > 0)
				__atomic_fetch_sub(&process.waited, process.waits_in_vain ?
						   PROBE_PER_CHUNK : WAIT_PER_CHUNK,
						   __ATOMIC_RELAXED);
			return chunk;
		}
		since = since ?: process__time();
		if (!may_go_on_waiting(since)) {
			WRITE_ONCE(wire->gave_up_at, returns + 1);
			process.waits_in_vain = true;
			return NULL;
		}
	}
}

static void writer__forget_chunk(struct writer *writer)
{
	writer->used = WIRE_CHUNK_WORDS;
	writer->round = 0;
	barrier();
	writer->chunk = NULL;
}

static void writer__close_chunk(struct writer *writer)
{
	struct wire_chunk *chunk = writer->chunk;

	/* The last frees are waiting for a time. */
	if (writer->used < WIRE_CHUNK_WORDS) {
		*writer__words(writer) = writer__time_event(writer, process__time());
		writer__commit(writer, 1);
	}
	writer__forget_chunk(writer);
	store_release(&chunk->closed, true);
}

static bool writer__has_lent_chunk(const struct writer *writer, const struct wire *wire)
{
	return writer->chunk >= wire->chunks + WIRE_FIRST_LENT &&
	       writer->chunk < wire->chunks + WIRE_CHUNKS;
}

/* No other writer of any process has the same. */
static u64 writer__lease(const struct writer *writer)
{
	return process.member.id << 32 | ((u64)writer - (u64)&process);
}

/* It is locked already if a signal handler has left the last event by longjmp(). */
static bool writer__lock_chunk(struct writer *writer)
{
	u64 lease = writer__lease(writer);
	u64 was = __sync_val_compare_and_swap(&writer->chunk->lease, lease | WIRE_LEASE_IDLE,
					      lease);

	return (was & ~WIRE_LEASE_IDLE) == lease;
}

void writer__unlock_chunk(struct writer *writer, struct wire *wire)
{
	if (writer__has_lent_chunk(writer, wire))
		store_release(&writer->chunk->lease, writer__lease(writer) | WIRE_LEASE_IDLE);
}

bool writer__make_room(struct writer *writer, struct wire *wire)
{
	if (writer__has_lent_chunk(writer, wire) && !writer__lock_chunk(writer))
		writer__forget_chunk(writer);
	/* The recorder has left. A daemon's children are not to contend in drop() for ever. */
	if (READ_ONCE(wire->magic) != WIRE_MAGIC ||
	    (writer->chunk && READ_ONCE(writer->chunk->member.id) != process.member.id)) {
		/* In a signal handler's child, @wire may be the empty stand-in of fork.c. */
		__sync_bool_compare_and_swap(&process.wire, wire, NULL);
		return false;
	}
	if (writer->chunk && writer->used <= WIRE_CHUNK_WORDS - MOST_WORDS)
		return true;
	if (writer->chunk)
		writer__close_chunk(writer);
	writer->chunk = wait_for_chunk(wire);
	if (!writer->chunk)
		return false;

	writer->chunk->lease = writer__lease(writer);
	writer->used = 0;
	writer->nr_chunks = writer->nr_chunks % EXACT_EVERY + 1;
	/* A dense writer takes the quick way, which locks nothing. */
	writer->is_dense = writer->time - writer->chunk_time < DENSE_TICKS &&
			   writer->nr_chunks != 1 && !writer__has_lent_chunk(writer, wire);
	writer->chunk_time = writer->time;
	return true;
}
