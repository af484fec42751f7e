// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <linux/kernel.h>
#include "memloc/views/describe_alloc.h"
#include "memloc/views/describe_code.h"

struct amount amount_words(double amount, unsigned int unit)
{
	const char *prefix = " KMGTPE";
	struct amount words;

	for (; amount >= unit; amount /= unit)
		prefix++;
	scnprintf(words.text, sizeof(words.text), "%.*f%.*s",
		  *prefix != ' ' && amount < 10 && amount != (int)amount, amount, *prefix != ' ',
		  prefix);
	return words;
}

struct amount size_words(u64 bytes)
{
	struct amount words = amount_words(bytes, 1024);

	if (bytes < 1024)
		strcat(words.text, " bytes");
	return words;
}

struct value *describe_block(struct value *out, const struct alloc_site *site, u64 offset)
{
	const char *name = site ? site->own->source ?: site->own->label : NULL;
	bool has_offset = site && offset != NO_OFFSET;

	value__text(out, "site", site ? site->label : NULL);
	value__known_if(value__count(out, "block_offset", offset), has_offset);
	if (has_offset)
		return value__textf(out, "block", "alloc@%s+0x%" PRIx64, name, offset);
	if (site)
		return value__textf(out, "block", "alloc@%s", name);
	return value__text(out, "block", NULL);
}

static void describe_stack(struct value *out, const struct alloc_site *site)
{
	struct value *stack = value__list(out, "stack");

	value__known_if(stack, site);
	for (size_t i = 0; site && i < site->nr_calls && site->calls[i].map; i++) {
		const struct frames *frames = instruction__frames(site->calls[i]);

		for (size_t j = 0; j < frames->nr; j++)
			describe_frame(stack, &frames->frame[j]);
	}
}

static void describe_lifetime(struct value *out, const struct site_totals *totals)
{
	u64 ended = totals->freed - totals->resized, lives = totals->blocks - totals->resized;
	bool most_are_freed = ended * 2 > lives;
	double ns = most_are_freed ? exp(totals->log_lifetimes / ended) : 0, time = ns;
	static const char * const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; time >= 999.5 && unit + 1 < ARRAY_SIZE(units); time /= 1000)
		unit++;
	value__known_if(value__count(out, "lifetime_ns", ns), most_are_freed);
	if (most_are_freed)
		value__textf(out, "lifetime", "%.*f%s", time < 9.95, time, units[unit]);
	else
		value__text(out, "lifetime", lives ? "to end" : totals->blocks ? "resized" : NULL);
}

static void describe_totals(struct value *out, const struct site_totals *totals)
{
	bool known = totals->blocks;

	value__known_if(value__count(out, "blocks", totals->blocks), known);
	value__known_if(value__bytes(out, "bytes", totals->bytes), known);
	value__known_if(value__bytes(out, "min_size", totals->min_size), known);
	value__known_if(value__bytes(out, "max_size", totals->max_size), known);
	value__known_if(value__textf(out, "sizes", "%s x %s%s",
				     amount_words(totals->blocks, 1000).text,
				     totals->min_size == totals->max_size ? "" : "~",
				     amount_words(known ? totals->bytes / totals->blocks : 0,
						  1024).text), known);
	value__known_if(value__bytes(out, "peak_bytes", totals->peak), known);
	value__known_if(value__flag(out, "peak_exact", totals->peak == totals->peak_limit), known);
	value__known_if(value__count(out, "freed", totals->freed), known);
	describe_lifetime(out, totals);
}

void describe_site(struct value *out, const struct alloc_site *site)
{
	const struct site_totals none = {};

	value__text(out, "function", site ? site->own->function : NULL);
	value__text(out, "source", site ? site->own->source : NULL);
	value__text(out, "callee", site && site->callee ? site->callee->label : NULL);
	describe_totals(out, site ? &site->totals : &none);
	describe_stack(out, site);
}
