// SPDX-License-Identifier: GPL-2.0
/*
 * Infers a Poisson mixture from the numbers f(k) of lines with k samples.
 *
 * By Good and Turing, the samples of those lines stand for f(k - 1) lines. That leaves the
 * lines with one sample, which stand for those with none. Chao's estimator gives the fewest:
 * all have the rate 2 f(2) / f(1). But a warm part may have caused all of f(2), at a rate of
 * up to 3 f(3) / f(2), while the other samples are spread over all that remains. The rivals
 * are mixtures from the one extreme to the other.
 */
#include <math.h>
#include <linux/kernel.h>
#include "memloc/estimate/spectrum.h"

/* A line with this many samples is popular. The last such line can expect one fewer. */
#define POPULAR		3
#define MIN_POPULAR	3
/* The G-test's limit for 3 degrees of freedom, at a level of 1%. */
#define MAX_DEVIANCE	11.3
#define ZIPF_STEPS	32

/* The 95% limits of the mean of a Poisson count, whose root has a deviation of a half. */
static double at_least(double count)
{
	return count > 1 ? count - 2 * sqrt(count) + 1 : 0;
}

static double at_most(double count)
{
	return count + 2 * sqrt(count + 1) + 2;
}

static void mixture__add(struct mixture *mixture, double samples, double lines)
{
	int index;

	if (samples <= 0 || lines <= 0)
		return;
	index = min(max(NR_MIXED_RATES / 3 + ilogb(lines / samples), 0), NR_MIXED_RATES - 1);
	mixture->samples[index] += samples;
	mixture->lines[index] += lines;
}

static void mixture__merge(struct mixture *to, const struct mixture *from)
{
	for (int i = 0; i < NR_MIXED_RATES; i++) {
		to->samples[i] += from->samples[i];
		to->lines[i] += from->lines[i];
	}
}

void spectrum__count(struct spectrum *spectrum, u32 samples)
{
	spectrum->samples += samples;
	spectrum->with[min_t(u32, samples, WELL_SAMPLED)]++;
	if (samples >= WELL_SAMPLED)
		mixture__add(&spectrum->well_sampled, samples, 1);
}

/* How many lines have from @least up to, but not including, @limit samples. */
static double spectrum__between(const struct spectrum *spectrum, u32 least, u32 limit)
{
	double lines = 0;

	for (u32 k = least; k < limit && k <= WELL_SAMPLED; k++)
		lines += spectrum->with[k];
	return lines;
}

static double spectrum__unseen(const struct spectrum *spectrum)
{
	return fmax(spectrum->lines - spectrum__between(spectrum, 1, UINT_MAX), 0);
}

/* The popular lines. Where few have a count, their rate tends to one less than that count. */
static struct mixture spectrum__popular(const struct spectrum *spectrum)
{
	struct mixture mixture = spectrum->well_sampled;
	const u32 *f = spectrum->with;

	for (u32 k = POPULAR; k < WELL_SAMPLED; k++)
		mixture__add(&mixture, k * f[k], k * f[k] * (f[k - 1] + 1.0) / (k * f[k] + k - 1));
	return mixture;
}

/* The rate at which the lines with one sample stand for all that have none. */
static double spectrum__even_rate(const struct spectrum *spectrum)
{
	return (spectrum->with[1] + 0.5) / (spectrum__unseen(spectrum) + 0.5);
}

/*
 * Adds the lines that are not popular, if @twice lines can expect two samples and @thrice
 * three. The rate of the warm ones goes from Chao's at a @warmth of 0 to the highest at 1.
 */
static void mixture__add_rare(struct mixture *mixture, const struct spectrum *spectrum,
			      double twice, double thrice, double warmth)
{
	const u32 *f = spectrum->with;
	double least = fmax(2 * twice / fmax(f[1], 1), spectrum__even_rate(spectrum));
	double rate = least * pow(fmax(3 * thrice / (twice + 1) / least, 1), warmth);
	double warm = fmin(f[1], 2 * twice / rate);

	mixture__add(mixture, warm + 2 * f[2], (warm + 2 * f[2]) / rate);
	/* Rounding must not leave a trace of a sample for all the other lines. */
	if (f[1] - warm >= 0.5)
		mixture__add(mixture, f[1] - warm, spectrum__unseen(spectrum) - warm / rate);
}

/* Whether @count is, with 95% certainty, more than even use gives in zones not quite alike. */
static bool is_excess(double count, double expected)
{
	return sqrt(count) - 0.8 > sqrt(1.3 * expected);
}

/* Hot lines show as lines with two samples, and hot pages much sooner as neighbours. */
static bool spectrum__is_even(const struct spectrum *spectrum)
{
	double seen = spectrum__between(spectrum, 1, UINT_MAX);

	return !is_excess(spectrum->with[2],
			  spectrum->with[1] * spectrum__even_rate(spectrum) / 2) &&
	       !is_excess(spectrum->neighbours, seen * seen / spectrum->lines * PAGE_LINES / 2);
}

/* The integral of k to the power of @rise - 1, from 1 to e to the @reach. */
static double power_sum(double rise, double reach)
{
	return expm1(rise * reach) / rise;
}

/* With an exponent s, lines with k or more samples go as gamma(k - 1 / s) / gamma(k). */
static bool spectrum__fits_zipf(const struct spectrum *spectrum, double exponent)
{
	static const u32 counts[] = { 2, 3, 6, 12, UINT_MAX };
	double all = spectrum__between(spectrum, 2, UINT_MAX), deviance = 0;
	double left = all;

	for (size_t i = 0; i + 1 < ARRAY_SIZE(counts); i++) {
		double observed = spectrum__between(spectrum, counts[i], counts[i + 1]);
		double expected = left;

		for (u32 k = counts[i]; k < counts[i + 1] && k < WELL_SAMPLED; k++)
			left *= 1 - 1 / exponent / k;
		expected -= counts[i + 1] < WELL_SAMPLED ? left : 0;
		deviance += observed ? 2 * observed * log(observed / expected) : 0;
	}
	return exponent > 0.5 && deviance <= MAX_DEVIANCE;
}

/*
 * A hash table with popular keys has hot lines of every degree. By Zipf's law, line k has a
 * rate of k to the power of -s. Adds the lines after the popular ones, if that law fits.
 */
static bool mixture__add_zipf(struct mixture *mixture, const struct spectrum *spectrum)
{
	const u32 *f = spectrum->with;
	double popular = spectrum__between(spectrum, POPULAR, UINT_MAX), rare = f[1] + 2 * f[2];
	double reach = log(spectrum->lines / popular), rise = 0, low = -1.1, high = 1;

	/* One rate for all must fail to explain the popular lines. */
	if (popular < MIN_POPULAR || reach <= 0 ||
	    3 * at_least(popular) * f[1] <= 2.0 * f[2] * f[2])
		return false;
	/* Bisection finds 1 - s, so that the other lines can expect the samples that they have. */
	for (int i = 0; i < 16; i++) {
		rise = (low + high) / 2;
		if ((POPULAR - 1) * popular * power_sum(rise, reach) < rare)
			low = rise;
		else
			high = rise;
	}
	if (!spectrum__fits_zipf(spectrum, 1 - rise))
		return false;
	for (int i = 0; i < ZIPF_STEPS; i++) {
		double from = reach * i / ZIPF_STEPS, to = reach * (i + 1) / ZIPF_STEPS;

		mixture__add(mixture, rare * (power_sum(rise, to) - power_sum(rise, from)) /
				      power_sum(rise, reach), popular * (exp(to) - exp(from)));
	}
	return true;
}

void mixtures__add(struct mixtures *mixtures, const struct spectrum *spectrum,
		   enum evenness evenness)
{
	struct mixture popular = spectrum__popular(spectrum), best = popular;
	double even_rate = spectrum__even_rate(spectrum);
	bool has_law = evenness != MAY_BE_ANYHOW;
	const u32 *f = spectrum->with;

	if (evenness == IS_EVEN) {
		best = (struct mixture){};
		mixture__add(&best, spectrum->samples, spectrum->lines);
	} else if (spectrum__is_even(spectrum)) {
		mixture__add(&best, f[1] + 2 * f[2], (f[1] + 2 * f[2]) / even_rate);
	} else if (!mixture__add_zipf(&best, spectrum)) {
		mixture__add_rare(&best, spectrum, at_most(f[2]), at_least(f[3]), 1);
		has_law = false;
	}
	mixture__merge(&mixtures->best, &best);
	for (int i = 0; i < NR_RIVALS; i++) {
		struct mixture rival = popular;

		mixture__add_rare(&rival, spectrum, i % 2 ? at_least(f[2]) : at_most(f[2]),
				  at_most(f[3]), (i / 2) / (NR_RIVALS / 2 - 1.0));
		mixture__merge(&mixtures->likely[i], has_law ? &best : &rival);
		mixture__merge(&mixtures->possible[i], evenness == IS_EVEN ? &best : &rival);
	}
}

void mixtures__add_unplaced(struct mixtures *mixtures, double samples, double lines)
{
	for (int i = 0; i < NR_RIVALS; i++) {
		mixture__add(&mixtures->likely[i], samples, i % 2 ? lines : 1);
		mixture__add(&mixtures->possible[i], samples, i % 2 ? lines : 1);
	}
}

double mixture__lines(const struct mixture *mixture, double share)
{
	double wanted = 0, lines = 0;

	for (int i = 0; i < NR_MIXED_RATES; i++)
		wanted += share * mixture->samples[i];
	for (int i = 0; i < NR_MIXED_RATES && wanted > 0; i++) {
		if (mixture->samples[i])
			lines += mixture->lines[i] * fmin(wanted / mixture->samples[i], 1);
		wanted -= mixture->samples[i];
	}
	return fmax(lines, 1);
}

struct range rivals__lines(const struct mixture *rivals, double share, double noise)
{
	struct range lines = { .low = INFINITY };

	for (int i = 0; i < NR_RIVALS; i++) {
		lines.low = fmin(lines.low, mixture__lines(&rivals[i], share - noise));
		lines.high = fmax(lines.high, mixture__lines(&rivals[i], share + noise));
	}
	return lines;
}
