/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TICKS_H
#define __PERF_MEMLOC_TICKS_H

#include <stdbool.h>
#include <time.h>
#include <linux/types.h>

#define TICKS_READINGS	8

/**
 * struct ticks - Converts between the samples' clock and the ticks that stamp heap events.
 * @clock: The samples' clock.
 * @offset: What our time namespace adds to that clock. Samples do not have it.
 * @is_tsc: Ticks are those of the time stamp counter. Otherwise they are that clock's ns.
 * @readings: Recent moments by both clocks, the latest first.
 * @readings.ns: The time by @clock.
 * @readings.ticks: The time in ticks.
 */
struct ticks {
	clockid_t	clock;
	s64		offset;
	bool		is_tsc;
	struct {
		u64	ns, ticks;
	} readings[TICKS_READINGS];
};

void ticks__init(struct ticks *ticks, clockid_t clock);

/* Compares the clocks once more, and returns the present time in ticks. */
u64 ticks__read(struct ticks *ticks);

u64 ticks__from_ns(const struct ticks *ticks, u64 ns);
u64 ticks__to_ns(const struct ticks *ticks, u64 time);
double ticks__per_ns(const struct ticks *ticks);

#endif /* __PERF_MEMLOC_TICKS_H */
