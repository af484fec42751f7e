// SPDX-License-Identifier: GPL-2.0
/*
 * Heap blocks whose sites are known: what make_X() allocates, only use_X() accesses.
 * usage: allocs MILLISECONDS SCENARIO...
 */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include "two_cpus.h"

/* gcc would also merge functions that are alike. */
#ifdef __clang__
#define APART		__attribute_noinline__
#else
#define APART		__attribute__((noipa))
#endif

#define SIZE		256
#define PAGE		4096
#define ANONYMOUS	(MAP_PRIVATE | MAP_ANONYMOUS)
#define RW		(PROT_READ | PROT_WRITE)

/* The empty statement keeps the call from becoming a jump, which would leave no frame. */
#define SITE(name, call)							\
	static APART void *make_##name(void *old, size_t size)			\
	{									\
		void *block = call;						\
										\
		asm volatile("" : "+r"(block));					\
		return block;							\
	}									\
										\
	static APART void use_##name(long *block, size_t size, int passes)	\
	{									\
		while (passes--) {						\
			for (size_t i = 0; i < size / sizeof(long); i++)	\
				asm volatile("incq %0" : "+m"(block[i]));	\
		}								\
	}

static double duration;

static APART void *xmalloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

static void *xmemalign(size_t size)
{
	void *block;

	return posix_memalign(&block, 64, size) ? NULL : block;
}

SITE(first, xmalloc(size))
SITE(second, xmalloc(size))
SITE(third, xmalloc(size))
SITE(odd, malloc(size))
SITE(even, malloc(size))
SITE(cleared, calloc(1, size))
SITE(posix, xmemalign(size))
SITE(c11, aligned_alloc(64, size))
SITE(sent, malloc(size))
SITE(local, malloc(size))
SITE(small, malloc(size))
SITE(grown, realloc(old, size))
SITE(parents, malloc(size))
SITE(later, malloc(size))
SITE(mapped, mmap(NULL, size, RW, ANONYMOUS, -1, 0))
SITE(inset, mmap(old, size, RW, ANONYMOUS | MAP_FIXED, -1, 0))
SITE(moved, mremap(old, 4 * PAGE, size, MREMAP_MAYMOVE))
SITE(kept, malloc(size))
SITE(elsewhere, malloc(size))
SITE(early, malloc(size))
SITE(late, malloc(size))
SITE(handed, malloc(size))
SITE(table, realloc(old, size))
SITE(left, malloc(size))
SITE(right, malloc(size))

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void repeat(void step(void *), void *arg)
{
	for (double end = cpu_seconds() + duration; cpu_seconds() < end;) {
		for (int i = 0; i < 64; i++)
			step(arg);
	}
}

static void use_neighbours(void *arg)
{
	long **blocks = arg;

	for (int i = 0; i < 300; i += 3) {
		use_first(blocks[i], SIZE, 1);
		use_second(blocks[i + 1], SIZE, 2);
		use_third(blocks[i + 2], SIZE, 4);
	}
}

static void interleaved(void)
{
	long *blocks[300];

	for (int i = 0; i < 300; i += 3) {
		blocks[i] = make_first(NULL, SIZE);
		blocks[i + 1] = make_second(NULL, SIZE);
		blocks[i + 2] = make_third(NULL, SIZE);
	}
	repeat(use_neighbours, blocks);
}

#define USE_ONCE(name)	do {				\
	long *block = make_##name(NULL, SIZE);		\
							\
	use_##name(block, SIZE, 8);			\
	free(block);					\
} while (0)

static void reuse_once(void *arg)
{
	USE_ONCE(odd);
	USE_ONCE(even);
	USE_ONCE(cleared);
	USE_ONCE(posix);
	USE_ONCE(c11);
}

static void reused(void)
{
	repeat(reuse_once, NULL);
}

/* Each thread frees what the other one has left here, and then gets the address back. */
static void swap_once(void *arg)
{
	static long *shelf[16];
	long *block = make_sent(NULL, SIZE);

	block = __atomic_exchange_n(&shelf[++*(unsigned int *)arg % 16], block, __ATOMIC_ACQ_REL);
	if (block)
		use_sent(block, SIZE, 8);
	free(block);
	USE_ONCE(local);
}

static void *swap_blocks(void *arg)
{
	repeat(swap_once, &(unsigned int){ 0 });
	return NULL;
}

static void threads(void)
{
	pthread_t other;

	pthread_create(&other, NULL, swap_blocks, NULL);
	swap_blocks(NULL);
	pthread_join(other, NULL);
}

/* So fast that most events go without a time. Two sites take turns at the same addresses. */
static void swap_batches(void *arg)
{
	long *blocks[40];

	for (int i = 0; i < 40; i++)
		use_early(blocks[i] = make_early(NULL, 48), 48, 8);
	for (int i = 0; i < 40; i++)
		free(blocks[i]);
	for (int i = 0; i < 40; i++)
		use_late(blocks[i] = make_late(NULL, 48), 48, 8);
	for (int i = 0; i < 40; i++) {
		use_late(blocks[i], 48, 4);
		free(blocks[i]);
	}
}

static void batches(void)
{
	repeat(swap_batches, NULL);
}

#define HANDED_OVER	300000

static void *consume(void *arg)
{
	long **shelf = arg, *block;

	for (int i = 0; i < HANDED_OVER; i++) {
		while (!(block = __atomic_exchange_n(&shelf[i % 1024], NULL, __ATOMIC_ACQ_REL)))
			sched_yield();
		use_handed(block, 48, 8);
		free(block);
	}
	return NULL;
}

/* One thread only frees, and so has no times at all, while the other gets the addresses back. */
static void pipeline(void)
{
	static long *shelf[1024];
	pthread_t other;

	pthread_create(&other, NULL, consume, shelf);
	for (int i = 0; i < HANDED_OVER; i++) {
		long *block = make_handed(NULL, 48);

		while (__atomic_load_n(&shelf[i % 1024], __ATOMIC_ACQUIRE))
			sched_yield();
		__atomic_store_n(&shelf[i % 1024], block, __ATOMIC_RELEASE);
	}
	pthread_join(other, NULL);
}

static void grow_once(void *arg)
{
	long *block = make_small(NULL, SIZE);

	use_small(block, SIZE, 8);
	block = make_grown(block, 2 * SIZE);
	use_grown(block, 2 * SIZE, 8);
	free(block);
}

static void use_after_failure(void *block)
{
	use_small(block, SIZE, 8);
}

static void resized(void)
{
	long *block = make_small(NULL, SIZE);

	repeat(grow_once, NULL);
	if (!make_grown(block, SIZE_MAX / 2))
		repeat(use_after_failure, block);
}

static void use_inherited(void *block)
{
	use_parents(block, SIZE, 64);
}

static void use_replacement(void *block)
{
	use_later(block, SIZE, 64);
}

static void forked(void)
{
	long *block = make_parents(NULL, SIZE);
	pid_t child = fork();

	repeat(use_inherited, block);
	if (child) {
		waitpid(child, NULL, 0);
		return;
	}
	free(block);
	repeat(use_replacement, make_later(NULL, SIZE));
	_exit(0);
}

/* The children can open no socket. Only what is used before the free() is the parent's. */
static void cut_off(void)
{
	long *block = make_parents(NULL, SIZE);

	/* Neither this child nor its own knows its pid, as the recorder has it. */
	unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET);
	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) {
		wait(NULL);
		return;
	}
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){});
	free(malloc(1));
	if (fork()) {
		wait(NULL);
		_exit(0);
	}
	repeat(use_inherited, block);
	free(block);
	repeat(use_replacement, make_later(NULL, SIZE));
	_exit(0);
}

static void use_pieces(void *arg)
{
	void **pieces = arg;

	use_mapped(pieces[0], 4 * PAGE, 1);
	use_inset(pieces[0] + 4 * PAGE, 4 * PAGE, 1);
	use_mapped(pieces[0] + 8 * PAGE, 4 * PAGE, 1);
	use_moved(pieces[1], 8 * PAGE, 1);
}

static void mapped(void)
{
	void *pieces[2] = { make_mapped(NULL, 20 * PAGE) };

	make_inset(pieces[0] + 4 * PAGE, 4 * PAGE);
	pieces[1] = make_moved(pieces[0] + 12 * PAGE, 8 * PAGE);
	repeat(use_pieces, pieces);
}

static void use_on_own_stack(void *arg)
{
	USE_ONCE(elsewhere);
}

/* It returns to an address in the middle of a function, with no caller beyond that. */
static void coroutine_main(void)
{
	repeat(use_on_own_stack, NULL);
}

static void coroutine(void)
{
	/* This is no block, though use_elsewhere() reads it when it returns. */
	void *stack = (void *)syscall(SYS_mmap, NULL, 17 * PAGE, RW, ANONYMOUS, -1, 0);
	ucontext_t here, there;

	mprotect(stack + 16 * PAGE, PAGE, PROT_NONE);
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = 16 * PAGE };
	there.uc_link = &here;
	makecontext(&there, coroutine_main, 0);
	swapcontext(&here, &there);
}

static APART void churn(long count)
{
	while (count--)
		free(make_odd(NULL, SIZE));
}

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

/* One table that grows to the end, and one that is freed after as long. */
static void tables(void)
{
	long *kept = NULL, *freed = NULL;
	double end = cpu_seconds() + duration;

	for (size_t size = 64; size < 8 * PAGE; size += 64) {
		kept = make_grown(kept, size);
		freed = make_table(freed, size);
	}
	while (cpu_seconds() < end) {
		use_grown(kept, PAGE, 8);
		use_table(freed, PAGE, 8);
	}
	free(freed);
}

static APART void **make_tree(int depth)
{
	void **node = malloc(2 * sizeof(*node));

	node[0] = depth ? make_tree(depth - 1) : NULL;
	node[1] = depth ? make_tree(depth - 1) : NULL;
	return node;
}

static void trees(void)
{
	asm volatile("" :: "r"(make_tree(15)));
	asm volatile("" :: "r"(make_tree(16)));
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

/* Exact totals: 1000 blocks at once, and 8M that are never touched. */
static void counted(void)
{
	long *blocks[1000];

	for (int i = 0; i < 1000; i++)
		blocks[i] = make_third(NULL, 100 + i % 2 * 100);
	for (double end = cpu_seconds() + duration; cpu_seconds() < end;) {
		for (int i = 0; i < 1000; i++)
			use_third(blocks[i], 100, 16);
	}
	for (int i = 0; i < 1000; i++)
		free(blocks[i]);
	asm volatile("" :: "r"(make_kept(NULL, 8 << 20)));
}

static void bare(void)
{
	for (double end = cpu_seconds() + duration; cpu_seconds() < end;)
		churn(10000);
}

static void count_up(void *counter)
{
	for (int i = 0; i < 1000; i++)
		__atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
}

static void *count_for_a_while(void *counter)
{
	repeat(count_up, counter);
	return NULL;
}

/* Two threads, each with a counter of its own, in blocks that share a cache line. */
static void neighbours(void)
{
	long *left = make_left(NULL, 16), *right = make_right(NULL, 16);
	pthread_t other;

	while ((uintptr_t)left / 64 != (uintptr_t)(right + 1) / 64) {
		make_left(NULL, 32);
		left = make_left(NULL, 16);
		right = make_right(NULL, 16);
	}
	use_left(left, 16, 1);
	use_right(right, 16, 1);
	other = start_beside(count_for_a_while, right + 1);
	count_for_a_while(left);
	pthread_join(other, NULL);
}

static void *report_thread(void *arg)
{
	printf("in a thread %p\n", malloc(40));
	return NULL;
}

/* Prints all that a program can see of its allocator. */
static void transcript(void)
{
	pthread_t thread;
	void *block;

	for (size_t size = 0; size < 4 << 20; size = 3 * size + 1) {
		errno = EDOM;
		block = realloc(malloc(size), 2 * size + 1);
		printf("%p %zu %p %p ", block, malloc_usable_size(block), calloc(size, 2),
		       memalign(256, size));
		free(block);
		printf("%p %p errno %d\n", strdup("text"), make_mapped(NULL, PAGE), errno);
	}
	block = make_odd(NULL, SIZE_MAX / 2);
	printf("too large %p errno %d\n", block, errno);
	printf("odd alignment %d\n", posix_memalign(&block, 3, 8));
	pthread_create(&thread, NULL, report_thread, NULL);
	pthread_join(thread, NULL);
	printf("after it %p, next descriptor %d\n", malloc(40), dup(0));
}

int main(int argc, char **argv)
{
#define SCENARIO(name)	{ #name, name }
	static const struct {
		const char	*name;
		void		(*run)(void);
	} scenarios[] = {
		SCENARIO(interleaved), SCENARIO(reused), SCENARIO(threads), SCENARIO(resized),
		SCENARIO(forked), SCENARIO(mapped), SCENARIO(coroutine), SCENARIO(stop),
		SCENARIO(slay), SCENARIO(scribble), SCENARIO(counted), SCENARIO(bare),
		SCENARIO(neighbours), SCENARIO(transcript), SCENARIO(batches), SCENARIO(pipeline),
		SCENARIO(cut_off), SCENARIO(jumps), SCENARIO(crowd), SCENARIO(burst),
		SCENARIO(many_sites), SCENARIO(tables), SCENARIO(trees), SCENARIO(orphans),
		SCENARIO(families), SCENARIO(strangers), SCENARIO(outlive), {}
	};

	duration = atof(argv[1]) / 1000;
	for (int i = 2; i < argc; i++) {
		for (int j = 0; scenarios[j].name; j++) {
			if (!strcmp(argv[i], scenarios[j].name))
				scenarios[j].run();
		}
	}
	puts("done");
	return 7;
}
