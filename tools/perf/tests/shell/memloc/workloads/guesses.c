// SPDX-License-Identifier: GPL-2.0
/*
 * usage: guesses copies|walks
 *
 * Loops in which a load loses its address, and the obvious guess at it is wrong.
 *
 * copies: Turns each pointer of a table to a copy of its item, right after reading
 *         that. Prints the address and the size of the copies, which it never reads.
 * walks:  Follows one link at a time, as a count in memory says. All links lead
 *         into "unvisited", which is never accessed.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <sys/mman.h>

#define ITEMS	0x80000

struct item {
	long		x;
	struct item	*next;
	char		rest[48];
};

static struct item originals[ITEMS], copies[ITEMS], *table[ITEMS];

static int running(void)
{
	return clock() < CLOCKS_PER_SEC * 3 / 10;
}

static size_t shuffled(size_t i)
{
	return (i * i * 2 + i * 40503) % ITEMS;
}

/* One pass, so that no pointer is replaced twice. The fence makes the load the one stall. */
static void copy_all(void)
{
	for (size_t i = 0; i < ITEMS; i++) {
		originals[i].x = i;
		table[i] = &originals[shuffled(i)];
	}
	memset(copies, 1, sizeof(copies));
	for (size_t i = 0; i < ITEMS; i++)
		asm volatile("lfence; mov (%0,%1,8), %%rax; mov (%%rax), %%rax\n"
			     "mov %%rax, (%2); mov %2, (%0,%1,8)"
			     : : "r"(table), "r"(i), "r"(&copies[i]) : "rax", "memory");
	printf("%p %zx\n", copies, sizeof(copies));
}

static void walk(void)
{
	struct item *unvisited = mmap(NULL, 4096, PROT_READ, MAP_SHARED,
				      memfd_create("unvisited", 0), 0);

	for (size_t i = 0; i < ITEMS; i++)
		originals[i].next = unvisited;
	for (size_t i = 0; i % 4096 || running(); i++) {
		struct item *item = &originals[shuffled(i)];
		int count = 1;

		asm volatile("lfence; 1: mov 8(%0), %0; decl %1; jnz 1b" : "+r"(item), "+m"(count));
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "copies"))
		copy_all();
	else
		walk();
	return 0;
}
