// SPDX-License-Identifier: GPL-2.0
/*
 * usage: causes NAME
 *
 * Loses time in the way that NAME says. A comment marks each line that a report should name.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <emmintrin.h>
#include <map>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <vector>

#define APART __attribute__((noipa))

static unsigned long state = 1;
long result;

static unsigned long draw()
{
	state = state * 6364136223846793005UL + 1;
	return state >> 33;
}

template <class T> struct Table {
	T *cells = nullptr;

	APART void resize(long size) { cells = (T *)realloc(cells, size * sizeof(T)); }
	T &operator[](long i) { return cells[i]; }
};

struct Parcel {
	char label[120];
	long weight;
	char route[128];
};

struct Depot {
	std::map<long, long> shelves;
	std::unordered_map<std::string, int> owners;
	std::vector<Parcel> parcels;
	Table<long> prices;
	int *picks;
};

static const long PRICES = 1 << 23, PICKS = 1 << 20;

/* Takes that much CPU time, whatever else runs. Prints the nanoseconds of a step. */
template <class Step> static void repeat(Step step, double seconds = 0.25)
{
	clock_t start = clock();
	long steps = 0;

	for (; clock() - start < CLOCKS_PER_SEC * seconds; steps++)
		step();
	printf("%f\n", 1e9 * (clock() - start) / CLOCKS_PER_SEC / steps);
}

/* With this between two misses, a CPU overlaps few of them. */
static inline __attribute__((always_inline)) unsigned long mix(unsigned long value)
{
#pragma GCC unroll 12
	for (int i = 1; i <= 12; i++)
		value = value * value + i;
	return value;
}

static APART void find_shelves(Depot &depot)
{
	for (int i = 0; i < 10000; i++)
		result += depot.shelves.lower_bound(draw() / 2)->second; // uses shelves
}

static APART void weigh(Depot &depot)
{
	long sum = 0;

	for (const Parcel &parcel : depot.parcels)
		sum += parcel.weight; // uses parcels
	result += sum;
}

template <bool prefetches> static APART void price(Depot &depot)
{
	long sum = 0;

	for (long i = 0; i < PICKS - 16; i++) {
		if (prefetches)
			__builtin_prefetch(&depot.prices.cells[depot.picks[i + 16]]);
		sum += mix(depot.prices[depot.picks[i]]); // uses prices
	}
	result += sum;
}

static APART void price_twice(const int *picks, const long *net, const long *tax)
{
	for (long i = 0; i < PICKS; i++)
		state += mix(net[picks[i]]) + mix(tax[picks[i]]);
}

#define PRICE_PART(n)								\
	for (long i = n * PICKS / 12; i < (n + 1) * PICKS / 12; i++)		\
		sum += mix(depot.prices[depot.picks[i]] + n)

static APART void price_in_parts(Depot &depot)
{
	long sum = 0;

	PRICE_PART(0);
	PRICE_PART(1);
	PRICE_PART(2);
	PRICE_PART(3);
	PRICE_PART(4);
	PRICE_PART(5);
	PRICE_PART(6);
	PRICE_PART(7);
	PRICE_PART(8);
	PRICE_PART(9);
	PRICE_PART(10);
	PRICE_PART(11);
	result += sum;
}

static APART void sum_columns(const long *matrix, long width)
{
	long sum = 0;

	for (long x = 0; x < width; x += 8) {
		for (long y = 0; y < PRICES / width; y++)
			sum += matrix[y * width + x]; // uses column
	}
	result += sum;
}

static APART void replace_blocks(std::vector<void *> &blocks)
{
	for (int i = 0; i < 10000; i++) {
		void *&block = blocks[draw() % blocks.size()];

		free(block);
		block = malloc(150 + draw() % 200);
	}
}

static void fill_prices(Depot &depot)
{
	depot.prices.resize(PRICES); // makes prices
	memset(depot.prices.cells, 1, PRICES * sizeof(long));
	depot.picks = new int[PICKS];
	for (long i = 0; i < PICKS; i++)
		depot.picks[i] = draw() % PRICES;
}

static APART void append()
{
	std::vector<long> log;

	for (int i = 0; i < 5000; i++) {
		log.reserve(log.size() + 1); // makes log
		log.push_back(i);
	}
	result += log.back();
}

static APART void write_halves(volatile long *pair, long value)
{
	pair[0] = value;
	pair[1] = value;
}

static APART long read_whole(long *pair)
{
	__m128i both = _mm_load_si128((__m128i *)pair); // uses pair

	return _mm_cvtsi128_si64(_mm_add_epi64(both, _mm_unpackhi_epi64(both, both)));
}

static APART void scribble()
{
	char *scratch = (char *)malloc(40 << 20);

	memset(scratch, 1, 40 << 20);
	asm volatile("" : : "r"(scratch) : "memory");
	free(scratch);
}

int main(int argc, char **argv)
{
	std::string name = argc > 1 ? argv[1] : "";
	Depot &depot = *new Depot;

	if (name == "depot") {
		depot.parcels.resize(200000); // makes parcels
		for (long i = 0; i < 300000; i++)
			depot.shelves[draw()] = i; // makes shelves
		for (long i = 0; i < 50000; i++)
			depot.owners[std::to_string(draw())]++;
		fill_prices(depot);
		repeat([&] { find_shelves(depot); });
		repeat([&] { weigh(depot); });
		repeat([&] { price<false>(depot); });
	} else if (name == "prices" || name == "prefetched") {
		fill_prices(depot);
		repeat([&] { name == "prices" ? price<false>(depot) : price<true>(depot); });
	} else if (name == "twice") {
		long *tax = (long *)memset(new long[PRICES], 1, PRICES * sizeof(long));

		fill_prices(depot);
		repeat([&] { price_twice(depot.picks, depot.prices.cells, tax); });
	} else if (name == "parts") {
		fill_prices(depot);
		repeat([&] { price_in_parts(depot); });
	} else if (name == "columns") {
		fill_prices(depot);
		repeat([&] { sum_columns(depot.prices.cells, 1000 + argc); });
	} else if (name == "read") {
		FILE *file = tmpfile();

		fill_prices(depot);
		fwrite(depot.prices.cells, sizeof(long), PRICES, file);
		repeat([&] { result += pread(fileno(file), depot.prices.cells, 8 * PRICES, 0); });
	} else if (name == "blocks") {
		std::vector<void *> blocks(300000);

		for (void *&block : blocks)
			block = malloc(250);
		repeat([&] { replace_blocks(blocks); });
	} else if (name == "append") {
		repeat(append);
	} else if (name == "halves") {
		long *pair = (long *)aligned_alloc(64, 64);

		repeat([&] {
			for (int i = 0; i < 100000; i++) {
				write_halves(pair, result);
				result = read_whole(pair);
			}
		});
	} else if (name == "fresh") {
		repeat([] { memset(sbrk(1 << 20), 1, 1 << 20); }, 0.1);
	} else if (name == "scratch") {
		repeat(scribble);
		repeat(scribble);
	} else {
		return 2;
	}
}
