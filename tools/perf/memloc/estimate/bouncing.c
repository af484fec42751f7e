// SPDX-License-Identifier: GPL-2.0
/*
 * Finds cache lines that bounce: they are written, and used on several CPUs at once.
 * This decides what time is contended, for the verdict and the findings alike.
 */
#include <math.h>
#include "memloc/estimate/bouncing.h"

/* A thread that hands its data on does so once. Those that contend keep taking turns. */
static bool changes_hands(const struct draw *line, size_t nr)
{
	size_t moves = 0;

	for (size_t i = 1; i < nr; i++) {
		const struct kept_sample *sample = line[i].sample, *before = line[i - 1].sample;

		moves += sample->in_company && sample->cpu != before->cpu &&
			 sample->thread != before->thread;
	}
	return moves >= 2 && moves >= nr / 25;
}

/*
 * Threads that contend are on the line independently of each other, so two samples of one
 * moment both hit it as often as chance has it. Data that goes from thread to thread with
 * its one user, as a goroutine's does, has far fewer such coincidences.
 */
static bool has_one_user(const struct draw *line, size_t nr)
{
	double all = line[nr - 1].sample->nth - line[0].sample->nth + 1, expected = 0, seen = 0;
	u32 on_cpu[64] = {};

	for (size_t i = 0; i < nr; i++)
		on_cpu[line[i].sample->cpu & 63]++;
	for (size_t i = 0; i < nr; i++) {
		if (line[i].sample->has_peer)
			expected += (nr - on_cpu[line[i].sample->cpu & 63]) / all;
		seen += line[i].sample->meets_peer;
	}
	return seen + 2 * sqrt(expected) < expected / 2;
}

void find_bouncing(struct draw *line, size_t nr)
{
	bool written = false;

	for (size_t i = 0; i < nr; i++)
		written |= line[i].sample->writes || line[i].sample->site->loop.writes_back;
	if (!written || !changes_hands(line, nr) || has_one_user(line, nr))
		return;
	for (size_t i = 0; i < nr; i++) {
		if (line[i].sample->in_company)
			line[i].sample->level = COST_CONTENDED;
	}
}
