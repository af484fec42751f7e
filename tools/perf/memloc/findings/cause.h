/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CAUSE_H
#define __PERF_MEMLOC_CAUSE_H

/* What the findings of this folder share: adding up trails, and naming them. */

#include "memloc/estimate/access_site.h"
#include "memloc/views/finding.h"

/**
 * struct inquiry - A search for findings in the samples of one event.
 * @trails: The trails of all events.
 * @source: The event.
 * @findings: Where the findings go.
 */
struct inquiry {
	const struct trails	*trails;
	const struct source	*source;
	struct value		*findings;
};

/**
 * struct cause - Trails that have one remedy.
 * @member: The periods that it could save, summed.
 * @key: What they have in common, such as a source line.
 * @main: The trail that has the most of them.
 * @main_period: How much that one has.
 * @is_spread: Whether they lie in more than one variable, allocation site or object.
 */
struct cause {
	struct member		member;
	const void		*key;
	const struct trail	*main;
	double			main_period;
	bool			is_spread;
};

/* The first trail from @row on that the inquiry is about, or NULL. */
const struct trail *inquiry__trail_from(const struct inquiry *inquiry, const struct row *row);

#define inquiry__for_each_trail(pos, inquiry)						\
	for (const struct trail *pos = inquiry__trail_from(inquiry, (inquiry)->trails->rows.all); \
	     pos; pos = inquiry__trail_from(inquiry, pos->row.next))

/* Whether @period is @percent of the event's, and comes from enough samples to be sure. */
bool inquiry__matters(const struct inquiry *inquiry, double period, double percent);

/*
 * Adds up @period of all trails by their @key. Returns the causes, the largest first,
 * in an array to be freed that ends in one with no samples; or NULL if memory runs out.
 */
struct cause *inquiry__causes(const struct inquiry *inquiry,
			      double (*period)(const struct trail *trail),
			      const void *(*key)(const struct trail *trail));

/* Keys for that: the user's source line; the loop; the variable, allocation site or object. */
const void *trail__loop_key(const struct trail *trail);
const void *trail__line_key(const struct trail *trail);
const void *trail__memory_key(const struct trail *trail);

/* The time that @trail waits for L3 or DRAM. Of a hardware event, its samples not found nearer. */
double trail__far_period(const struct trail *trail);

/* The variable, allocation site or object. */
struct words trail__memory_name(const struct trail *trail);
/* The same as a finding's subject: a name that holds in other runs, or else an empty one. */
struct words trail__memory_subject(const struct trail *trail);
/* The field, as "Order.price", if that is known, or else the memory. */
struct words trail__data_name(const struct trail *trail);

void find_conflicts_in_step(const struct inquiry *inquiry);
void find_strides(const struct inquiry *inquiry);
void find_chases(const struct inquiry *inquiry);
void find_small_pages(const struct inquiry *inquiry);
void find_faults(const struct inquiry *inquiry);

#endif /* __PERF_MEMLOC_CAUSE_H */
