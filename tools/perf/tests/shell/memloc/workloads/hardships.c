// SPDX-License-Identifier: GPL-2.0
/*
 * What is hard on the memory that a program shares with the recorder of --heap.
 * usage: hardships MILLISECONDS SCENARIO...
 */
#include <poll.h>
#include <setjmp.h>
#include <ucontext.h>
#include <sys/prctl.h>
#include "sites.h"

/* Places in struct wire and struct wire_chunk, and their sizes, in words. */
#define RETURNS		8
#define QUESTIONS	15
#define TAKEN		24
#define CHUNKS		4096
#define CHUNK_WORDS	1024
#define FIRST_EVENT	8

/* Raw clone() hides a child's pid, and next to a silent sibling its time says nothing. */
static void strangers(void)
{
	int alive[2];

	if (pipe(alive))
		abort();
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) {
		close(alive[1]);
		_exit(read(alive[0], alive, 1));
	}
	for (int i = 0; i < 20; i++, wait(NULL)) {
		long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

		for (double end = cpu_seconds() + duration / 8; cpu_seconds() < end;)
			free(make_small(NULL, SIZE));
		if (!child)
			_exit(0);
	}
}

static void use_survivors(void *arg)
{
	long **blocks = arg;

	use_kept(blocks[0], SIZE, 64);
	use_even(blocks[1], SIZE, 64);
}

/* Sends @signal to perf, and then allocates more than the shared memory can hold. */
static void outrun(int signal)
{
	long *blocks[2] = { make_kept(NULL, SIZE), make_first(NULL, SIZE) };
	pid_t perf = getppid();

	kill(perf, signal);
	churn(2000000);
	free(blocks[1]);
	blocks[1] = make_even(NULL, SIZE);
	if (signal == SIGSTOP)
		kill(perf, SIGCONT);
	repeat(use_survivors, blocks);
}

static void stop(void)
{
	outrun(SIGSTOP);
}

static void slay(void)
{
	outrun(SIGKILL);
}

/* Prints the least that any of ten children took to allocate, in ticks, with perf gone. */
static void orphans(void)
{
	uint64_t *least = mmap(NULL, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	slay();
	*least = UINT64_MAX;
	for (int i = 0; i < 10; i++, wait(NULL)) {
		if (!fork()) {
			uint64_t start = __builtin_ia32_rdtsc(), ticks;

			churn(1);
			ticks = __builtin_ia32_rdtsc() - start;
			*least = ticks < *least ? ticks : *least;
			_exit(0);
		}
	}
	printf("%lu\n", *least);
}

static sigjmp_buf way_out;

/* To leave the allocator itself would break it. Only we and perf's library lie at 0x55... */
static void jump_out(int signal, siginfo_t *info, void *context)
{
	if (((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] >> 40 == 0x55)
		siglongjmp(way_out, 1);
}

static void jumps(void)
{
	static int nr;

	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = jump_out, .sa_flags = SA_SIGINFO },
		  NULL);
	nr += sigsetjmp(way_out, 1);
	ualarm(50, 50);
	for (int i = 0; nr < 2000 && i < 5000000; i++)
		free(make_grown(make_small(NULL, SIZE), i % 64 ? 2 * SIZE : 8 * SIZE));
	signal(SIGALRM, SIG_IGN);
	ualarm(0, 0);
}

#define TRAP_FLAG	0x100

/* Leaves some way into perf's report that the allocator has returned. */
static void step_out(int signal, siginfo_t *info, void *context)
{
	static int steps = -1;

	if (((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] >> 44 == 7)
		steps = 0;
	else if (steps >= 0 && ++steps == 100)
		siglongjmp(way_out, 1);
}

/* It goes on deeper in the stack, as a handler would that is still to return. */
static void abandoned(void)
{
	void *block = make_grown(make_small(NULL, SIZE), 8 * SIZE);

	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = step_out, .sa_flags = SA_SIGINFO },
		  NULL);
	if (!sigsetjmp(way_out, 1)) {
		__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
		make_grown(block, 16 * SIZE);
		abort();
	}
	asm volatile("" : : "r"(__builtin_alloca(getpagesize())) : "memory");
	reused();
	asm volatile("" : : : "memory");
}

static pthread_barrier_t gathered;

static void *idle(void *arg)
{
	churn(1);
	pthread_barrier_wait(&gathered);
	pause();
	return NULL;
}

static void gather(int nr_threads)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 16 * PAGE);
	pthread_barrier_init(&gathered, NULL, nr_threads + 1);
	for (int i = 0; i < nr_threads; i++) {
		if (pthread_create(&thread, &attr, idle, NULL))
			abort();
	}
	pthread_barrier_wait(&gathered);
}

/* More threads than the shared memory has chunks. */
static void crowd(void)
{
	gather(4300);
}

/* The same in children, of which each has few enough to give every thread a chunk. */
static void families(void)
{
	int ready[2], alive[2];
	char byte;

	if (pipe(ready) || pipe(alive))
		abort();
	for (int i = 0; i < 18; i++) {
		if (!fork()) {
			close(alive[1]);
			gather(256);
			_exit(write(ready[1], "", 1) + read(alive[0], &byte, 1));
		}
		if (read(ready[0], &byte, 1) != 1)
			abort();
	}
}

/* libc frees this text when the thread ends, after all destructors. */
static void *leave_text(void *arg)
{
	return strerror(-1);
}

/* No two of these threads have the same pthread_t. */
static void burst(void)
{
	char *stacks = mmap(NULL, 20000 * 64 + 64 * PAGE, RW, ANONYMOUS, -1, 0);
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	for (int i = 0; i < 20000; i++) {
		pthread_attr_setstack(&attr, stacks + i * 64, 64 * PAGE);
		pthread_create(&thread, &attr, leave_text, NULL);
		pthread_join(thread, NULL);
	}
}

static APART void many_sites(void)
{
	asm volatile("push %%rbx; mov %%rsp, %%rbx; sub $128, %%rsp; and $-16, %%rsp\n"
		     ".rept 70000; mov $8, %%edi; call *%0; .endr\n"
		     "mov %%rbx, %%rsp; pop %%rbx"
		     :: "r"(malloc)
		     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
}

static void find_shared_memory(long **start, long **end)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	do {
		if (!fgets(line, sizeof(line), maps))
			abort();
	} while (!strstr(line, "memfd:") || sscanf(line, "%p-%p", start, end) != 2);
	fclose(maps);
}

/* A wild write, at its worst: random bytes all over the memory shared with perf. */
static void scribble(void)
{
	long *start, *end;

	find_shared_memory(&start, &end);
	for (long *word = start; word < end; word += 1 + (word > start + PAGE) * 63)
		*word = random() << 33 ^ random();
}

/* Goes on in a child of a daemon that has outlived perf. A write to that memory kills it. */
static void outlive(void)
{
	struct pollfd perf = { syscall(SYS_pidfd_open, getppid(), 0), POLLIN };
	long *start, *end;

	if (perf.fd < 0 || fork())
		_exit(7);
	poll(&perf, 1, -1);
	if (fork())
		_exit(0);
	find_shared_memory(&start, &end);
	mprotect(start, (end - start) * sizeof(long), PROT_READ);
}

/* A child makes it seem that all chunks are in use, and that the recorder is getting on. */
static void hog(void)
{
	long *wire, *end;
	pid_t child;

	find_shared_memory(&wire, &end);
	child = fork();
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	do {
		memset(wire + TAKEN, 0xff, CHUNKS / 8);
		__atomic_fetch_add(&wire[RETURNS], 2, __ATOMIC_SEQ_CST);
	} while (!child);
	alarm(20);
	churn(2000000);
	kill(child, SIGKILL);
}

/* Prints how often the library has had to wait for perf's word that it may make system calls. */
static void questions(void)
{
	long *wire, *end;

	find_shared_memory(&wire, &end);
	if (!fork()) {
		churn(1);
		_exit(0);
	}
	wait(NULL);
	printf("%ld\n", wire[QUESTIONS]);
}

/*
 * As for a real-time thread on perf's CPU, perf runs only while this sleeps. Prints the least,
 * over the bursts after the first, of the longest stall in each, in ms of CPU time.
 */
static void bursts(void)
{
	double least = 1e9;
	long *wire, *end;

	find_shared_memory(&wire, &end);
	for (int i = 0; i < 3; i++) {
		double longest = 0;

		kill(getppid(), SIGSTOP);
		for (int j = 0; j < 2000; j++) {
			double took = -cpu_seconds();

			churn(1000);
			took += cpu_seconds();
			longest = took > longest ? took : longest;
		}
		kill(getppid(), SIGCONT);
		least = i && longest < least ? longest : least;
		while (__atomic_load_n(&wire[TAKEN + CHUNKS / 128], __ATOMIC_RELAXED))
			usleep(1000);
	}
	printf("%.0f\n", least * 1000);
}

static uint64_t any_number(void)
{
	uint64_t bits = (uint64_t)random() << 33 ^ random();

	return random() % 2 ? bits >> random() % 64 : ~(bits >> random() % 64);
}

/* Returns its length. The kinds are those of enum wire_kind, from WIRE_FREE on. */
static int forge_event(long *words)
{
	static const int lengths[] = { 1, 1, 2, 4, 3, 3, 3, 3, 3, 4, 4, 4, 4 };
	int kind = random() % 13;

	for (int i = 0; i < 4; i++)
		words[i] = any_number();
	words[0] = words[0] << 4 | (kind + 2);
	/* The depth of a WIRE_STACK. */
	if (kind + 2 == 5)
		words[1] = 2;
	return lengths[kind];
}

/* Makes up events, of its own and of processes that never were. Its blocks take perf 50M. */
static void forge(void)
{
	long *wire, *end;

	find_shared_memory(&wire, &end);
	for (int i = 64; i < 64 + CHUNKS / 2; i++) {
		long *chunk = end - (CHUNKS - i) * CHUNK_WORDS, used = 1;

		/* The member's id, parent, start, and so on. */
		for (int j = 1; j < 6; j++)
			chunk[j] = i % 2 ? any_number() : 0;
		chunk[6] = i % 2 ? (uint32_t)-i : 0;
		chunk[FIRST_EVENT] = __builtin_ia32_rdtsc() << 4 | 1;
		while (used < CHUNK_WORDS - FIRST_EVENT - 4)
			used += forge_event(chunk + FIRST_EVENT + used);
		/* It is closed. */
		chunk[0] = 1L << 32 | used;
		__atomic_fetch_or(&wire[TAKEN + i / 64], 1UL << i % 64, __ATOMIC_RELEASE);
	}
}

const struct scenario scenarios[] = {
	SCENARIO(interleaved), SCENARIO(reused), SCENARIO(threads), SCENARIO(strangers),
	SCENARIO(stop), SCENARIO(slay), SCENARIO(orphans), SCENARIO(jumps), SCENARIO(crowd),
	SCENARIO(abandoned), SCENARIO(questions), SCENARIO(bursts),
	SCENARIO(families), SCENARIO(burst), SCENARIO(many_sites), SCENARIO(scribble),
	SCENARIO(outlive), SCENARIO(hog), SCENARIO(forge), {}
};
