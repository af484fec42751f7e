// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "memloc/views/describe_alloc.h"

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

void describe_block(struct value *out, const struct block *block, u64 addr)
{
	value__text(out, "site", block ? block->site->label : NULL);
	value__known_if(value__count(out, "block_offset", block ? addr - block->start : 0), block);
}

static void describe_stack(struct value *out, const struct alloc_site *site)
{
	struct value *stack = value__list(out, "stack");

	value__known_if(stack, site);
	for (size_t i = 0; site && i < site->nr_calls; i++) {
		const struct frames *frames = instruction__frames(site->calls[i]);

		for (const struct frame *frame = frames->frame; frame < frames->frame + frames->nr;
		     frame++) {
			struct value *item = value__record(stack, NULL);
			struct value *name = value__text(item, "function",
							 frame->function ?: frame->label);

			if (name)
				name->label = frame->label;
			value__text(item, "source", frame->source);
		}
	}
}

static void describe_lifetime(struct value *out, const struct site_totals *totals)
{
	bool most_are_freed = totals->freed * 2 > totals->blocks;
	double ns = most_are_freed ? exp(totals->log_lifetimes / totals->freed) : 0, time = ns;
	static const char * const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; time >= 999.5 && unit + 1 < ARRAY_SIZE(units); time /= 1000)
		unit++;
	value__known_if(value__count(out, "lifetime_ns", ns), most_are_freed);
	if (most_are_freed)
		value__textf(out, "lifetime", "%.*f%s", time < 9.95, time, units[unit]);
	else
		value__text(out, "lifetime", totals->blocks ? "to end" : NULL);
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
