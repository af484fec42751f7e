// SPDX-License-Identifier: GPL-2.0
/* Findings about how one loop goes through its data: wasteful strides, and chases. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/findings/cause.h"
#include "memloc/names/frames.h"
#include "memloc/types/field.h"

#define FINDING_PERCENT	5
#define MAX_FINDINGS	3
/* A stride is wasteful if it uses at most one byte in this many. */
#define WASTE		4
/* A CPU overlaps the misses of this many chases well enough. */
#define ENOUGH_CHASES	3

/* Reports the largest of @causes, and frees them. */
static void report_all(const struct inquiry *inquiry, struct cause *causes,
		       void (*report)(const struct inquiry *inquiry, const struct cause *cause,
				      struct finding *finding))
{
	for (int i = 0; causes && i < MAX_FINDINGS; i++) {
		const struct trail *trail = causes[i].main;
		struct finding finding = {
			.source = inquiry->source,
			.period = causes[i].member.samples,
		};

		if (!inquiry__matters(inquiry, finding.period, FINDING_PERCENT))
			break;
		/* A line's number changes with every edit above it. */
		finding.subject = frames__own(instruction__frames(trail__code(trail)))->function;
		report(inquiry, &causes[i], &finding);
	}
	free(causes);
}

static double wasted_on_stride(const struct trail *trail)
{
	const struct loop *loop = &trail->loop;

	if (trail->pattern != PATTERN_STRIDED || !loop->sweeps ||
	    WASTE * loop->used > min_t(u64, trail->stride, LINE_BYTES))
		return 0;
	return trail__far_period(trail);
}

static void report_stride(const struct inquiry *inquiry, const struct cause *cause,
			  struct finding *finding)
{
	const struct trail *trail = cause->main;
	bool is_member = member_words(trail->field) &&
			 (u64)trail->field->type->size == trail->stride;
	u32 used = trail->loop.used * LINE_BYTES / min_t(u64, trail->stride, LINE_BYTES);
	const char *remedy = "Keep those bytes in an array of their own.";

	if (is_member)
		remedy = "Move it to an array of its own.";
	else if (trail->stride >= SZ_1K)
		remedy = "If this goes down a column of a matrix, swap the loops or transpose it.";
	finding->kind = "stride";
	finding__add(inquiry->findings, finding,
		     "Wasteful stride: %s waits %s for %s. It steps by %u bytes, and uses %u of each %d that are fetched. %s%s",
		     code_words(trail__code(trail)).text,
		     share_words(inquiry->source, finding->period).text,
		     trail__data_name(trail).text, (u32)trail->stride, used, LINE_BYTES,
		     remedy, is_member ? layout_words(trail->field).text : "");
}

void find_strides(const struct inquiry *inquiry)
{
	report_all(inquiry, inquiry__causes(inquiry, wasted_on_stride, trail__line_key),
		   report_stride);
}

static double lost_to_chase(const struct trail *trail)
{
	if (trail->pattern != PATTERN_RANDOM || !trail->loop.chases ||
	    trail->loop.chases >= ENOUGH_CHASES)
		return 0;
	return trail->cost[COST_L3] + trail->cost[COST_DRAM];
}

static void report_chase(const struct inquiry *inquiry, const struct cause *cause,
			 struct finding *finding)
{
	const struct trail *trail = cause->main;

	finding->kind = "chase";
	finding__add(inquiry->findings, finding,
		     "Dependent chase: %s waits %s for %s%s, in %s. Each address comes from the load before, so no two misses overlap. Run several walks or lookups in one loop, or use a flat structure: an array, a B-tree or open addressing.",
		     code_words(trail__code(trail)).text,
		     share_words(inquiry->source, finding->period).text,
		     trail__memory_name(trail).text, cause->is_spread ? " and other memory" : "",
		     trail->cost[COST_DRAM] > trail->cost[COST_L3] ? "DRAM" : "L3");
}

void find_chases(const struct inquiry *inquiry)
{
	report_all(inquiry, inquiry__causes(inquiry, lost_to_chase, trail__loop_key), report_chase);
}
