// SPDX-License-Identifier: GPL-2.0
/* Writes events into the memory that is shared with the recorder. */
#include <pthread.h>
#include "memloc/heap/preload/events.h"
#include "memloc/heap/preload/stack.h"
#include "memloc/heap/preload/writer.h"

/* A time and a resize, and the time that ends the chunk. */
#define QUICK_WORDS	5
/* Sizes that differ only below this are as good as the same to an allocator. */
#define SAME_SIZE	16

/* Before glibc 2.34, a program without threads does not have it. */
#pragma weak pthread_getcpuclockid

/* The id of a thread's CPU clock holds the thread's id, which saves a system call. */
static u64 this_tid(void)
{
	clockid_t clock;

	if (pthread_getcpuclockid && !pthread_getcpuclockid(this_thread(), &clock))
		return ~(clock >> 3);
	return program.is_filtered ? 0 : sys(gettid, 0);
}

/* Tells the recorder which of the blocks that it knows may be gone. */
static void drop(struct wire *wire, enum wire_kind kind, u64 addr)
{
	u64 time = process__time(), bit = wire__doubt_bit(addr);

	if (!wire->first_drop)
		wire->first_drop = time;
	wire->last_drop = time;
	/* Threads may miss each other's counts, which is cheaper than taking turns. */
	wire->dropped++;

	if (kind == WIRE_UNMAP || kind == WIRE_ENTER_REMAP || kind == WIRE_MAP)
		wire->last_dropped_unmap = time;
	else if ((kind == WIRE_FREE || kind == WIRE_RESIZE || kind == WIRE_ENTER) &&
		 !(wire->doubted[bit / 64] & 1ULL << bit % 64))
		__atomic_fetch_or(&wire->doubted[bit / 64], 1ULL << bit % 64, __ATOMIC_RELEASE);
}

/* Returns the id of the stack, which is sent first unless the recorder is known to have it. */
static u64 add_stack(struct writer *writer, u64 epoch, u64 size, const struct caller *caller)
{
	u64 id = size < LARGE_BLOCK ? stacks__recall(caller, epoch) : 0;
	u64 *words = writer__words(writer);
	struct walk walk;

	if (id)
		return id;
	stacks__walk(&walk, caller, writer, epoch, size, words + 2);
	words[0] = walk.stack.id << WIRE_KIND_BITS | WIRE_STACK;
	words[1] = walk.depth;
	writer__commit(writer, 2 + walk.depth);
	/* Not sooner, since a signal handler may leave by longjmp(). */
	stacks__remember(&walk);
	return walk.stack.id;
}

static void put(struct writer *writer, enum wire_kind kind, u64 addr, u64 second, u64 third)
{
	u64 *words = writer__words(writer);

	/* There is room for the words that this kind does not need. */
	words[0] = addr << WIRE_KIND_BITS | kind;
	words[1] = second;
	words[2] = third;
	words[3] = kind >= WIRE_ENTER ? this_tid() : 0;
	writer__commit(writer, wire_kind__words(kind));
	if (kind >= WIRE_ENTER)
		writer->in_call = kind < WIRE_LEAVE;
}

static void add_with_time(struct writer *writer, struct wire *wire, enum wire_kind kind, u64 addr,
			  u64 size, const struct caller *caller, u64 old)
{
	u64 round = READ_ONCE(wire->round), id;

	*writer__words(writer) = writer__time_event(writer);
	writer__commit(writer, 1);
	/* A signal handler has left that call by longjmp(). */
	if (writer->in_call && kind == WIRE_ALLOC)
		put(writer, WIRE_FAIL, 0, 0, 0);

	id = caller ? add_stack(writer, READ_ONCE(wire->epoch), size, caller) : 0;
	if (kind == WIRE_RESIZE || (kind == WIRE_ALLOC && size < LARGE_BLOCK))
		put(writer, old ? WIRE_RESIZE : WIRE_SMALL_ALLOC, addr,
		    id << WIRE_SMALL_BITS | size, old << WIRE_KIND_BITS);
	else
		put(writer, kind, addr, size < WIRE_MAX_SIZE ? size : WIRE_MAX_SIZE, id);

	writer->is_dense &= writer->time - writer->chunk_time < DENSE_TICKS;
	writer->round = writer->is_dense && !writer->in_call ? round : 0;
	writer->freed = kind == WIRE_ALLOC ? FREED_NOTHING : FREED_ANY;
	writer->last_addr = 0;
}

/* Any event, by the way that always works. It releases @writer, which may be NULL. */
static noinline void add(struct writer *writer, enum wire_kind kind, u64 addr, u64 size,
			 const struct caller *caller, u64 old)
{
	struct wire *wire = process.wire;

	if (wire && writer && writer__make_room(writer, wire))
		add_with_time(writer, wire, kind, addr, size, caller, old);
	else if (wire)
		drop(wire, kind, old ?: addr);
	if (writer)
		writer__release(writer);
}

static __always_inline bool may_skip_clock(const struct writer *writer)
{
	const struct wire *wire = process.wire;

	return writer && wire && writer->round == READ_ONCE(wire->round) &&
	       writer->room >= QUICK_WORDS;
}

void events__free(const void *addr)
{
	struct writer *writer = writer__take_quickly(stack_pointer());

	if (unlikely(!may_skip_clock(writer)))
		return add(writer, WIRE_FREE, (u64)addr, 0, NULL, 0);
	writer->freed |= (u64)addr == writer->last_addr ? FREED_LAST_BLOCK : FREED_ANY;
	*writer__words(writer) = (u64)addr << WIRE_KIND_BITS | WIRE_LATE_FREE;
	writer__commit(writer, 1);
	writer__release(writer);
}

static __always_inline void add_block(u64 old, u64 addr, u64 size, const struct caller *caller)
{
	struct writer *writer = writer__take_quickly((u64)caller);
	u64 block, *words;
	bool has_time;

	if (unlikely(!may_skip_clock(writer) || size >= LARGE_BLOCK))
		return add(writer, old ? WIRE_RESIZE : WIRE_ALLOC, addr, size, caller, old);

	words = writer__words(writer);
	/* Another thread may have freed this memory at any time. */
	has_time = old || process.is_threaded || writer->freed > (addr == writer->last_addr);
	/* The clock waits for all that precedes it, and the program can run beside what follows. */
	if (has_time)
		*words++ = writer__time_event(writer);
	block = stacks__recall(caller, program.last_wire->epoch) << WIRE_SMALL_BITS;
	if (unlikely(!block))
		return add(writer, old ? WIRE_RESIZE : WIRE_ALLOC, addr, size, caller, old);
	block |= size;

	/* Where a loop gets its block back, a sample has the same answer in any iteration. */
	if (writer->freed && (block ^ writer->last_block) >= SAME_SIZE) {
		*words++ = writer__time_event(writer);
		has_time = true;
	}
	writer->freed = FREED_NOTHING;
	writer->last_addr = addr;
	writer->last_block = block;
	words[0] = addr << WIRE_KIND_BITS | (old ? WIRE_RESIZE : WIRE_SMALL_ALLOC);
	words[1] = block;
	if (old)
		words[2] = old << WIRE_KIND_BITS;
	writer__commit(writer, 2 + has_time + !!old);
	writer__release(writer);
}

void events__alloc(const void *addr, u64 size, const struct caller *caller)
{
	add_block(0, (u64)addr, size, caller);
}

void events__resize(const void *old, const void *addr, u64 size, const struct caller *caller)
{
	add_block((u64)old, (u64)addr, size, caller);
}

void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller)
{
	/* A signal handler may map memory, on an alternate stack above the interrupted frame. */
	u64 frame = kind < WIRE_ENTER ? 1 : stack_pointer();

	add(writer__take_quickly(frame), kind, (u64)addr, size, caller, 0);
}
