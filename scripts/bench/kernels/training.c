// SPDX-License-Identifier: GPL-2.0
/* The kernels on which the estimate of the wait was developed. */
#include "kernel.h"

KERNEL(sum, noise)
{
	const uint32_t *a = data->a;
	size_t n = data->bytes / 4;
	uint32_t sum = 0;

	for (size_t i = 0; i < n; i++)
		sum += a[i];
	data->result += sum;
	return n;
}

KERNEL(ring, noise)
{
	const uint64_t *ring = data->a;
	size_t mask = data->bytes / 8 - 1, at = data->n;
	uint64_t sum = 0;

	for (int i = 0; i < BATCH; i++) {
		sum += ring[at];
		at = (at + 1) & mask;
	}
	data->n = at;
	data->result += sum;
	return BATCH;
}

static void three_vectors(struct data *data)
{
	data->n = data->bytes / 24;
	data->a = ones(data->n);
	data->b = ones(data->n);
	data->c = ones(data->n);
}

KERNEL(triad, three_vectors)
{
	double *a = data->a, *b = data->b, *c = data->c;
	size_t n = data->n;

	for (size_t i = 0; i < n; i++)
		a[i] = b[i] + 3 * c[i];
	return n;
}

#define WIDTH	500

KERNEL(stencil, three_vectors)
{
	double *from = data->a, *to = data->b;
	size_t rows = data->n / WIDTH;

	for (size_t y = 1; y < rows - 1; y++) {
		for (size_t i = y * WIDTH + 1; i < (y + 1) * WIDTH - 1; i++)
			to[i] = 0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - WIDTH] +
				       from[i + WIDTH]);
	}
	return rows - 2;
}

KERNEL(filter, noise)
{
	uint32_t *from = data->a, *to = from + data->bytes / 8;
	size_t n = data->bytes / 8, kept = 0;
	/* A new condition each time keeps the CPU from learning a short input's branches. */
	uint32_t salt = next_random() | 1;

	for (size_t i = 0; i < n; i++) {
		if (from[i] * salt >> 31)
			to[kept++] = from[i];
	}
	data->result += kept;
	return n;
}

KERNEL(divide, noise)
{
	const struct { uint64_t total, count, first, last; } *groups = data->a;
	size_t n = data->bytes / sizeof(*groups);
	uint64_t sum = 0;

	for (size_t i = 0; i < n; i++)
		sum += groups[i].total / (groups[i].count >> 40 | 1);
	data->result += sum;
	return n;
}

KERNEL(fnv, noise)
{
	const uint8_t *bytes = data->a;
	uint64_t hash = 1;

	for (size_t i = 0; i < data->bytes; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	data->result += hash;
	return data->bytes;
}

KERNEL(parse, text)
{
	uint64_t sum = 0;

	for (const char *at = data->a; *at; at++) {
		uint64_t number = 0;

		while (*at >= '0' && *at <= '9')
			number = 10 * number + *at++ - '0';
		sum += number;
	}
	data->result += sum;
	return data->bytes;
}

KERNEL(merge, noise)
{
	size_t n = data->bytes / 16;
	uint32_t *left = data->a, *right = left + n, *to = right + n;
	uint32_t salt = next_random() | 1;
	size_t i = 0, j = 0;

	while (i < n && j < n) {
		if ((left[i] ^ right[j] ^ j) * salt >> 31)
			*to++ = left[i++];
		else
			*to++ = right[j++];
	}
	return i + j;
}

KERNEL(copy, noise)
{
	memcpy(data->a, (char *)data->a + data->bytes / 2, data->bytes / 2);
	return data->bytes;
}

KERNEL(fill, noise)
{
	uint64_t *a = data->a, first = data->result++;
	size_t n = data->bytes / 8;

	for (size_t i = 0; i < n; i++)
		a[i] = first + i;
	return n;
}

KERNEL(scan, text)
{
	data->result += !memchr(data->a, '#', data->bytes);
	return data->bytes;
}

KERNEL(member, noise)
{
	const struct { char key[32]; uint64_t score; char note[152]; } *entries = data->a;
	size_t n = data->bytes / sizeof(*entries);
	uint64_t sum = 0;

	for (size_t i = 0; i < n; i++)
		sum += entries[i].score;
	data->result += sum;
	return n;
}

static void matrix(struct data *data)
{
	while (data->n * data->n * 8 < data->bytes * 0.9)
		data->n += 10;
	data->a = ones(data->n * data->n);
}

KERNEL(column, matrix)
{
	const double *a = data->a;
	size_t n = data->n;
	double sum = 0;

	for (size_t x = 0; x < n; x++) {
		for (size_t y = 0; y < n; y++)
			sum += a[y * n + x];
	}
	data->result += sum;
	return n * n;
}

struct node {
	struct node	*next;
	uint64_t	key, value, spare;
};

static void link_nodes(struct data *data, const uint32_t *order)
{
	size_t n = data->bytes / sizeof(struct node);
	struct node *nodes = malloc(data->bytes);

	for (size_t i = 0; i < n; i++)
		nodes[order ? order[i] : i] =
			(struct node){ &nodes[order ? order[(i + 1) % n] : (i + 1) % n], i, i };
	data->a = nodes;
}

static void list_in_order(struct data *data)
{
	link_nodes(data, NULL);
}

static void list_shuffled(struct data *data)
{
	link_nodes(data, permutation(data->bytes / sizeof(struct node)));
}

static inline size_t walk(struct data *data)
{
	struct node *node = data->a;
	uint64_t sum = 0;

	for (int i = 0; i < BATCH; i++, node = node->next)
		sum += node->value;
	data->a = node;
	data->result += sum;
	return BATCH;
}

KERNEL(fresh_list, list_in_order)
{
	return walk(data);
}

KERNEL(aged_list, list_shuffled)
{
	return walk(data);
}

static void open_table(struct data *data)
{
	size_t mask = data->bytes / 8 - 1;
	uint64_t *slots = calloc(mask + 1, 8);

	for (uint64_t key = 1; key < mask / 2; key++) {
		size_t at = mix(key) & mask;

		while (slots[at])
			at = (at + 1) & mask;
		slots[at] = key;
	}
	data->a = slots;
}

KERNEL(probe, open_table)
{
	const uint64_t *slots = data->a;
	size_t mask = data->bytes / 8 - 1, found = 0;
	uint64_t seed = next_random();

	for (int i = 0; i < BATCH; i++) {
		uint64_t key = mix(seed + i) & mask;
		size_t at = mix(key) & mask;

		while (slots[at] && slots[at] != key)
			at = (at + 1) & mask;
		found += slots[at] == key;
	}
	data->result += found;
	return BATCH;
}

static void chained_table(struct data *data)
{
	size_t n = data->bytes / 64;
	struct node **buckets = calloc(n, sizeof(*buckets)), *nodes = malloc(n * sizeof(*nodes));

	for (size_t i = 0; i < n; i++) {
		nodes[i] = (struct node){ buckets[mix(i) & (n - 1)], i, i };
		buckets[mix(i) & (n - 1)] = &nodes[i];
	}
	data->a = buckets;
	data->n = n;
}

KERNEL(chains, chained_table)
{
	struct node **buckets = data->a;
	uint64_t seed = next_random(), mask = data->n - 1;

	for (int i = 0; i < BATCH; i++) {
		uint64_t key = mix(seed + i) & mask;
		struct node *node = buckets[mix(key) & mask];

		while (node->key != key)
			node = node->next;
		node->value++;
	}
	return BATCH;
}

KERNEL(count, noise)
{
	uint32_t *counts = data->a;
	uint64_t seed = next_random(), mask = data->bytes / 4 - 1;

	for (int i = 0; i < BATCH; i++)
		counts[mix(mix(seed + i)) & mask]++;
	return BATCH;
}

KERNEL(scatter, noise)
{
	uint32_t *slots = data->a;
	uint64_t seed = next_random(), mask = data->bytes / 4 - 1;

	for (int i = 0; i < BATCH; i++)
		slots[mix(mix(seed + i)) & mask] = i;
	return BATCH;
}

/* A lookup with much arithmetic on its result, which the next lookup does not wait for. */
KERNEL(interpolate, noise)
{
	const uint32_t *table = data->a;
	uint64_t seed = next_random(), mask = data->bytes / 4 - 1;
	double sum = 0;

	for (int i = 0; i < BATCH; i++) {
		double x = table[mix(mix(seed + i)) & mask] / 1e10, y = 1;

		for (int term = 0; term < 24; term++)
			y = y * x + term;
		sum += y;
	}
	data->result += sum;
	return BATCH;
}

static void sorted(struct data *data)
{
	uint32_t *keys = malloc(data->bytes);

	data->n = data->bytes / 4 * 0.9;
	for (size_t i = 0; i < data->n; i++)
		keys[i] = 3 * i;
	data->a = keys;
}

KERNEL(bisect, sorted)
{
	const uint32_t *keys = data->a;
	uint64_t seed = next_random();
	size_t steps = 0;

	for (int i = 0; i < BATCH / 10; i++) {
		uint32_t key = mix(mix(seed + i)) % (3 * data->n);
		size_t low = 0, high = data->n;

		for (; low < high; steps++) {
			size_t middle = (low + high) / 2;

			if (keys[middle] < key)
				low = middle + 1;
			else
				high = middle;
		}
		data->result += low;
	}
	return steps;
}

#define BAND	27

static void banded_matrix(struct data *data)
{
	size_t rows = data->bytes / (BAND * 12 + 20);
	uint32_t *columns = malloc(rows * BAND * 4), *starts = malloc((rows + 1) * 4);

	for (size_t i = 0; i < rows * BAND; i++)
		columns[i] = i / BAND + i % BAND;
	for (size_t row = 0; row <= rows; row++)
		starts[row] = row * BAND;
	*data = (struct data){ data->bytes, rows, ones(rows * BAND), columns, starts,
			       ones(2 * rows + BAND) };
}

KERNEL(spmv, banded_matrix)
{
	const uint32_t *columns = data->b, *starts = data->c;
	double *values = data->a, *x = data->d, *y = x + data->n + BAND;

	for (size_t row = 0; row < data->n; row++) {
		double sum = 0;

		for (size_t i = starts[row]; i < starts[row + 1]; i++)
			sum += values[i] * x[columns[i]];
		y[row] = sum;
	}
	return data->n;
}

/* Most vertices have a few edges, and one in eight has many. */
static void skewed_graph(struct data *data)
{
	size_t n = data->bytes / 160;
	uint32_t *starts = calloc(n + 1, 4);

	for (size_t i = 0; i < n; i++)
		starts[i + 1] = starts[i] + (next_random() & 7 ? 1 + next_random() % 8 : 250);
	*data = (struct data){ data->bytes, n, starts, random_below(starts[n], n), ones(2 * n) };
}

KERNEL(pagerank, skewed_graph)
{
	const uint32_t *starts = data->a, *edges = data->b;
	double *old = data->c, *new = old + data->n;

	for (size_t vertex = 0; vertex < data->n; vertex++) {
		double sum = 0;

		for (size_t i = starts[vertex]; i < starts[vertex + 1]; i++)
			sum += old[edges[i]];
		new[vertex] = 0.15 + 0.85 * sum;
	}
	return starts[data->n];
}

/* The bottom-up step of a breadth-first search: it reads only the first edges of some vertices. */
KERNEL(frontier, skewed_graph)
{
	const uint32_t *starts = data->a, *edges = data->b;
	uint32_t salt = next_random() | 1;
	size_t found = 0;

	for (uint32_t vertex = 0; vertex < data->n; vertex++) {
		if (mix(vertex ^ salt) & 1)
			continue;
		for (size_t i = starts[vertex]; i < starts[vertex + 1]; i++) {
			if (edges[i] * salt >> 29) {
				found++;
				break;
			}
		}
	}
	data->result += found;
	return data->n;
}

/* Checksums of pages that lie anywhere. */
KERNEL(pages, noise)
{
	uint64_t seed = next_random(), mask = data->bytes / 16384 - 1, hash = 0;

	for (int page = 0; page < 100; page++) {
		const uint64_t *words = data->a + (mix(seed + page) & mask) * 16384;

		for (int i = 0; i < 2048; i++)
			hash = (hash << 5 | hash >> 59) ^ words[i];
	}
	data->result += hash;
	return 100;
}

KERNEL(words, text)
{
	uint64_t seed = next_random(), mask = data->bytes - 1, hash = 0;

	for (int i = 0; i < BATCH; i++) {
		for (const char *at = data->a + (mix(mix(seed + i)) & mask); *at > ' '; at++)
			hash = 31 * hash + *at;
	}
	data->result += hash;
	return BATCH;
}
