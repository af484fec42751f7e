// SPDX-License-Identifier: GPL-2.0
/*
 * Allocations that are reached, or left, in unusual ways.
 *
 * usage: detours coroutines	one goes on after its neighbour's stack has been freed
 *        detours edges		stacks end at a guard page, and their unwind tables do not say so
 *        detours recursion	two stacks differ only in the middle of a recursion
 *        detours forks		a signal handler forks 100 children, which return from it
 *        detours steps		the same throughout perf's part of a thread's first free()
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* malloc() maps this much by itself, and free() unmaps it. */
#define STACK_SIZE	(256 * 1024)

static ucontext_t scheduler, upper, lower;
static sig_atomic_t is_child, nr_children, nr_failed, steps_left;

static inline void keep(void *pointer)
{
	asm volatile("" : : "r"(pointer) : "memory");
}

static __attribute__((noipa)) void allocate(void)
{
	void *block = malloc(32);

	keep(block);
	free(block);
}

static __attribute__((noipa)) void allocate_below(size_t gap)
{
	char *room = alloca(gap);

	keep(room);
	allocate();
	keep(room);
}

static void outlive(void)
{
	allocate();
	swapcontext(&lower, &scheduler);
	for (int i = 1; i < 200; i++)
		allocate_below(16 * i);
}

static void start(ucontext_t *context, void *stack, void (*function)(void))
{
	getcontext(context);
	context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	context->uc_link = &scheduler;
	makecontext(context, function, 0);
	swapcontext(&scheduler, context);
}

static void coroutines(void)
{
	void *first = malloc(STACK_SIZE), *second = malloc(STACK_SIZE);

	/* These stacks have return addresses far above the allocation. */
	for (int i = 0; i < 20000; i++)
		allocate_below(20000 + i / 100 * 16);
	start(&upper, first, allocate);
	start(&lower, second, outlive);
	free(first);
	swapcontext(&scheduler, &lower);
}

#define CLOBBERED	"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory"

/* The compiler takes the large frame to lie above @top. */
static __attribute__((noipa)) void call_on(char *top)
{
	char room[2000];

	keep(room);
	asm volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call %P1; mov %%rbx, %%rsp"
		     :: "r"(top), "i"(allocate) : CLOBBERED);
}

static __attribute__((noipa)) void *return_address(void)
{
	return __builtin_return_address(0);
}

static __attribute__((noipa)) void *address_in_large_frame(void)
{
	char room[2000];
	void *address = return_address();

	keep(room);
	return address;
}

static void allocate_and_exit(void)
{
	allocate();
	_exit(0);
}

static void edges(void)
{
	char *top = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0) + STACK_SIZE;

	mprotect(top, STACK_SIZE, PROT_NONE);
	call_on(top);
	/* An earlier use of the memory has left that in the place of a return address. */
	asm volatile("mov %0, %%rsp; push %1; jmp *%2"
		     :: "r"(top), "r"(address_in_large_frame()), "r"(allocate_and_exit));
}

static void *detour(int depth, size_t size);

static __attribute__((noipa)) void *descend(int depth, size_t size)
{
	void *block = !depth ? malloc(size) :
		      depth == 3 && size == 48 ? detour(depth - 1, size) : descend(depth - 1, size);

	keep(block);
	return block;
}

/* It stands in for one level, with a frame of the same size. */
static __attribute__((noipa)) void *detour(int depth, size_t size)
{
	void *block = descend(depth - 1, size);

	keep(block);
	return block;
}

#define TRAP_FLAG	0x100

/* From here on, SIGTRAP follows each instruction. The push stays clear of the red zone. */
static inline void start_stepping(void)
{
	asm volatile("add $-128, %%rsp; pushf; orq %0, (%%rsp); popf; sub $-128, %%rsp"
		     :: "i"(TRAP_FLAG) : "memory");
}

static void fork_at_last_step(int signal, siginfo_t *info, void *context)
{
	int status;

	if (--steps_left)
		return;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	is_child = !fork();
	if (is_child)
		return;
	wait(&status);
	nr_failed += !!status;
}

static __attribute__((noipa)) void make_in_child(void)
{
	void *block = malloc(48);

	keep(block);
	free(block);
}

/* After a @burst of allocations, forks at that @step of the next one, or of its free(). */
static __attribute__((noipa)) void fork_at(int step, int burst, bool in_free)
{
	steps_left = step;
	for (int left = burst; left >= 0; left--) {
		void *block;

		if (!left && !in_free)
			start_stepping();
		block = malloc(32);
		keep(block);
		if (!left && in_free)
			start_stepping();
		free(block);
	}
	/* If the calls were shorter than that, the fork comes here. */
	while (steps_left)
		keep(NULL);
	for (int i = 0; is_child && i < 1000; i++)
		make_in_child();
	if (is_child)
		_exit(0);
}

/* A profiler may take a quicker way for a program that allocates much. */
static void forks(void)
{
	struct sigaction action = { .sa_sigaction = fork_at_last_step, .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	for (int i = 1; i <= 50; i++)
		fork_at(7 * i, 0, true);
	for (int i = 1; i <= 50; i++)
		fork_at(7 * i, 4999, false);
	printf("%d\n", nr_failed);
}

/* Only perf's library lies at 0x550... */
static void fork_in_library(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	static int steps;
	int status;

	if (registers[REG_RIP] >> 36 != 0x550 || steps++ % 7)
		return;
	is_child = !fork();
	if (is_child) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		return;
	}
	wait(&status);
	nr_failed += !!status;
	nr_children++;
}

/* A thread's first event takes the longest way. */
static void *free_in_steps(void *block)
{
	start_stepping();
	free(block);
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
	for (int i = 0; is_child && i < 1000; i++)
		make_in_child();
	return NULL;
}

/* Prints how many children have failed, and how many there were. */
static void fork_at_steps(void)
{
	pthread_t thread;

	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = fork_in_library, .sa_flags = SA_SIGINFO },
		  NULL);
	allocate();
	pthread_create(&thread, NULL, free_in_steps, malloc(16));
	pthread_join(thread, NULL);
	printf("%d %d\n", nr_failed, nr_children);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "coroutines")) {
		coroutines();
	} else if (!strcmp(argv[1], "edges")) {
		edges();
	} else if (!strcmp(argv[1], "forks")) {
		forks();
	} else if (!strcmp(argv[1], "steps")) {
		fork_at_steps();
	} else {
		for (int i = 0; i < 1000000; i++)
			free(descend(4, i < 500000 ? 32 : 48));
	}
	return 0;
}
