// SPDX-License-Identifier: GPL-2.0
/*
 * A hash table with popular keys has hot lines of every degree, scattered amid cold ones.
 * Nearly all collisions are then among the popular lines, and a density made from those
 * is far too high for the rest. So fit Zipf's law: line k has a rate of k to the power of
 * -s, from the last line that is sampled often, down to the last one in use.
 */
#include <math.h>
#include "memloc/estimate/skew.h"

/* A line with this many samples is popular. The last such line can expect one fewer. */
#define POPULAR		3
#define MIN_POPULAR	3
/* All lines are taken to be in use in a span of this size that has one which is not popular. */
#define SPAN_SHIFT	18

/**
 * struct spectrum - The sampled lines of one object, by how many samples each has.
 * @once: How many have one.
 * @twice: How many have two.
 * @popular: How many have more.
 * @isolated: How many of those have most of the samples in their page.
 * @lone: How many have the only sample in their page.
 * @lines: How many lines are in use, sampled or not, if all in each span are.
 * @by_density: How many the densities make them.
 */
struct spectrum {
	double once, twice, popular, isolated, lone, lines, by_density;
};

static u32 draw__samples(const struct draw *draw)
{
	return draw->collisions[0] + 1;
}

static struct spectrum find_spectrum(const struct draw *draws, size_t nr)
{
	const struct object *object = draws->sample->site->key.object;
	double spans[4] = {};
	struct spectrum lines = {};

	for (size_t i = 0, in_span = 0; i < nr; ) {
		u64 span = draws[i].sample->drawn >> SPAN_SHIFT;
		u32 samples = draw__samples(&draws[i]);

		lines.once += samples == 1;
		lines.twice += samples == 2;
		lines.popular += samples >= POPULAR;
		lines.isolated += samples >= POPULAR && 2 * samples > draws[i].collisions[1] + 1;
		lines.lone += !draws[i].collisions[1];
		lines.by_density += samples / draws[i].density;
		in_span += samples < POPULAR;
		i += samples;
		if (i == nr || draws[i].sample->drawn >> SPAN_SHIFT != span) {
			spans[in_span < 3 ? in_span : 3]++;
			in_span = 0;
		}
	}
	/* Chao's estimator adds the spans that have no sample. */
	spans[0] = spans[1] * (spans[1] - 1) / (2 * (spans[2] + 1));
	lines.lines = ldexp(spans[0] + spans[1] + spans[2] + spans[3], SPAN_SHIFT - LINE_SHIFT);
	if (object->end > object->start)
		lines.lines = fmin(lines.lines, (object->end - object->start) >> LINE_SHIFT);
	return lines;
}

/*
 * There are far more popular lines than Poisson's law has for even use, they are scattered,
 * and they are not just a few hot lines with none of the degrees between.
 */
static bool spectrum__is_power_law(const struct spectrum *lines)
{
	return lines->isolated >= MIN_POPULAR && 4 * lines->isolated >= lines->popular &&
	       lines->popular * lines->once > 4 * 2.0 / 3 * lines->twice * lines->twice &&
	       3 * lines->twice >= lines->popular && lines->once > 2 * lines->twice &&
	       lines->lines > lines->once + lines->twice + lines->popular;
}

/* The integral of k to the power of @rise - 1, from 1 to e to the @reach. */
static double power_sum(double rise, double reach)
{
	return expm1(rise * reach) / rise;
}

static void fit_power_law(struct draw *draws, size_t nr, struct spectrum lines)
{
	double rare = lines.once + 2 * lines.twice, reach, rise = 0, low = -1.1, high = 1;
	/* How many draws come before the next of a line with one sample, and with two. */
	double before[POPULAR] = { [1] = 2 * lines.twice };

	/* Bisection finds 1 - s, so that the other lines can expect the samples that they have. */
	reach = log(lines.lines / lines.popular);
	for (int i = 0; i < 16; i++) {
		rise = (low + high) / 2;
		if ((POPULAR - 1) * lines.popular * power_sum(rise, reach) < rare)
			low = rise;
		else
			high = rise;
	}
	for (struct draw *draw = draws; draw < draws + nr; draw++) {
		u32 samples = draw__samples(draw);
		double share;

		if (samples >= POPULAR) {
			draw->density = samples;
			continue;
		}
		share = (before[samples]++ + 0.5) / rare;
		draw->density = rare / lines.popular / power_sum(rise, reach) *
				pow(1 + share * expm1(rise * reach), (rise - 1) / rise);
	}
}

size_t draws__fit_skew(struct draw *draws, size_t nr)
{
	size_t doubtful = 0;

	for (size_t first = 0, end = 0; first < nr; first = end) {
		struct spectrum lines;

		while (end < nr && draws[end].sample->area == draws[first].sample->area)
			end++;
		lines = find_spectrum(draws + first, end - first);
		if (spectrum__is_power_law(&lines))
			fit_power_law(draws + first, end - first, lines);
		/* Amid scattered hot lines, a cold one's sample looks like any other. */
		else if (lines.lines > 4 * lines.by_density)
			doubtful += lines.lone;
	}
	return doubtful;
}
