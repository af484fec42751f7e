// SPDX-License-Identifier: GPL-2.0
/*
 * clock_gettime() would double the cost of an allocation, so the library reads the
 * time stamp counter. The kernel's own conversion is not offered in most virtual
 * machines. Instead the recorder reads both clocks in every round, and interpolates.
 * That is good to some 20 ns, and the interrupt that takes a sample lasts far longer.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/time64.h>
#include "util/tsc.h"
#include "memloc/heap/ticks.h"

#define TRIES		4
/* Closer readings would give a poor rate. */
#define MIN_SPACING_NS	(2 * NSEC_PER_MSEC)

/* The kernel offers the counter as a clock only while it agrees across all CPUs. */
static bool can_trust_tsc(void)
{
	const char *path = "devices/system/clocksource/clocksource0/available_clocksource";
	char *names, *rest;
	bool found = false;
	size_t size;

	if (sysfs__read_str(path, &names, &size))
		return false;
	for (char *name = strtok_r(names, "\n ", &rest); name; name = strtok_r(NULL, "\n ", &rest))
		found |= !strcmp(name, "tsc");
	free(names);
	return found;
}

static s64 namespace_offset(clockid_t clock)
{
	long long seconds[2] = {}, ns[2] = {};
	int i = clock == CLOCK_BOOTTIME;
	char *text;
	size_t size;

	if ((clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_BOOTTIME) ||
	    filename__read_str("/proc/self/timens_offsets", &text, &size))
		return 0;
	if (sscanf(text, "monotonic %lld %lld boottime %lld %lld", &seconds[0], &ns[0], &seconds[1],
		   &ns[1]) != 4)
		seconds[i] = 0;
	free(text);
	return seconds[i] * NSEC_PER_SEC + ns[i];
}

static u64 clock_ns(const struct ticks *ticks)
{
	struct timespec time = {};

	clock_gettime(ticks->clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec - ticks->offset;
}

u64 ticks__read(struct ticks *ticks)
{
	u64 narrowest = ~0ULL, ns = 0, middle = 0;

	if (!ticks->is_tsc)
		return clock_ns(ticks);

	/* An interrupt may come between the readings of any one try. */
	for (int i = 0; i < TRIES; i++) {
		u64 before = clock_ns(ticks), tsc = rdtsc(), after = clock_ns(ticks);

		if (after - before < narrowest) {
			narrowest = after - before;
			ns = before + narrowest / 2;
			middle = tsc;
		}
	}
	if (ns - ticks->readings[0].ns >= MIN_SPACING_NS) {
		memmove(&ticks->readings[1], &ticks->readings[0],
			sizeof(ticks->readings) - sizeof(ticks->readings[0]));
		ticks->readings[0].ns = ns;
		ticks->readings[0].ticks = middle;
	}
	return middle;
}

void ticks__init(struct ticks *ticks, clockid_t clock)
{
	*ticks = (struct ticks){ .clock = clock, .is_tsc = can_trust_tsc() };
	ticks->offset = namespace_offset(clock);

	/* A rate takes two readings. */
	ticks__read(ticks);
	while (ticks->is_tsc && !ticks->readings[1].ns) {
		nanosleep(&(struct timespec){ .tv_nsec = MIN_SPACING_NS }, NULL);
		ticks__read(ticks);
	}
}

/* Between reading @i and the one before it in time. */
static double rate(const struct ticks *ticks, int i)
{
	return (double)(ticks->readings[i].ticks - ticks->readings[i + 1].ticks) /
	       (ticks->readings[i].ns - ticks->readings[i + 1].ns);
}

double ticks__per_ns(const struct ticks *ticks)
{
	return ticks->is_tsc ? rate(ticks, 0) : 1;
}

u64 ticks__from_ns(const struct ticks *ticks, u64 ns)
{
	int i = 0;

	if (!ticks->is_tsc)
		return ns;
	while (i + 2 < TICKS_READINGS && ticks->readings[i + 2].ns &&
	       ns < ticks->readings[i + 1].ns)
		i++;
	return ticks->readings[i].ticks + (s64)((s64)(ns - ticks->readings[i].ns) * rate(ticks, i));
}

u64 ticks__to_ns(const struct ticks *ticks, u64 time)
{
	if (!ticks->is_tsc)
		return time;
	return ticks->readings[0].ns +
	       (s64)((s64)(time - ticks->readings[0].ticks) / rate(ticks, 0));
}
