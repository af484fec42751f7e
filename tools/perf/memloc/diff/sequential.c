// SPDX-License-Identifier: GPL-2.0
/*
 * A paired t-test on the logarithms of ratios, in a group-sequential design.
 *
 * Testing after every pair until a test succeeds would find a change in any noise.
 * So there are at most NR_LOOKS tests, which share FALSE_ALARMS equally. By
 * Bonferroni's inequality their intervals then hold all together, and so does the
 * one at which a trial stops, for whatever reason.
 */
#include <math.h>
#include <linux/log2.h>
#include "memloc/diff/sequential.h"

/* perf's statistics take whole numbers, so a logarithm is shifted above 0 and scaled. */
#define LOG_SHIFT	100
#define LOG_SCALE	1e9
/* Each step of a bisection finds one of the bits of a double. */
#define BISECTIONS	53

static void add_log(struct stats *stats, double value)
{
	update_stats(stats, (log(value) + LOG_SHIFT) * LOG_SCALE + 0.5);
}

static double mean_log(struct stats *stats)
{
	return avg_stats(stats) / LOG_SCALE - LOG_SHIFT;
}

void paired__add(struct paired *paired, double old, double new)
{
	add_log(&paired->old, old);
	add_log(&paired->ratio, new / old);
}

double paired__old(struct paired *paired)
{
	return exp(mean_log(&paired->old));
}

/* The chance that |t| < sqrt(@freedom) * tan(@angle). For whole degrees it is a finite series. */
static double t_within(unsigned int freedom, double angle)
{
	double term = freedom % 2 ? cos(angle) : 1, square = pow(cos(angle), 2), sum = 0;

	for (unsigned int k = freedom % 2; k + 2 <= freedom; k += 2) {
		sum += term;
		term *= square * (k + 1) / (k + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_t(unsigned int freedom, double alpha)
{
	double low = 0, high = M_PI_2;

	for (int bit = 0; bit < BISECTIONS; bit++) {
		double middle = (low + high) / 2;

		if (t_within(freedom, middle) < 1 - alpha)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(low);
}

struct interval paired__interval(struct paired *paired, double alpha)
{
	/* Despite its name, that function gives the standard error of the mean. */
	double error = stddev_stats(&paired->ratio) / LOG_SCALE, mean = mean_log(&paired->ratio);
	/* Two wild pairs must not overflow. */
	double radius = fmin(student_t(paired->ratio.n - 1, alpha) * error, LOG_SHIFT);

	return (struct interval){ expm1(mean), expm1(mean - radius), expm1(mean + radius) };
}

bool is_look(unsigned int pairs)
{
	return pairs % FIRST_LOOK == 0 && is_power_of_2(pairs / FIRST_LOOK);
}
