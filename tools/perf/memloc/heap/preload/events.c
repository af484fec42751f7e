// SPDX-License-Identifier: GPL-2.0
/* Writes events into the memory that is shared with the recorder. */
#include <unistd.h>
#include "memloc/heap/preload/events.h"
#include "memloc/heap/preload/next.h"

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
static u64 add_stack(struct writer *writer, u64 size, const struct caller *caller)
{
	u64 id = size < LARGE_BLOCK ? stacks__recall(caller, writer->seed) : 0;
	u64 *words = writer__words(writer);
	struct walk walk;

	if (id)
		return id;
	stacks__walk(&walk, caller, writer, size, words + 2);
	words[0] = walk.stack.id >> WIRE_SMALL_BITS << WIRE_KIND_BITS | WIRE_STACK;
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
	u64 round = load_acquire(&wire->round), id;

	writer->seed = READ_ONCE(wire->epoch) + (process.member.id << 32);
	*writer__words(writer) = writer__time_event(writer, process__time());
	writer__commit(writer, 1);
	/* A signal handler may have left that call by longjmp(). */
	if (writer->in_call && kind == WIRE_ALLOC)
		put(writer, WIRE_FAIL, 0, 0, 0);

	id = caller ? add_stack(writer, size, caller) : 0;
	if (kind == WIRE_RESIZE || (kind == WIRE_ALLOC && size < LARGE_BLOCK))
		put(writer, old ? WIRE_RESIZE : WIRE_SMALL_ALLOC, addr, id | size,
		    old << WIRE_KIND_BITS);
	else
		put(writer, kind, addr, size < WIRE_MAX_SIZE ? size : WIRE_MAX_SIZE,
		    id >> WIRE_SMALL_BITS);

	writer->is_dense &= writer->time - writer->chunk_time < DENSE_TICKS;
	writer->round = writer->is_dense && !writer->in_call ? round : 0;
	writer->freed = kind == WIRE_ALLOC ? FREED_NOTHING : FREED_ANY;
	writer->last_addr = 0;
	writer__unlock_chunk(writer, wire);
}

/* It releases @writer, which may be NULL. */
static noinline void add(struct writer *writer, enum wire_kind kind, u64 addr, u64 size,
			 const struct caller *caller, u64 old)
{
	struct wire *wire;

	/* A signal handler has forked while writer__take() was past its own check. */
	if (writer && !process.started)
		process__start(environ);
	wire = process.wire;
	if (wire && writer && writer__make_room(writer, wire))
		add_with_time(writer, wire, kind, addr, size, caller, old);
	else if (wire)
		drop(wire, kind, old ?: addr);
	if (writer)
		writer__release(writer);
}

void __events__free(struct writer *writer, u64 addr)
{
	writer = writer ?: writer__take(stack_pointer());
	if (writer && writer__may_skip_clock(writer))
		writer__add_free(writer, addr);
	else
		add(writer, WIRE_FREE, addr, 0, NULL, 0);
}

void __events__block(struct writer *writer, u64 old, u64 addr, u64 size,
		     const struct caller *caller)
{
	if (!caller__is_program(caller)) {
		if (writer)
			writer__release(writer);
		return;
	}
	if (!writer) {
		writer = writer__take((u64)caller);
		if (writer && writer__add_block(writer, old, addr, size, caller))
			return;
	}
	add(writer, old ? WIRE_RESIZE : WIRE_ALLOC, addr, size, caller, old);
}

void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller)
{
	/* A signal handler may map memory, on an alternate stack above the interrupted frame. */
	u64 frame = kind < WIRE_ENTER ? 1 : stack_pointer();

	add(writer__take_quickly(frame) ?: writer__take(frame), kind, (u64)addr, size, caller, 0);
}
