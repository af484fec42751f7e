// SPDX-License-Identifier: GPL-2.0
/*
 * steps WALK WIDTH: goes through a matrix of WIDTH numbers a row for a third of a second,
 * after it has printed where that lies.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <sys/mman.h>

#define CELLS	(4L << 20)
#define WALK	static __attribute_noinline__ long

struct matrix {
	double *cells;
	int width, height;
};

static double table[CELLS];
static unsigned long seed;

WALK down(struct matrix *matrix, int column)
{
	double sum = 0;

	for (int row = 0; row < matrix->height; row++)
		sum += matrix->cells[row * matrix->width + column];
	return sum;
}

WALK up(struct matrix *matrix, int column)
{
	double sum = 0;

	for (long row = matrix->height - 1; row >= 0; row--)
		sum += matrix->cells[row * matrix->width + column];
	return sum;
}

WALK generated(struct matrix *matrix, int column)
{
	/* xor %eax,%eax; 1: add (%rdi),%rax; add %rsi,%rdi; dec %edx; jne 1b; ret */
	static const char code[] = "\x31\xc0\x48\x03\x07\x48\x01\xf7\xff\xca\x75\xf6\xc3";
	static char *page;

	if (!page) {
		page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(page + 256, code, sizeof(code));
		mprotect(page, 4096, PROT_READ | PROT_EXEC);
	}
	return ((long (*)(double *, long, int))(page + 256))(matrix->cells + column,
							     8L * matrix->width, matrix->height);
}

WALK scattered(struct matrix *matrix, int column)
{
	double sum = 0;

	for (int i = 0; i < 1000; i++) {
		seed = seed * 6364136223846793005UL + 1;
		sum += matrix->cells[(seed >> 33) % CELLS];
	}
	return sum;
}

/* The index is put into its register by an instruction that cannot be replayed. */
WALK lost(struct matrix *matrix, int column)
{
	unsigned long sum = 0, value;

	for (int i = 0; i < 1000; i++) {
		seed = seed * 6364136223846793005UL + 1 + sum;
		asm volatile("movq %1,%%xmm0; movq %%xmm0,%0; mov (%2,%0,8),%0"
			     : "=&r"(value) : "r"((seed >> 33) % CELLS), "r"(matrix->cells)
			     : "xmm0");
		sum += value;
	}
	return sum % 2;
}

int main(int argc, char **argv)
{
	const char *name = argv[1];
	typeof(down) *walk = lost;
	struct matrix matrix = {
		.cells = strcmp(name, "lost_global") ? malloc(sizeof(table)) : table,
		.width = atoi(argv[2]),
		.height = CELLS / atoi(argv[2]),
	};
	unsigned long sum = 0;

	if (!strcmp(name, "down"))
		walk = down;
	else if (!strcmp(name, "up"))
		walk = up;
	else if (!strcmp(name, "generated"))
		walk = generated;
	else if (!strcmp(name, "scattered"))
		walk = scattered;
	memset(matrix.cells, 0x3f, sizeof(table));
	printf("%p %p\n", matrix.cells, matrix.cells + CELLS);
	for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end; ) {
		for (int column = 0; column < matrix.width; column += 8)
			sum += walk(&matrix, column);
	}
	return sum == -1UL;
}
