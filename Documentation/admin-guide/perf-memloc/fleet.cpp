// SPDX-License-Identifier: GPL-2.0
// The program of the README: g++ -O2 -g fleet.cpp. -DFIXED makes the change that is advised.
#include <cstdio>
#include <map>
#include <vector>

struct Truck {
	char	driver[88];
#ifndef FIXED
	double	fuel;
#endif
	char	route[160];
};

static std::vector<Truck> trucks;
static std::vector<double> fuel;
static std::map<unsigned, long> depots;

[[gnu::noinline]] static void load()
{
	trucks.resize(600000);
#ifdef FIXED
	fuel.resize(trucks.size());
#endif
	for (unsigned i = 0; i < 20000; i++)
		depots[i * 2654435761u] = i;
}

[[gnu::noipa]] static double total_fuel()
{
	double sum = 0;

#ifdef FIXED
	for (double litres : fuel)
		sum += litres;
#else
	for (const Truck &truck : trucks)
		sum += truck.fuel;
#endif
	return sum;
}

[[gnu::noipa]] static long dispatch()
{
	long sum = 0;

	for (unsigned i = 0; i < 20000; i++)
		sum += depots.find(i * 2654435761u)->second;
	return sum;
}

int main()
{
	double sum = 0;

	load();
	for (int day = 0; day < 300; day++)
		sum += total_fuel() + dispatch();
	printf("%.0f\n", sum);
}
