/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INQUIRY_H
#define __PERF_MEMLOC_INQUIRY_H

/* What the finders share: how they are run, adding up access sites, and naming them. */

#include "memloc/estimate/access_site.h"
#include "memloc/findings/finding.h"
#include "memloc/views/view.h"

/**
 * struct inquiry - A search for findings in the samples of one event.
 * @sites: The access sites of all events.
 * @source: The event.
 * @findings: Where the findings go.
 */
struct inquiry {
	const struct access_sites	*sites;
	const struct source		*source;
	struct value			*findings;
};

/**
 * struct finder - Looks for one kind of finding.
 * @in_sites: Searches the access sites of one event. If it is NULL, the next two are set.
 * @view: The name of the view whose rows show the finding.
 * @in_view: Searches those rows, once their table is made.
 */
struct finder {
	void		(*in_sites)(const struct inquiry *inquiry);
	const char	*view;
	void		(*in_view)(const struct grouping *grouping, struct value *findings);
};

/* Takes the fields of a struct finder. The linker gathers them, as it does the views. */
#define REGISTER_FINDER(name, ...)						\
	extern const struct finder finder_##name;				\
	const struct finder finder_##name					\
	__section("memloc_finders") __aligned(sizeof(void *)) = { __VA_ARGS__ }

extern const struct finder __start_memloc_finders[], __stop_memloc_finders[];

void findings__in_sites(struct value *findings, const struct access_sites *sites);
void findings__in_view(struct value *findings, const struct grouping *grouping);

/**
 * struct cause - Access sites that have one remedy.
 * @member: The periods that it could save, summed.
 * @key: What they have in common, such as a source line.
 * @main: The access site that has the most of them.
 * @main_period: How much that one has.
 * @is_spread: Whether they lie in more than one variable, allocation site or object.
 */
struct cause {
	struct member		member;
	const void		*key;
	const struct access_site *main;
	double			main_period;
	bool			is_spread;
};

/* The first access site from @row on that the inquiry is about, or NULL. */
const struct access_site *inquiry__site_from(const struct inquiry *inquiry, const struct row *row);

#define inquiry__for_each_site(pos, inquiry)                                  \
	for (const struct access_site *pos =                                  \
		     inquiry__site_from(inquiry, (inquiry)->sites->rows.all); \
	     pos; pos = inquiry__site_from(inquiry, pos->row.next))

/* Whether @period is @percent of the event's, and comes from enough samples to be sure. */
bool inquiry__matters(const struct inquiry *inquiry, double period, double percent);

/*
 * Adds up @period of all access sites by their @key. Returns the causes, the largest first,
 * in an array to be freed that ends in one with no samples; or NULL if memory runs out.
 */
struct cause *inquiry__causes(const struct inquiry *inquiry,
			      double (*period)(const struct access_site *site),
			      const void *(*key)(const struct access_site *site));

/* Calls @report for the few largest of @causes that matter, and frees them. */
void inquiry__report(const struct inquiry *inquiry, struct cause *causes,
		     void (*report)(const struct inquiry *inquiry, const struct cause *cause,
				    struct finding *finding));

/* Keys of causes: the user's source line; the loop; the variable, allocation site or object. */
const void *access_site__loop_key(const struct access_site *site);
const void *access_site__line_key(const struct access_site *site);
const void *access_site__memory_key(const struct access_site *site);

/* The time that @site waits for L3 or DRAM. Of a hardware event, its samples not found nearer. */
double access_site__far_period(const struct access_site *site);

/* The variable, allocation site or object. */
struct words access_site__memory_name(const struct access_site *site);
/* The same as a finding's subject: a name that holds in other runs, or else an empty one. */
struct words access_site__memory_subject(const struct access_site *site);
/* The field, as "Order.price", if that is known, or else the memory. */
struct words access_site__data_name(const struct access_site *site);

/* How @object could get huge pages, or NULL if it cannot or has them by default. */
const char *inquiry__way_to_huge_pages(const struct inquiry *inquiry, const struct object *object);

#endif /* __PERF_MEMLOC_INQUIRY_H */
