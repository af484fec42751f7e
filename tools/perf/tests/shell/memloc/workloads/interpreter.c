// SPDX-License-Identifier: GPL-2.0
/*
 * usage: interpreter SECONDS [SECRET]
 *
 * A bytecode interpreter in which some operations run on into others. It uses a
 * computed goto if BY_GOTO is 1, and a switch if it is 0. The bytecode never has
 * POKE, so the store to the decoy never happens. It prints the addresses of the
 * decoy and of the bytecode. SECRET, in hex, takes the place of the decoy's address.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LENGTH	65536

enum { POKE, STEP, FETCH, MIX, PUT, SCALE, SKIP, FLIP, NEXT_CELL, HALT };

struct cell {
	struct cell *next;
	long value;
};

static unsigned char bytecode[LENGTH + 2];
static long variables[256], decoy;
static struct cell cells[256];

static unsigned long interpret(const unsigned char *pc, unsigned long value, long *target)
{
	static const void *const labels[] = {
		[POKE] = &&poke, [STEP] = &&step, [FETCH] = &&fetch, [MIX] = &&mix, [PUT] = &&put,
		[SCALE] = &&scale, [SKIP] = &&skip, [FLIP] = &&flip, [NEXT_CELL] = &&next_cell,
		[HALT] = &&halt,
	};

next:
	if (BY_GOTO)
		goto *labels[*pc++];
	switch (*pc++) {
	case POKE:
		goto poke;
	case STEP:
		goto step;
	case FETCH:
		goto fetch;
	case MIX:
		goto mix;
	case PUT:
		goto put;
	case SCALE:
		goto scale;
	case SKIP:
		goto skip;
	case FLIP:
		goto flip;
	case NEXT_CELL:
		goto next_cell;
	}
halt:
	return value;
poke:
	__atomic_store_n(target, value, __ATOMIC_RELAXED);
step:
	value += 7;
	goto next;
fetch:
	value += variables[*pc];
mix:
	value ^= value >> 3;
	goto next;
put:
	variables[*pc] = value;
scale:
	value *= 77;
	goto next;
skip:
	pc += value & 1;
	goto next;
next_cell:
	value += cells[value & 255].next->next->value;
flip:
	value = ~value;
	goto next;
}

int main(int argc, char **argv)
{
	long *target = argc > 2 ? (long *)strtoul(argv[2], NULL, 16) : &decoy;
	unsigned long value = 1;

	for (int i = 0; i < LENGTH; i++)
		bytecode[i] = rand() % 2 ? STEP : STEP + rand() % (HALT - STEP);
	memset(bytecode + LENGTH, HALT, 2);
	for (int i = 0; i < 256; i++)
		cells[i] = (struct cell){ &cells[rand() % 256], rand() };

	printf("%p %p\n", &decoy, bytecode);
	while (clock() < atof(argv[1]) * CLOCKS_PER_SEC)
		value = interpret(bytecode, value, target);
	return decoy;
}
