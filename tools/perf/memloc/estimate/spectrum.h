/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SPECTRUM_H
#define __PERF_MEMLOC_SPECTRUM_H

/*
 * A line's rate is the number of samples that it can expect, and those that it has are
 * Poisson-distributed. A spectrum counts lines by their samples; a mixture, by their rates.
 */

#include "memloc/estimate/cost.h"

/* A line with this many samples is taken to have that rate. */
#define WELL_SAMPLED	16
/* Rates are told apart to a factor of 2. */
#define NR_MIXED_RATES	48
#define NR_RIVALS	10

/* How many lines have each rate, the highest first, and the samples that they can expect. */
struct mixture {
	float	lines[NR_MIXED_RATES], samples[NR_MIXED_RATES];
};

/**
 * struct mixtures - The mixtures that may have given the samples. All zeroes is an empty one.
 * @best: By a law that fits, or else with no more cold lines than the samples prove.
 * @likely: Extreme ones. Where even use or Zipf's law fits the samples, they keep to that.
 * @possible: Extreme ones that assume no law.
 */
struct mixtures {
	struct mixture	best, likely[NR_RIVALS], possible[NR_RIVALS];
};

/* What is known beforehand of how alike the rates of some lines are. */
enum evenness {
	MAY_BE_EVEN,		/* their samples are spread evenly */
	IS_EVEN,		/* a sweep goes over them */
	MAY_BE_ANYHOW,		/* their object has too few samples to show anything */
	NR_EVENNESSES,
};

/**
 * struct spectrum - Lines whose samples lie about equally far apart.
 * @lines: How many of them may be in use.
 * @samples: The samples that they have.
 * @neighbours: How many have a sample, as has a line before them in their page.
 * @with: How many have each number of samples. The last is for WELL_SAMPLED or more.
 * @well_sampled: The mixture of those last.
 */
struct spectrum {
	double		lines, samples, neighbours;
	u32		with[WELL_SAMPLED + 1];
	struct mixture	well_sampled;
};

void spectrum__count(struct spectrum *spectrum, u32 samples);
/* Adds the lines of @spectrum to each of the @mixtures. */
void mixtures__add(struct mixtures *mixtures, const struct spectrum *spectrum,
		   enum evenness evenness);
/* Adds @samples with no address, which lie on anything from one line to all of the @lines. */
void mixtures__add_unplaced(struct mixtures *mixtures, double samples, double lines);

/* The fewest lines that have @share of the samples. */
double mixture__lines(const struct mixture *mixture, double share);
/* The least and the most that NR_RIVALS mixtures give for any share within @noise of @share. */
struct range rivals__lines(const struct mixture *rivals, double share, double noise);

#endif /* __PERF_MEMLOC_SPECTRUM_H */
