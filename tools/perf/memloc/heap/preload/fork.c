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

static void divert_writers(const u64 *held, struct wire *parents)
{
	/* Should this fail, the parent's memory is still there to be told. */
	process__start(environ);
	sys(mmap, parents, sizeof(*parents), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	for (int i = 0; i < NR_WRITERS; i++) {
		if (held[i / 64] & 1ULL << i % 64)
			*writer_at(i) = (struct writer){ .owner = RETIRED, .chunk = parents->chunks,
							 .room = WIRE_CHUNK_WORDS };
	}
}

static void *fork_and_divert(struct next *next)
{
	u64 held[NR_WRITERS / 64 + 1] = {};
	struct wire *wire = program.last_wire;
	void *pid;

	if (!wire || !find_held_writers(held))
		return next__need(next)(0);

	__atomic_fetch_add(&program.forks_in_events, 1, __ATOMIC_RELAXED);
	pid = next__need(next)(0);
	if ((pid_t)(long)pid) {
		__atomic_fetch_sub(&program.forks_in_events, 1, __ATOMIC_RELAXED);
	} else {
		divert_writers(held, wire);
		program.forks_in_events = 0;
	}
	return pid;
}

/* After PR_SET_NO_NEW_PRIVS, the child connects at once, before it can add a filter. */
static void *fork_with(struct next *next)
{
	void *pid;

	if (!process__guess_is_wrong())
		return fork_and_divert(next);
	program.unfiltered_forker = this_thread();
	pid = fork_and_divert(next);
	if (!(pid_t)(long)pid)
		process__start(environ);
	program.unfiltered_forker = 0;
	return pid;
}

HOOK(fork, void)
{
	return fork_with(&next_fork);
}

/* glibc has it from 2.34 on. */
HOOK(_Fork, void)
{
	return fork_with(next__find(&next__Fork) ? &next__Fork : &next_fork);
}

/* A look-up takes the loader's lock, which a signal handler may not get. */
static __attribute__((constructor)) void look_up_early(void)
{
	struct next *all[] = { &next_fork, &next__Fork, NULL };

	next__find_all(all);
}
