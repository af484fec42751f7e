// SPDX-License-Identifier: GPL-2.0
/*
 * The ways in which programs use their heap.
 * usage: allocs MILLISECONDS SCENARIO...
 */
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <ucontext.h>
#include <sys/resource.h>
#include "sites.h"
#include "two_cpus.h"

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

const struct scenario scenarios[] = {
	SCENARIO(interleaved), SCENARIO(reused), SCENARIO(threads), SCENARIO(resized),
	SCENARIO(forked), SCENARIO(mapped), SCENARIO(coroutine), SCENARIO(counted),
	SCENARIO(bare), SCENARIO(neighbours), SCENARIO(transcript), SCENARIO(batches),
	SCENARIO(pipeline), SCENARIO(cut_off), SCENARIO(tables), SCENARIO(trees), {}
};
