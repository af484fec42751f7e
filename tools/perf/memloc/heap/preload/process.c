// SPDX-License-Identifier: GPL-2.0
/* Begins and ends the recording of a process. */
#include <pthread.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/process.h"

/* Every glibc's struct pthread has at least this many bytes. */
#define CONTROL_BLOCK_SIZE	2048
/* About 3 s. Next to a real-time thread that spins, the kernel runs others once a second. */
#define ANSWER_TICKS		0x200000000

/* Another libc does not have it. */
#pragma weak __libc_stack_end
extern void *__libc_stack_end;
/* Before glibc 2.34, a program without threads does not have it. */
#pragma weak pthread_getcpuclockid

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

/* The id of a thread's CPU clock holds the thread's id. */
u32 this_tid(void)
{
	clockid_t clock;

	return pthread_getcpuclockid && !pthread_getcpuclockid(this_thread(), &clock) ?
	       ~(clock >> 3) : 0;
}

static void connect(char * const *environment)
{
	struct wire_hello hello = {};

	if (!wire_setup__read(&program.setup, environment))
		return;
	if (wire_setup__may_have_new_filter(&program.setup))
		return;

	program.is_padded = limit__is_padded(RLIMIT_AS) || limit__is_padded(RLIMIT_DATA);
	hello.obstacle = next__obstacle();
	if (sys(madvise, &process, sizeof(process), MADV_WIPEONFORK))
		hello.obstacle = HEAP_NO_ROOM;
	if (hello.obstacle != HEAP_OTHER_LIBC)
		program.stack_field = find_stack_field();
	program.clock_offset = wire_setup__clock_offset(&program.setup);
	hello.time = process__time();
	program.wire = wire__connect(&program.setup, &hello);
	process.is_first = true;
}

static void join(struct wire *wire)
{
	struct wire_member *member = &process.member;

	if (program.may_shift_clock && program.setup.clock != WIRE_CLOCK_TSC &&
	    process__may_call(/*may_be_vforked=*/false))
		program.clock_offset = wire_setup__clock_offset(&program.setup);
	member->id = __atomic_add_fetch(&wire->members, 1, __ATOMIC_RELAXED);
	member->parent = program.last_member;
	member->started = process__time();
	member->forked_after = program.last_fork;
	member->tid = this_tid();
	program.last_member = member->id;
}

void process__start(char * const *environment)
{
	/* The first allocations may come before libc has set up the environment. */
	if ((!program.wire && !environment) ||
	    __atomic_exchange_n(&process.started, true, __ATOMIC_ACQUIRE) || program.stopped_by)
		return;
	if (program.wire)
		join(program.wire);
	else
		connect(environment);
	store_release(&process.wire, program.wire);
}

struct wire_chunk *process__take_chunk(struct wire *wire)
{
	for (int i = 0; i < WIRE_CHUNKS / 64; i++) {
		u64 taken = load_acquire(&wire->taken[i]);

		for (int tries = 0; ~taken && tries < 64; tries++) {
			int bit = __builtin_ctzll(~taken);

			/* Pairs with the recorder's release, after it has emptied the chunk. */
			taken = __atomic_fetch_or(&wire->taken[i], 1ULL << bit, __ATOMIC_ACQUIRE);
			if (!(taken & 1ULL << bit)) {
				wire->chunks[i * 64 + bit].member = process.member;
				return &wire->chunks[i * 64 + bit];
			}
		}
	}
	return NULL;
}

void process__stop(enum heap_obstacle obstacle)
{
	struct wire_chunk *last;
	struct wire *wire;

	process__start(environ);
	wire = __atomic_exchange_n(&process.wire, NULL, __ATOMIC_ACQ_REL);
	program.stopped_by = obstacle;
	if (!wire)
		return;
	process.member.obstacle = obstacle;
	last = process__take_chunk(wire);
	if (last)
		store_release(&last->closed, true);
	else
		store_release(&wire->magic, WIRE_MAGIC + obstacle);
	__atomic_fetch_add(&wire->round, 1, __ATOMIC_SEQ_CST);
}

void process__expect_filter(void)
{
	process__start(environ);
	program.is_filtered = true;
	/* clock_gettime() may be a system call. */
	if (program.setup.clock != WIRE_CLOCK_TSC)
		process__stop(HEAP_NO_CLOCK);
}

bool process__may_call(bool may_be_vforked)
{
	struct wire *wire = program.wire;
	u64 question;

	if (program.is_filtered || program.stopped_by == HEAP_NO_CLOCK || !wire ||
	    READ_ONCE(wire->magic) != WIRE_MAGIC ||
	    READ_ONCE(wire->unanswered) > READ_ONCE(wire->answered))
		return false;

	question = __atomic_add_fetch(&wire->questions, 1, __ATOMIC_SEQ_CST);
	for (u64 since = process__time(); load_acquire(&wire->answered) < question;
	     __builtin_ia32_pause()) {
		if (process__time() - since > ANSWER_TICKS) {
			WRITE_ONCE(wire->unanswered, question);
			return false;
		}
	}
	if (process.is_first && !may_be_vforked)
		return READ_ONCE(wire->first_unfiltered) >= question;
	return READ_ONCE(wire->unfiltered) >= question;
}

void process__forget_code(void)
{
	struct wire *wire = load_acquire(&process.wire);

	/* This changes bits that no address has. */
	__atomic_fetch_add(&program.unload_hash, 0x9e3779b97f4a7c15ULL, __ATOMIC_RELAXED);
	if (wire)
		wire__new_epoch(wire);
}
