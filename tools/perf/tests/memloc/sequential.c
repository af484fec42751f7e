// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/diff/sequential.h"
#include "suites.h"

#define TRIALS	2000

/* From printed tables of Student's t. */
static const struct {
	unsigned int	freedom;
	double		alpha, t;
} quantiles[] = {
	{ 1, 0.05, 12.706 }, { 1, 0.01, 63.657 }, { 2, 0.01, 9.925 }, { 3, 0.05, 3.182 },
	{ 5, 0.001, 6.869 }, { 10, 0.01, 3.169 }, { 23, 0.002, 3.485 }, { 120, 0.05, 1.980 },
};

/* Runs vary by a few percent, and one in twenty is held up for much longer. */
static double noisy_time(unsigned short seed[3], double mean)
{
	double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));

	return mean * exp(0.03 * normal) * (erand48(seed) < 0.05 ? 1.3 : 1);
}

/* Stops at the first look that shows a change, as a trial does. */
static struct interval run_trial(unsigned short seed[3], double change)
{
	struct paired paired = {};
	struct interval interval = {};

	for (unsigned int pairs = 1; pairs <= LAST_LOOK; pairs++) {
		double old = noisy_time(seed, 1e8);

		paired__add(&paired, old, noisy_time(seed, 1e8 * (1 + change)));
		if (!is_look(pairs))
			continue;
		interval = paired__interval(&paired, FALSE_ALARMS / NR_LOOKS);
		if (interval__excludes(&interval, 0))
			break;
	}
	return interval;
}

static int test__memloc_sequential(struct test_suite *test __maybe_unused,
				   int subtest __maybe_unused)
{
	unsigned int looks = 0, alarms = 0, found = 0, missed_truth = 0;
	unsigned short seed[3] = { 1, 2, 3 };

	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		TEST_ASSERT_VAL("quantile",
				fabs(student_t(quantiles[i].freedom, quantiles[i].alpha) -
				     quantiles[i].t) < 0.001);
	for (unsigned int pairs = 1; pairs <= LAST_LOOK; pairs++)
		looks += is_look(pairs);
	TEST_ASSERT_EQUAL("looks", looks, NR_LOOKS);

	for (int i = 0; i < TRIALS; i++) {
		struct interval same = run_trial(seed, 0), slower = run_trial(seed, 0.05);

		alarms += interval__excludes(&same, 0);
		found += slower.low > 0;
		missed_truth += interval__excludes(&slower, 0.05);
	}
	pr_debug("Of %d: %u false alarms; 5%% found in %u, and outside the interval in %u\n",
		 TRIALS, alarms, found, missed_truth);
	TEST_ASSERT_VAL("false alarms", alarms <= FALSE_ALARMS * TRIALS);
	TEST_ASSERT_VAL("coverage", missed_truth <= FALSE_ALARMS * TRIALS);
	TEST_ASSERT_VAL("power", found >= 0.9 * TRIALS);
	return TEST_OK;
}

DEFINE_SUITE("memloc: stopping early raises no false alarms", memloc_sequential);
