// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates how much of the time at an access would be saved if its data were in L2.
 *
 * A sample at an access does not prove a wait, since samples also gather where nothing
 * does. So each access is compared with a control that cannot be waiting:
 *
 * - In a sweep, only the first access to each line can miss. The others on that line are
 *   the control, and the wait is the excess of samples at the first one's offset.
 * - Otherwise the control is L2 itself, as it was timed on the recorded machine.
 */
#include <math.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "memloc/estimate/wait.h"

/* With a longer stride, too few accesses are left for a control. */
#define MAX_CONTROLLED	48
/* Hardware prefetchers do not follow a stride out of its page. */
#define PREFETCH_REACH	SZ_4K
/* Work goes on during a wait, and takes time of its own without one. This much is sure to go. */
#define SURE_SHARE	0.7
#define CLEAR_PILE	0.25

double level__latency(const struct memory_speed *speed, enum cost level)
{
	static const double typical[NR_LEVELS] = { 1.5, 4, 16, 100 };
	int index = min_t(int, level, COST_DRAM) - COST_L1;

	return speed->latency[index] ? speed->latency[index] / 1000.0 : typical[index];
}

double level__bandwidth(const struct memory_speed *speed, enum cost level)
{
	static const double typical[NR_LEVELS] = { 600, 120, 60, 25 };
	int index = min_t(int, level, COST_DRAM) - COST_L1;

	return (double)speed->bandwidth[index] / NSEC_PER_SEC ?: typical[index];
}

static double fraction(double x)
{
	return fmin(fmax(x, 0), 1);
}

/* L3 gets slower as data fills it, outgrows the TLB, and meets other programs' data. */
static double miss_latency(const struct access_site *site, enum cost level,
			   const struct memory_speed *speed)
{
	double least = level__latency(speed, level), rates = 0, nr = 0;

	for (size_t i = 0; level == COST_L3 && i < site->nr_kept; i++) {
		double size = fmin(fmax(log2(site->kept[i].distance / SMALLEST_TRIAL), 0),
				   NR_TRIAL_SIZES - 1);
		double below = speed->by_size[(int)size],
		       above = speed->by_size[lround(ceil(size))];

		if (site->kept[i].level != level)
			continue;
		rates += 1 / fmax((below + (above - below) * (size - floor(size))) / 1000, least);
		nr++;
	}
	return nr ? nr / rates : least;
}

/* Each access is a miss that nothing foresaw. In a chase, none overlaps with other work. */
static void wait_for_latency(struct access_site *site, const struct memory_speed *speed)
{
	for (int level = COST_L3; level <= COST_CONTENDED; level++) {
		double saved = fraction(1 - level__latency(speed, COST_L2) /
					    miss_latency(site, level, speed));

		site->waiting[level - COST_L3] = (struct range){
			.low = saved * saved * (site->loop.chases ? 1 : SURE_SHARE),
			.best = saved,
			.high = 1,
		};
	}
	site->limit = LIMIT_LATENCY;
}

void access_site__assume_wait(struct access_site *site, const struct memory_speed *speed)
{
	wait_for_latency(site, speed);
	for (size_t i = 0; i < ARRAY_SIZE(site->waiting); i++)
		site->waiting[i].low = 0;
}

/* A copy goes as fast as its level delivers. Part of its time goes to starting it, though. */
void access_site__copy_wait(struct access_site *site, const struct memory_speed *speed)
{
	for (int level = COST_L3; level <= COST_DRAM; level++) {
		double saved = fraction(1 - level__bandwidth(speed, level) /
					    level__bandwidth(speed, COST_L2));

		site->waiting[level - COST_L3] = (struct range){
			saved * saved * SURE_SHARE, saved, 1
		};
	}
	site->limit = LIMIT_BANDWIDTH;
}

/**
 * struct offsets - Where in their lines the samples of sweeps with one stride and direction lie.
 * @all: How many there are.
 * @at_end: How many lie within a stride of the line's start, and of its end. A sweep
 *	enters a line at its end if it goes down, or if its accesses straddle lines.
 */
struct offsets {
	double	all, at_end[2];
};

static void offsets__add(struct offsets *offsets, const struct access_site *site, u64 stride)
{
	for (const struct kept_sample *sample = site->kept; sample < site->kept + site->nr_kept;
	     sample++) {
		u64 offset = sample->position % LINE_BYTES;

		if (!kept_sample__may_wait(sample))
			continue;
		offsets->all++;
		offsets->at_end[0] += offset < stride;
		offsets->at_end[1] += offset + stride >= LINE_BYTES;
	}
}

/* The share of the samples that a mixture with evenly spread ones leaves to the first access. */
static struct range offsets__excess(const struct offsets *offsets, u64 stride)
{
	double chance = (double)stride / LINE_BYTES, all = offsets->all ?: 1;
	double first = fmax(offsets->at_end[0], offsets->at_end[1]) / all;
	double excess = (first - chance) / (1 - chance);
	double noise = 2 * sqrt(fmax(first, chance) / all) / (1 - chance);

	return (struct range){ fraction(SURE_SHARE * excess - noise), fraction(excess),
			       fraction(excess + noise) };
}

/* The bytes of cache lines that a sweep fetches in a nanosecond, or 0 if that is unknown. */
static double traffic(const struct access_site *site, const struct memory_speed *speed)
{
	double per_byte = (double)LINE_BYTES / max_t(u64, site->stride, LINE_BYTES);
	double span = site->highest - site->lowest;
	double period = counts__mean_period(&site->row.counts);

	/* A sweep that can go round its data between two samples may look slower than it is. */
	if (site->stride < PREFETCH_REACH && site->level >= COST_L1 &&
	    site->level <= COST_DRAM &&
	    (span - site->speed) * per_byte < level__bandwidth(speed, site->level) * period)
		return 0;
	return site->speed * per_byte / period;
}

/*
 * A walk down columns comes back to each line for the next column. If L2 still has the line
 * then, those accesses are a control. Rows at one offset in their pages share few sets.
 */
static bool keeps_column(const struct access_site *site, const struct memory_speed *speed)
{
	u64 room = min_t(u64, max_t(u64, (site->stride & -site->stride), LINE_BYTES), SZ_4K);
	u64 columns = 0;

	for (size_t i = 0; i < site->nr_kept; i++)
		columns |= BIT_ULL((site->kept[i].position - site->lowest) % site->stride %
				   LINE_BYTES);
	return hweight64(columns) > 2 && site->loop.width <= MAX_CONTROLLED &&
	       (site->highest - site->lowest) / site->stride * room <=
	       speed->overflows_at[LEVEL_L2] / 2;
}

/*
 * @excess is NULL if each access is the first to its line. @cached is the share of the
 * loop's time that it takes to get its lines from L2, or 0 if its speed is unknown.
 */
static void wait_in_sweep(struct access_site *site, const struct range *excess, double cached,
			  const struct memory_speed *speed)
{
	wait_for_latency(site, speed);
	if (site->stride < PREFETCH_REACH)
		site->limit = LIMIT_BANDWIDTH;

	for (int level = COST_L3; level <= COST_DRAM; level++) {
		struct range *range = &site->waiting[level - COST_L3];

		if (excess) {
			*range = *excess;
			/* With no clear pile, it may be many short runs that each miss. */
			if (site->runs != RUNS_LONG && range->best < CLEAR_PILE &&
			    (site->runs == RUNS_SHORT || !site->speed))
				range->high = 1;
		} else if (cached) {
			*range = (struct range){ SURE_SHARE, 1, 1 };
		} else if (site->limit == LIMIT_BANDWIDTH) {
			range->best = fraction(1 - level__bandwidth(speed, level) /
						   level__bandwidth(speed, COST_L2));
			range->low = 0;
		} else if (site->loop.width && keeps_column(site, speed)) {
			struct offsets offsets = {};

			offsets__add(&offsets, site, site->loop.width);
			*range = offsets__excess(&offsets, site->loop.width);
			range->high = 1;
		}
	}
}

static bool same_stream(const struct access_site *a, const struct access_site *b)
{
	return a->key.object == b->key.object && a->lowest <= b->highest && b->lowest <= a->highest;
}

/* Sets the rate and the streams of each sweep. Returns the bytes per nanosecond of all. */
static double loop__traffic(struct access_site **sites, size_t nr, const struct memory_speed *speed)
{
	const struct access_site *streams[16];
	size_t nr_streams = 0;
	double sum = 0;

	for (struct access_site **site = sites; site < sites + nr; site++) {
		size_t i = 0;

		if (!access_site__sweeps(*site))
			continue;
		(*site)->bytes_per_second = traffic(*site, speed) * NSEC_PER_SEC;
		while (i < nr_streams && !same_stream(streams[i], *site))
			i++;
		if (i == nr_streams && i < ARRAY_SIZE(streams) && (*site)->bytes_per_second) {
			streams[nr_streams++] = *site;
			/* A line that is written goes both ways. */
			sum += (*site)->bytes_per_second / NSEC_PER_SEC *
			       ((*site)->row.counts.stores || (*site)->loop.writes_back ? 2 : 1);
		}
	}
	for (struct access_site **site = sites; site < sites + nr; site++)
		(*site)->streams = max_t(u32, nr_streams, (*site)->loop.streams);
	return sum;
}

/* Even with all data in L2, the loop would take @cached of its time to fetch its lines. */
static void loop__bound_waits(struct access_site **sites, size_t nr, double cached)
{
	const struct access_site *main = NULL;
	double waiting = 0;

	for (struct access_site **site = sites; site < sites + nr; site++) {
		if (!(*site)->bytes_per_second)
			continue;
		waiting += (*site)->nr_kept * (*site)->waiting[COST_DRAM - COST_L3].best;
		main = main && main->nr_kept >= (*site)->nr_kept ? main : *site;
	}
	/* From samples to a share of the loop's time. */
	waiting *= main ? main->presence / main->nr_kept : 0;
	for (struct access_site **site = sites; waiting > 1 - cached && site < sites + nr; site++) {
		for (int i = 0; (*site)->bytes_per_second && i <= COST_DRAM - COST_L3; i++) {
			(*site)->waiting[i].best *= (1 - cached) / waiting;
			(*site)->waiting[i].low *= (1 - cached) / waiting;
		}
	}
}

static bool move_alike(const struct access_site *a, const struct access_site *b)
{
	return a->stride == b->stride && a->descends == b->descends;
}

void loop__find_waits(struct access_site **sites, size_t nr, const struct memory_speed *speed)
{
	double cached =
		fraction(loop__traffic(sites, nr, speed) / level__bandwidth(speed, COST_L2));

	for (size_t first = 0, end; first < nr; first = end) {
		u64 stride = sites[first]->stride;
		struct offsets offsets = {};
		struct range excess;

		for (end = first; end < nr && move_alike(sites[first], sites[end]); end++) {
			if (access_site__sweeps(sites[end]))
				offsets__add(&offsets, sites[end], stride);
		}
		excess = offsets__excess(&offsets, min_t(u64, stride, MAX_CONTROLLED));
		for (struct access_site **site = sites + first; site < sites + end; site++) {
			if (access_site__sweeps(*site))
				wait_in_sweep(*site, stride <= MAX_CONTROLLED ? &excess : NULL,
					      (*site)->bytes_per_second ? cached : 0, speed);
			else
				wait_for_latency(*site, speed);
		}
	}
	loop__bound_waits(sites, nr, cached);
}
