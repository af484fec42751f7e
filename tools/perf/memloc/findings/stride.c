// SPDX-License-Identifier: GPL-2.0
/* Finds loops whose stride wastes most of each cache line that they fetch. */
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/findings/inquiry.h"
#include "memloc/types/field.h"

/* A stride is wasteful if it uses at most one byte in this many. */
#define WASTE		4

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

static void find_strides(const struct inquiry *inquiry)
{
	inquiry__report(inquiry, inquiry__causes(inquiry, wasted_on_stride, access_site__line_key),
			report_stride);
}

REGISTER_FINDER(stride, .in_sites = find_strides);
