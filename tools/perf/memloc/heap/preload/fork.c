// SPDX-License-Identifier: GPL-2.0
/*
 * A signal handler may fork while the thread is in the middle of an event. The child then
 * returns to code that has a writer, which is wiped, and pointers into the parent's memory.
 * It gets to finish the event in memory that nobody reads.
 */
#include <unistd.h>
#include <sys/mman.h>
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/process.h"

#define NR_WRITERS	(OWNED_WRITERS + SHARED_WRITERS)
/* No thread has this address. */
#define RETIRED		1

static struct writer *writer_at(int index)
{
	return index < OWNED_WRITERS ? &process.owned[index] :
				       &process.shared[index - OWNED_WRITERS];
}

/* Marks the writers that this thread may be using. A shared one does not tell by whom. */
static bool find_held_writers(u64 *held)
{
	int first = wire__hash(this_thread(), WRITER_BITS);
	bool found = false;

	for (int i = first; i < NR_WRITERS;
	     i = i == first + WRITER_WINDOW - 1 ? OWNED_WRITERS : i + 1) {
		const struct writer *writer = writer_at(i);

		if (writer->holder && (!writer->owner || writer->owner == this_thread())) {
			held[i / 64] |= 1ULL << i % 64;
			found = true;
		}
	}
	return found;
}

/*
 * The wire gets a second address, and other memory takes its place. Where a filter may kill
 * for that, the child stops, and at worst spoils one chunk with the rest of its event.
 */
static void divert_writers(const u64 *held, bool may_call)
{
	static struct wire_chunk nowhere;
	struct wire *old = program.wire;
	/* A handler of pthread_atfork() may have allocated, at the old one. */
	long new = may_call && !process.started ?
		   sys(mremap, old, 0, sizeof(*old), MREMAP_MAYMOVE) : -1;

	if (new < 0)
		process__stop(HEAP_NO_ROOM);
	else
		program.wire = (struct wire *)new;
	process__start(environ);
	if (may_call)
		sys(mmap, old, sizeof(*old), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	nowhere.member = process.member;
	for (int i = 0; i < NR_WRITERS; i++) {
		if (held[i / 64] & 1ULL << i % 64)
			*writer_at(i) = (struct writer){ .owner = RETIRED, .chunk = &nowhere };
	}
}

static void *fork_with(struct next *next)
{
	u64 held[NR_WRITERS / 64 + 1] = {};
	bool is_alone = !process.is_threaded, is_in_event, may_call;
	void *pid;

	if (!program.wire || program.stopped_by)
		return next__need(next)(0);

	is_in_event = find_held_writers(held);
	may_call = is_in_event && process__may_call(/*may_be_vforked=*/false);
	program.last_fork = process__time();
	pid = next__need(next)(0);
	if ((pid_t)(long)pid)
		return pid;
	process.member.was_next = is_alone;
	if (is_in_event)
		divert_writers(held, may_call);
	return pid;
}

EARLY_HOOK(fork, void)
{
	return fork_with(&next_fork);
}

/* glibc has it from 2.34 on. */
EARLY_HOOK(_Fork, void)
{
	return fork_with(next__find(&next__Fork) ? &next__Fork : &next_fork);
}
