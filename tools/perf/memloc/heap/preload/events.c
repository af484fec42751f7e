// SPDX-License-Identifier: GPL-2.0
/* Writes each thread's events into the memory that is shared with the recorder. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <linux/time64.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/events.h"
#include "memloc/heap/preload/next.h"

#define WRITER_BITS	14
/* A thread's writer is among this many, from where its hash points. */
#define WRITER_WINDOW	32
/* With all chunks taken, a thread waits for the recorder for MAX_SLEEPS times SLEEP_NS. */
#define SLEEP_NS		(250 * NSEC_PER_USEC)
#define MAX_SLEEPS		800
#define PREFETCH_WORDS	32
/* glibc allocates memory for the values of later keys. */
#define FREE_KEYS	32

/* Before glibc 2.34, a program without threads does not have these. */
#pragma weak pthread_key_create
#pragma weak pthread_setspecific
#pragma weak pthread_getcpuclockid

/**
 * struct writer - What a thread would keep in thread-local storage.
 * @thread: The address of the thread's control block, or 0 if the writer is free.
 * @chunk: The chunk that it fills, or NULL.
 * @room: How many words of that are left.
 * @busy: It is writing. An event that comes now is from a signal handler.
 * @last_time: The time of its last event.
 * @stack: The part of its stack that is known to be readable.
 * @unmaps: What process.unmaps was when @stack was last started afresh.
 */
struct writer {
	u64			thread;
	struct wire_chunk	*chunk;
	u32			room, busy;
	u64			last_time;
	struct bounds		stack;
	u64			unmaps;
} __aligned(64);

/**
 * struct process_state - What fork() must not hand down. The kernel zeroes it in the child,
 * which then connects by itself, however it was forked.
 * @wire: The shared memory, or NULL if nothing is recorded.
 * @started: Connecting has been tried.
 * @gave_up_at: One more than the wire's @returns when a thread last waited in vain.
 * @unmaps: Counts the calls of munmap(), any of which may have removed a stack.
 * @writers: A hash table, by thread.
 */
static struct process_state {
	struct wire	*wire;
	u64		started, gave_up_at;
	u64		unmaps;
	struct writer	writers[(1 << WRITER_BITS) + WRITER_WINDOW];
} __aligned(PAGE_BYTES) process;

/**
 * struct program - What lasts until exec.
 * @setup: What the recorder has said.
 * @last_wire: The shared memory of this process or of an ancestor.
 * @exit_key: Its destructor tells of the end of a thread.
 * @has_exit_key: @exit_key can be used.
 * @binds_deeply: It has loaded a library with RTLD_DEEPBIND.
 * @is_filtered: It has asked for a seccomp filter.
 */
static struct program {
	struct wire_setup	setup;
	struct wire		*last_wire;
	pthread_key_t		exit_key;
	bool			has_exit_key, binds_deeply, is_filtered;
} program;

static __always_inline u64 now(void)
{
	struct timespec time;

	if (likely(program.setup.clock == WIRE_CLOCK_TSC))
		return __builtin_ia32_rdtsc();
	clock_gettime(program.setup.clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static __always_inline u64 this_thread(void)
{
	u64 thread;

	asm("mov %%fs:0, %0" : "=r"(thread));
	return thread;
}

/* The id of a thread's CPU clock holds the thread's id, which saves a system call. */
static u64 this_tid(void)
{
	clockid_t clock;

	if (!pthread_getcpuclockid || pthread_getcpuclockid(this_thread(), &clock))
		return sys(gettid, 0);
	return ~(clock >> 3);
}

static __always_inline struct writer *first_writer(u64 thread)
{
	return &process.writers[wire__hash(thread, WRITER_BITS)];
}

static struct writer *find_writer(u64 thread, u64 owner)
{
	struct writer *first = first_writer(thread);

	for (struct writer *writer = first; writer < first + WRITER_WINDOW; writer++) {
		if (load_acquire(&writer->thread) == owner)
			return writer;
	}
	return NULL;
}

static void writer__close_chunk(struct writer *writer)
{
	if (writer->chunk)
		store_release(&writer->chunk->closed, true);
	writer->chunk = NULL;
	writer->room = 0;
}

/* If the thread frees more after this, its successor on the same stack inherits the writer. */
static void end_thread(void *value __maybe_unused)
{
	struct writer *writer = find_writer(this_thread(), this_thread());

	if (!writer)
		return;
	writer->busy = true;
	barrier();
	writer__close_chunk(writer);
	writer->stack = (struct bounds){};
	barrier();
	writer->busy = false;
	store_release(&writer->thread, 0);
}

static void note_filter(u64 time)
{
	program.is_filtered = true;
	if (program.last_wire && !program.last_wire->filtered_since)
		store_release(&program.last_wire->filtered_since, time);
}

void events__start(char * const *environment)
{
	struct wire_hello hello = { .forked = !!program.last_wire };
	struct wire *wire;

	/* The first allocations may come before libc has set up the environment. */
	if ((!hello.forked && !environment) ||
	    __atomic_exchange_n(&process.started, true, __ATOMIC_ACQUIRE))
		return;
	if (!hello.forked && !wire_setup__read(&program.setup, environment))
		return;
	/* A filter that came by a raw system call is of unknown age. */
	if (program.is_filtered || wire_setup__has_new_filter(&program.setup))
		return note_filter(1);

	hello.obstacle = program.binds_deeply ? HEAP_DEEP_BINDING : next__obstacle();
	if (sys(madvise, &process, sizeof(process), MADV_WIPEONFORK) || !stacks__init())
		hello.obstacle = HEAP_NO_ROOM;
	hello.time = now();
	wire = wire__connect(&program.setup, &hello, program.last_wire);
	if (!wire)
		return;

	if (!hello.forked && pthread_key_create &&
	    !pthread_key_create(&program.exit_key, end_thread))
		program.has_exit_key = program.exit_key < FREE_KEYS;
	program.last_wire = wire;
	stacks__share(wire->calls);
	store_release(&process.wire, wire);
}

static void give_up(enum heap_obstacle obstacle)
{
	struct wire *wire;

	events__start(environ);
	wire = load_acquire(&process.wire);
	if (wire)
		store_release(&wire->magic, WIRE_MAGIC + obstacle);
}

void events__stop_for_deep_binding(void)
{
	give_up(HEAP_DEEP_BINDING);
	program.binds_deeply = true;
}

void events__stop_for_strict_seccomp(void)
{
	give_up(HEAP_STRICT_SECCOMP);
	store_release(&process.wire, NULL);
	end_thread(NULL);
}

bool events__have_filter(void)
{
	return program.is_filtered;
}

void events__expect_filter(void)
{
	events__start(environ);
	note_filter(program.last_wire ? now() : 0);
}

struct bounds events__shared_memory(void)
{
	struct wire *wire = program.last_wire;

	return (struct bounds){ (u64)wire, wire ? (u64)(wire + 1) : 0 };
}

static noinline struct writer *claim_writer(u64 thread)
{
	struct writer *writer;

	if (!process.started)
		events__start(environ);
	if (!load_acquire(&process.wire))
		return NULL;

	writer = find_writer(thread, thread);
	while (!writer && (writer = find_writer(thread, 0))) {
		if (!__sync_bool_compare_and_swap(&writer->thread, 0, thread))
			writer = NULL;
	}
	return writer;
}

static struct wire_chunk *take_chunk(struct wire *wire)
{
	for (int i = 0; i < WIRE_CHUNKS / 64; i++) {
		u64 taken = load_acquire(&wire->taken[i]);

		for (int tries = 0; ~taken && tries < 64; tries++) {
			int bit = __builtin_ctzll(~taken);

			/* Pairs with the recorder's release, after it has emptied the chunk. */
			taken = __atomic_fetch_or(&wire->taken[i], 1ULL << bit, __ATOMIC_ACQUIRE);
			if (!(taken & 1ULL << bit))
				return &wire->chunks[i * 64 + bit];
		}
	}
	return NULL;
}

/* After one timeout, no thread waits again until the recorder has handed a chunk back. */
static noinline bool writer__next_chunk(struct writer *writer)
{
	const struct timespec pause = { .tv_nsec = SLEEP_NS };
	struct wire *wire = process.wire;

	writer__close_chunk(writer);
	for (int sleeps = 0; wire; sleeps++) {
		u64 returns = load_acquire(&wire->returns);

		if (process.gave_up_at == returns + 1 || READ_ONCE(wire->magic) != WIRE_MAGIC)
			break;
		writer->chunk = take_chunk(wire);
		if (writer->chunk) {
			writer->room = WIRE_CHUNK_WORDS;
			if (program.has_exit_key)
				pthread_setspecific(program.exit_key, writer);
			return true;
		}
		if (sleeps >= MAX_SLEEPS) {
			process.gave_up_at = returns + 1;
			break;
		}
		sys(nanosleep, &pause);
	}
	return false;
}

/* Tells the recorder which of the blocks that it knows may be gone. */
static noinline void drop(enum wire_kind kind, u64 addr)
{
	struct wire *wire = process.wire;
	u64 time, bit = wire__doubt_bit(addr);

	if (!wire)
		return;
	time = now();
	if (!wire->first_drop)
		wire->first_drop = time;
	wire->last_drop = time;
	/* Threads may miss each other's counts, which is cheaper than taking turns. */
	wire->dropped++;

	if (kind == WIRE_UNMAP || kind == WIRE_ENTER_REMAP || kind == WIRE_MAP)
		wire->last_dropped_unmap = time;
	else if ((kind == WIRE_FREE || kind == WIRE_ENTER) &&
		 !(wire->doubted[bit / 64] & 1ULL << bit % 64))
		__atomic_fetch_or(&wire->doubted[bit / 64], 1ULL << bit % 64, __ATOMIC_RELEASE);
}

static __always_inline void add(enum wire_kind kind, u64 addr, u64 size,
				const struct caller *caller)
{
	const unsigned int nr_words = wire_kind__words(kind);
	const unsigned int most_words = nr_words + (caller ? wire_stack__words(WIRE_MAX_DEPTH) : 0);
	struct writer *writer = first_writer(this_thread());
	struct wire_chunk *chunk;
	unsigned int depth = 0, used;
	u64 *words, time;

	if (unlikely(writer->thread != this_thread()))
		writer = claim_writer(this_thread());
	if (unlikely(!writer || writer->busy))
		return drop(kind, addr);

	writer->busy = true;
	barrier();
	if (unlikely(writer->room < most_words) && !writer__next_chunk(writer)) {
		writer->busy = false;
		return drop(kind, addr);
	}
	chunk = writer->chunk;
	used = WIRE_CHUNK_WORDS - writer->room;
	words = &chunk->words[used];
	/* The recorder has read these lines on another CPU. */
	__builtin_prefetch(words + PREFETCH_WORDS, 1);

	/* No two events of a thread have the same time, so that its chunks merge in order. */
	time = now();
	time = time > writer->last_time ? time : writer->last_time + 1;
	writer->last_time = time;

	if (caller) {
		if (unlikely(writer->unmaps != process.unmaps)) {
			writer->unmaps = process.unmaps;
			writer->stack = (struct bounds){};
		}
		depth = stacks__walk(caller, &writer->stack, size, time, (u16 *)&words[nr_words]);
	}

	words[0] = time << WIRE_KIND_BITS | kind;
	words[1] = addr;
	if (nr_words > 2)
		words[2] = (u64)depth << WIRE_SIZE_BITS |
			   (size < WIRE_MAX_SIZE ? size : WIRE_MAX_SIZE);
	if (nr_words > 3)
		words[3] = this_tid();
	used += nr_words + wire_stack__words(depth);
	writer->room = WIRE_CHUNK_WORDS - used;
	store_release(&chunk->used, used);
	barrier();
	writer->busy = false;
}

void events__free(const void *addr)
{
	add(WIRE_FREE, (u64)addr, 0, NULL);
}

void events__alloc(const void *addr, u64 size, const struct caller *caller)
{
	add(WIRE_ALLOC, (u64)addr, size, caller);
}

void events__add(enum wire_kind kind, const void *addr, u64 size, const struct caller *caller)
{
	if (kind == WIRE_UNMAP)
		__atomic_fetch_add(&process.unmaps, 1, __ATOMIC_RELAXED);
	add(kind, (u64)addr, size, caller);
}
