// SPDX-License-Identifier: GPL-2.0
/*
 * A program with phases and with two data structures that miss the cache. It fills
 * both, computes in registers, weighs the crates, and then follows the route: for
 * three quarters of that time under deliver(), and the rest under collect().
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CRATES	262144
#define STOPS	131072

struct crate {
	long	id;
	char	label[120];
	double	weight;
	char	notes[120];
};

struct stop {
	struct stop	*next;
	char		street[248];
};

static struct crate *crates;
static struct stop *route[STOPS];

#define for_ms(ms) \
	for (clock_t end = clock() + (ms) * (CLOCKS_PER_SEC / 1000); clock() < end;)

static void fill(void)
{
	crates = malloc(CRATES * sizeof(*crates));
	for (int i = 0; i < CRATES; i++)
		crates[i] = (struct crate){ .id = i, .weight = i % 7 };
	for (int i = 0; i < STOPS; i++)
		route[i] = malloc(sizeof(struct stop));
	for (long i = 0; i < STOPS; i++)
		route[i]->next = route[(1597 * i + 51749) % STOPS];
}

/* Sites whose blocks and lifetimes have another order as numbers than as text. */
static void churn(void)
{
	for (int i = 0; i < 3000; i++)
		free(malloc(16));
	for (int i = 0; i < 3; i++) {
		char *buffer = malloc(4 << 20);

		/* The last two lie in the heap beside the stops, and need samples of their own. */
		for_ms(5)
			memset(buffer, 1, 4 << 20);
		free(buffer);
	}
}

static long compute(long number)
{
	for_ms(100) {
		for (int i = 0; i < 100000; i++)
			number = number * number + i;
	}
	return number;
}

static double weigh(void)
{
	double tons = 0;

	for_ms(200) {
		for (int i = 0; i < CRATES; i++)
			tons += crates[i].weight;
	}
	return tons;
}

static struct stop *follow(struct stop *stop, long ms)
{
	for_ms(ms) {
		for (int i = 0; i < 10000; i++)
			stop = stop->next;
	}
	return stop;
}

static long deliver(void)
{
	return (long)follow(route[0], 150);
}

static long collect(void)
{
	return (long)follow(route[1], 50);
}

int main(int argc, char **argv)
{
	long sum;

	fill();
	churn();
	sum = compute(argc);
	sum += weigh();
	sum += deliver();
	return sum + collect() == 1;
}
