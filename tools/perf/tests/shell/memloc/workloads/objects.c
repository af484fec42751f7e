// SPDX-License-Identifier: GPL-2.0
/* Faults in a known number of pages of each kind of private memory, and prints where they are. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096

_Alignas(PAGE) char in_data[21 * PAGE] = { 1 };
_Alignas(PAGE) char in_bss[22 * PAGE];
/* To a demangler, this name is the type bool. */
_Alignas(PAGE) char b[2 * PAGE];

static __attribute__((noipa)) int touch(char *memory, int pages)
{
	for (int i = 0; i < pages; i++)
		__atomic_store_n(memory + i * PAGE, 1, __ATOMIC_RELAXED);
	return __LINE__ - 1;
}

static char *map(char *at, int pages)
{
	at = mmap(at, pages * PAGE, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED_NOREPLACE : 0), -1, 0);
	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

int main(void)
{
	char *heap = sbrk(24 * PAGE), *room, *upper, *lower, *by_kernel;
	char on_stack[64 * PAGE];
	int line;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	line = touch(in_data, 21);
	touch(in_bss, 22);
	touch(b, 2);
	touch(heap + PAGE, 23);
	touch(on_stack, 24);

	/* The kernel merges these three into one mapping. */
	room = (char *)0x200000000000;
	upper = map(room + 100 * PAGE, 25);
	lower = map(upper - 26 * PAGE, 26);
	by_kernel = map(lower - 27 * PAGE, 27);
	touch(upper, 25);
	touch(lower, 26);
	if (read(open("/dev/urandom", O_RDONLY), by_kernel, 27 * PAGE) != 27 * PAGE)
		err(1, "read");

	printf("{\"line\": %d, \"upper\": \"%p\", \"lower\": \"%p\", \"by_kernel\": \"%p\"}\n",
	       line, upper, lower, by_kernel);
	return 0;
}
