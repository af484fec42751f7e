// SPDX-License-Identifier: GPL-2.0
/* Begins and ends the recording of a process. */
#include <unistd.h>
#include <sys/mman.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/process.h"

/* Every glibc's struct pthread has at least this many bytes. */
#define CONTROL_BLOCK_SIZE	2048
/* About a second. The recorder answers in its next round. */
#define ANSWER_TICKS		0x80000000ULL

/* Another libc does not have it. */
#pragma weak __libc_stack_end
extern void *__libc_stack_end;

struct process process;
struct program program;

/*
 * pthread_getattr_np() allocates and makes system calls. But glibc gives the main thread
 * a stackblock of NULL and a stackblock_size of __libc_stack_end, which shows their place.
 */
static u64 find_stack_field(void)
{
	const u64 *words = (const u64 *)this_thread();
	void **end = &__libc_stack_end;

	for (size_t i = 1; end && i < CONTROL_BLOCK_SIZE / sizeof(u64) - 1; i++) {
		if (!words[i] && words[i + 1] == (u64)*end)
			return i * sizeof(u64);
	}
	return 0;
}

static bool try_to_connect(bool is_forked)
{
	struct wire_hello hello = { .forked = is_forked };
	struct wire *elsewhere = NULL;

	program.is_filtered = program.is_filtered || wire_setup__has_new_filter(&program.setup);
	if ((program.is_filtered && program.unfiltered_forker != this_thread()) ||
	    program.stopped_by == HEAP_NO_CLOCK)
		return false;

	hello.obstacle = program.stopped_by ?: next__obstacle();
	if (sys(madvise, &process, sizeof(process), MADV_WIPEONFORK))
		hello.obstacle = HEAP_NO_ROOM;
	if (!is_forked && hello.obstacle != HEAP_OTHER_LIBC)
		program.stack_field = find_stack_field();
	process.clock_offset = wire_setup__clock_offset(&program.setup);
	hello.time = process__time();
	if (!program.forks_in_events)
		return wire__connect(&program.setup, &hello, &program.last_wire);
	if (wire__connect(&program.setup, &hello, &elsewhere))
		program.last_wire = elsewhere;
	return elsewhere;
}

void process__start(char * const *environment)
{
	bool is_forked = program.last_wire;

	/* The first allocations may come before libc has set up the environment. */
	if ((!is_forked && !environment) ||
	    __atomic_exchange_n(&process.started, true, __ATOMIC_ACQUIRE))
		return;
	if (!is_forked && !wire_setup__read(&program.setup, environment))
		return;

	if (try_to_connect(is_forked)) {
		store_release(&process.wire, program.last_wire);
	} else if (program.last_wire && !program.last_wire->child_lost_at) {
		/* Our calls of free() will not be seen, so the parent's blocks would mislead. */
		bool has_clock = program.setup.clock == WIRE_CLOCK_TSC && !program.stopped_by;

		store_release(&program.last_wire->child_lost_at, has_clock ? process__time() : 1);
	}
}

void process__stop(enum heap_obstacle obstacle)
{
	struct wire *wire;

	process__start(environ);
	wire = __atomic_exchange_n(&process.wire, NULL, __ATOMIC_ACQ_REL);
	if (wire)
		store_release(&wire->magic, WIRE_MAGIC + obstacle);
	program.stopped_by = obstacle;
}

void process__expect_filter(bool is_guess)
{
	process__start(environ);
	program.filter_is_guess = is_guess && (program.filter_is_guess || !program.is_filtered);
	program.is_filtered = true;
	/* clock_gettime() may be a system call. */
	if (program.setup.clock != WIRE_CLOCK_TSC)
		process__stop(HEAP_NO_CLOCK);
}

bool process__guess_is_wrong(void)
{
	struct wire *wire = load_acquire(&process.wire);
	u64 since;

	if (!program.filter_is_guess || !wire)
		return false;
	since = process__time();
	store_release(&wire->filter, WIRE_FILTER_ASKED);
	while (load_acquire(&wire->filter) == WIRE_FILTER_ASKED &&
	       READ_ONCE(wire->magic) == WIRE_MAGIC && process__time() - since < ANSWER_TICKS)
		__builtin_ia32_pause();
	if (load_acquire(&wire->filter) != WIRE_FILTER_NONE)
		program.filter_is_guess = false;
	return program.filter_is_guess;
}

void process__forget_code(void)
{
	struct wire *wire = load_acquire(&process.wire);

	/* This changes bits that no address has. */
	__atomic_fetch_add(&program.unload_hash, 0x9e3779b97f4a7c15ULL, __ATOMIC_RELAXED);
	if (wire)
		__atomic_fetch_add(&wire->epoch, 1, __ATOMIC_RELAXED);
}
