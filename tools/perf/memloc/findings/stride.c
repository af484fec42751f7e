// SPDX-License-Identifier: GPL-2.0
/* Findings about how one loop goes through its data: wasteful strides, and chases. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/findings/inquiry.h"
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
		const struct access_site *site = causes[i].main;
		struct finding finding = {
			.source = inquiry->source,
			.period = causes[i].member.samples,
		};

		if (!inquiry__matters(inquiry, finding.period, FINDING_PERCENT))
			break;
		/* A line's number changes with every edit above it. */
		finding.subject =
			frames__own(instruction__frames(access_site__code(site)))->function;
		report(inquiry, &causes[i], &finding);
	}
	free(causes);
}

static double wasted_on_stride(const struct access_site *site)
{
	const struct loop *loop = &site->loop;

	if (site->pattern != PATTERN_STRIDED || !loop->sweeps ||
	    WASTE * loop->used > min_t(u64, site->stride, LINE_BYTES))
		return 0;
	return access_site__far_period(site);
}

static void report_stride(const struct inquiry *inquiry, const struct cause *cause,
			  struct finding *finding)
{
	const struct access_site *site = cause->main;
	bool is_member = member_words(site->field) &&
			 (u64)site->field->type->size == site->stride;
	u32 used = site->loop.used * LINE_BYTES / min_t(u64, site->stride, LINE_BYTES);
	const char *remedy = "Keep those bytes in an array of their own.";

	if (is_member)
		remedy = "Move it to an array of its own.";
	else if (site->stride >= SZ_1K)
		remedy = "If this goes down a column of a matrix, swap the loops or transpose it.";
	finding->kind = "stride";
	finding__add(inquiry->findings, finding,
		     "Wasteful stride: %s waits %s for %s. It steps by %u bytes, and uses %u of each %d that are fetched. %s%s",
		     code_words(access_site__code(site)).text,
		     share_words(inquiry->source, finding->period).text,
		     access_site__data_name(site).text, (u32)site->stride, used, LINE_BYTES,
		     remedy, is_member ? layout_words(site->field).text : "");
}

void find_strides(const struct inquiry *inquiry)
{
	report_all(inquiry, inquiry__causes(inquiry, wasted_on_stride, access_site__line_key),
		   report_stride);
}

static double lost_to_chase(const struct access_site *site)
{
	if (site->pattern != PATTERN_RANDOM || !site->loop.chases ||
	    site->loop.chases >= ENOUGH_CHASES)
		return 0;
	return site->cost[COST_L3] + site->cost[COST_DRAM];
}

static void report_chase(const struct inquiry *inquiry, const struct cause *cause,
			 struct finding *finding)
{
	const struct access_site *site = cause->main;

	finding->kind = "chase";
	finding__add(inquiry->findings, finding,
		     "Dependent chase: %s waits %s for %s%s, in %s. Each address comes from the load before, so no two misses overlap. Run several walks or lookups in one loop, or use a flat structure: an array, a B-tree or open addressing.",
		     code_words(access_site__code(site)).text,
		     share_words(inquiry->source, finding->period).text,
		     access_site__memory_name(site).text, cause->is_spread ? " and other memory" : "",
		     site->cost[COST_DRAM] > site->cost[COST_L3] ? "DRAM" : "L3");
}

void find_chases(const struct inquiry *inquiry)
{
	report_all(inquiry, inquiry__causes(inquiry, lost_to_chase, access_site__loop_key),
		   report_chase);
}
