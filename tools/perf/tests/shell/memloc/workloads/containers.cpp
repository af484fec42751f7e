// SPDX-License-Identifier: GPL-2.0
/*
 * Containers of equal and of different types, each filled on a line of its own.
 * It is a program, and also a library that a C program can load and run.
 */
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <map>
#include <new>
#include <unordered_map>
#include <vector>

struct alignas(128) Wide {
	long value;
};

struct Containers {
	std::unordered_map<long, long> stock, orders;
	std::map<long, long> prices;
	std::vector<long> history;
	Wide *wide;
};

static const long COUNT = 3000;

static __attribute__((noinline)) void fill(Containers &store)
{
	store.history.resize(COUNT);			/* history */
	store.wide = new Wide[COUNT]();			/* wide */
	for (long i = 0; i < COUNT; i++) {
		store.stock[i] = i;			/* stock */
		store.orders[i] = i;			/* orders */
		store.prices[i] = i;			/* prices */
	}
}

static int handler_calls;

static void run_out_of_memory()
{
	volatile size_t too_much = SIZE_MAX / 4;

	std::set_new_handler([] { handler_calls++; std::set_new_handler(nullptr); });
	try {
		printf("%p\n", operator new(too_much));
	} catch (const std::bad_alloc &) {
		printf("bad_alloc after %d call of the handler\n", handler_calls);
	}
}

extern "C" int run_store(int argc)
{
	Containers store;

	if (argc > 1)
		run_out_of_memory();
	fill(store);
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
		for (long i = 0; i < COUNT; i++) {
			long key = i * 7919 % COUNT;

			store.history[key] += store.stock[key]++ + store.orders[key]++;
			store.wide[key].value += store.prices[key]++;
		}
	}
	delete[] store.wide;
	return 0;
}

int main(int argc, char **)
{
	return run_store(argc);
}
