// SPDX-License-Identifier: GPL-2.0
/* Finds pointer chases: each address comes from the load before, so no misses overlap. */
#include "memloc/findings/inquiry.h"

/* A CPU overlaps the misses of this many chases well enough. */
#define ENOUGH_CHASES	3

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

static void find_chases(const struct inquiry *inquiry)
{
	inquiry__report(inquiry, inquiry__causes(inquiry, lost_to_chase, access_site__loop_key),
			report_chase);
}

REGISTER_FINDER(chase, .in_sites = find_chases);
