// SPDX-License-Identifier: GPL-2.0
/* Kernels that were written after the method was settled. Do not tune it to these. */
#include <math.h>
#include "kernel.h"

static void two_vectors(struct data *data)
{
	data->n = data->bytes / 16;
	data->a = ones(data->n);
	data->b = ones(data->n);
}

KERNEL(dot, two_vectors)
{
	const double *a = data->a, *b = data->b;
	double sum = 0;

	for (size_t i = 0; i < data->n; i++)
		sum += a[i] * b[i];
	data->result += sum;
	return data->n;
}

#define SIDE	20

KERNEL(heat3d, two_vectors)
{
	double *from = data->a, *to = data->b;
	size_t plane = SIDE * SIDE, end = data->n - plane;

	for (size_t i = plane; i < end; i++)
		to[i] = 0.4 * from[i] + 0.1 * (from[i - 1] + from[i + 1] + from[i - SIDE] +
					       from[i + SIDE] + from[i - plane] + from[i + plane]);
	return end - plane;
}

KERNEL(particles, two_vectors)
{
	struct { double x, y, z, vx, vy, vz, mass, charge, energy, spare; } *all = data->a;
	size_t n = data->n * 8 / sizeof(*all);

	for (size_t i = 0; i < n; i++) {
		all[i].x += 0.01 * all[i].vx;
		all[i].y += 0.01 * all[i].vy;
		all[i].z += 0.01 * all[i].vz;
	}
	return n;
}

KERNEL(norms, two_vectors)
{
	double *a = data->a, *b = data->b;

	for (size_t i = 0; i < data->n; i += 4)
		b[i] = 1 / sqrt(a[i] * a[i] + a[i + 1] * a[i + 1] + a[i + 2] * a[i + 2]);
	return data->n;
}

KERNEL(compare, two_vectors)
{
	data->result += memcmp(data->a, data->b, data->bytes / 2);
	return data->n;
}

KERNEL(prefix_sum, noise)
{
	uint64_t *a = data->a, sum = 0;
	size_t n = data->bytes / 8;

	for (size_t i = 0; i < n; i++) {
		sum += a[i];
		a[i] = sum;
	}
	return n;
}

KERNEL(reverse, noise)
{
	uint64_t *low = data->a, *high = low + data->bytes / 8 - 1;

	while (low < high) {
		uint64_t swapped = *low;

		*low++ = *high;
		*high-- = swapped;
	}
	return data->bytes;
}

KERNEL(crc, noise)
{
	static uint32_t *table;
	const uint8_t *bytes = data->a;
	uint32_t crc = 1;

	table = table ?: random_below(256, 1ULL << 32);
	for (size_t i = 0; i < data->bytes / 8; i++)
		crc = table[(crc ^ bytes[8 * i]) & 255] ^ crc >> 8;
	data->result += crc;
	return data->bytes;
}

KERNEL(count_lines, text)
{
	size_t lines = 0, words = 0;
	int in_word = 0;

	for (const char *at = data->a; at < (char *)data->a + data->bytes; at++) {
		lines += *at == '\n';
		words += !in_word & (*at > ' ');
		in_word = *at > ' ';
	}
	data->result += lines + words;
	return data->bytes;
}

/* Lomuto's partition of quicksort, with no branch. */
KERNEL(partition, noise)
{
	uint32_t *a = data->a, salt = next_random() | 1;
	size_t n = data->bytes / 4, low = 0;

	for (size_t i = 0; i < n; i++) {
		uint32_t key = a[i];

		a[i] = a[low];
		a[low] = key;
		low += key * salt >> 31;
	}
	return n;
}

/* One pass of a radix sort. */
KERNEL(radix, noise)
{
	size_t n = data->bytes / 8, next[256];
	uint32_t *from = data->a, *to = from + n;

	for (int digit = 0; digit < 256; digit++)
		next[digit] = digit * (n / 263);
	for (size_t i = 0; i < n / 10 * 9; i++)
		to[next[from[i] >> 24]++] = from[i];
	return n;
}

static void shuffled_records(struct data *data)
{
	data->n = data->bytes / 36;
	data->a = permutation(data->n);
	data->b = ones(4 * data->n);
}

KERNEL(join, shuffled_records)
{
	const struct { double price, quantity, tax, spare; } *rows = data->b;
	const uint32_t *matches = data->a;
	double total = 0;

	for (size_t i = 0; i < data->n; i++)
		total += rows[matches[i]].price * rows[matches[i]].quantity;
	data->result += total;
	return data->n;
}

KERNEL(bloom, noise)
{
	const uint64_t *bits = data->a;
	uint64_t seed = next_random(), mask = data->bytes * 8 - 1;
	size_t maybe = 0;

	for (int i = 0; i < BATCH; i++) {
		uint64_t hash = mix(seed + i);
		int k = 0;

		do {
			hash = mix(hash);
		} while ((bits[(hash & mask) / 64] >> hash % 64 & 1) && ++k < 4);
		maybe += k == 4;
	}
	data->result += maybe;
	return BATCH;
}

struct branch {
	struct branch	*child[2];
	uint64_t	key, value;
};

/* A complete tree whose nodes lie in random order. */
static void tree(struct data *data)
{
	size_t n = data->bytes / sizeof(struct branch) - 1;
	struct branch *nodes = calloc(n, sizeof(*nodes));
	uint32_t *place = permutation(n);

	for (size_t i = 0; i < n; i++) {
		nodes[place[i]].key = next_random();
		if (i)
			nodes[place[(i - 1) / 2]].child[i % 2] = &nodes[place[i]];
	}
	data->a = &nodes[place[0]];
}

KERNEL(descend, tree)
{
	uint64_t seed = next_random();
	size_t steps = 0;

	for (int i = 0; i < BATCH / 10; i++) {
		uint64_t key = mix(mix(seed + i));

		for (const struct branch *node = data->a; node; steps++, key <<= 1)
			node = node->child[(key ^ node->key) >> 63];
	}
	return steps;
}

#define DEGREE	8

static void regular_graph(struct data *data)
{
	data->n = data->bytes / 4 / DEGREE;
	data->a = random_below(data->n * DEGREE, data->n);
}

KERNEL(random_walk, regular_graph)
{
	const uint32_t *neighbours = data->a;
	uint64_t seed = next_random(), vertex = 0;

	for (int i = 0; i < BATCH; i++)
		vertex = neighbours[vertex * DEGREE + mix(seed + i) % DEGREE];
	data->result += vertex;
	return BATCH;
}
