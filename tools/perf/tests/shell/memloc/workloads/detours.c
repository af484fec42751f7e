// SPDX-License-Identifier: GPL-2.0
/*
 * Allocations that are reached, or left, in unusual ways.
 *
 * usage: detours coroutines	one goes on after its neighbour's stack has been freed
 *        detours recursion	two stacks differ only in the middle of a recursion
 */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

/* malloc() maps this much by itself, and free() unmaps it. */
#define STACK_SIZE	(256 * 1024)
#define KEEP(pointer)	asm volatile("" : : "r"(pointer) : "memory")

static ucontext_t scheduler, upper, lower;

static __attribute__((noipa)) void allocate(void)
{
	void *block = malloc(32);

	KEEP(block);
	free(block);
}

static __attribute__((noipa)) void allocate_below(size_t gap)
{
	char *room = alloca(gap);

	KEEP(room);
	allocate();
	KEEP(room);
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

static void *detour(int depth, size_t size);

static __attribute__((noipa)) void *descend(int depth, size_t size)
{
	void *block = !depth ? malloc(size) :
		      depth == 3 && size == 48 ? detour(depth - 1, size) : descend(depth - 1, size);

	KEEP(block);
	return block;
}

/* It stands in for one level, with a frame of the same size. */
static __attribute__((noipa)) void *detour(int depth, size_t size)
{
	void *block = descend(depth - 1, size);

	KEEP(block);
	return block;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "coroutines")) {
		coroutines();
	} else {
		for (int i = 0; i < 1000000; i++)
			free(descend(4, i < 500000 ? 32 : 48));
	}
	return 0;
}
