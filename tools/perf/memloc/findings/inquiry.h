/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INQUIRY_H
#define __PERF_MEMLOC_INQUIRY_H

/*
 * A finder claims the time of the access sites that it can explain, for a cause. No time
 * is claimed twice: the finders run in the order of Build, and the first one gets it.
 * The causes that lie in one data structure then make one finding.
 */

#include <linux/bits.h>
#include "memloc/estimate/access_site.h"
#include "memloc/views/value.h"
#include "memloc/views/view.h"

/* Parts of a site's time, as bits of enum cost. */
#define COSTS_FAR	(BIT(COST_L3) | BIT(COST_DRAM))
#define COSTS_USER	(BIT(COST_MAX) - 1 - BIT(COST_FAULTS) - BIT(COST_KERNEL))

/* In percent of the event, what is worth a finding or a remedy. */
#define WORTHY_PERCENT	5

struct cause;
struct inquiry;

/**
 * struct cause_kind - One reason why a program loses time.
 * @name: Such as "false_sharing". With the data's name, it names a finding in other runs too.
 * @title: The same for people.
 * @explain: Says what happens and what to do, once the cause is to be shown. May be NULL.
 * @is_pooled: It has one remedy for all its data, and so is a finding of its own.
 * @is_stubborn: Its remedies save only a small part of its time.
 */
struct cause_kind {
	const char	*name, *title;
	void		(*explain)(struct inquiry *inquiry, struct cause *cause);
	bool		is_pooled, is_stubborn;
};

/**
 * struct cause - The time that one data structure loses for one reason.
 * @next: The cause that was made before this one.
 * @kind: The reason.
 * @data: What the causes in one data structure have in common.
 * @memory: The variable, allocation site or object that has most of the time.
 * @counts: The event, the periods that it has claimed, and the sites that those are of.
 * @seen: For a cause that a view shows, the periods that show it. Otherwise 0.
 * @main: The site that has most of the time, or NULL if the report has no sites.
 * @main_period: How much that one has.
 * @is_pooled: Whether its finding is about its kind, in any data.
 * @finding: The number of the finding that it is shown in, counted from 1; or 0.
 * @words: A tree with the text "cause" and the list "remedies", or NULL so far.
 */
struct cause {
	struct cause			*next;
	const struct cause_kind		*kind;
	u64				data;
	struct access_site_key		memory;
	struct counts			counts;
	double				seen;
	const struct access_site	*main;
	double				main_period;
	bool				is_pooled;
	u32				finding;
	struct value			*words;
};

/**
 * struct inquiry - A search for findings in one recording.
 * @recording: What is known of the recording as a whole.
 * @options: What the user asked for.
 * @sites: The access sites, or NULL if only a view's rows are searched.
 * @claimed: For each site, by its serial number, the costs that have been claimed.
 * @causes: The list of causes, the latest first.
 * @by_key: Finds a cause by its kind, event and data.
 * @object_names: For an object that is one allocation, the site that stands for it.
 * @busiest: For a line that allocates, and for the load of a chase, the site that loses most.
 * @failed: Whether memory ran out.
 */
struct inquiry {
	const struct recording		*recording;
	const struct analysis_options	*options;
	const struct access_sites	*sites;
	u16				*claimed;
	struct cause			*causes;
	struct hashmap			by_key, object_names, busiest;
	bool				failed;
};

/**
 * struct finder - Looks for one kind of cause.
 * @in_site: Examines one access site.
 * @in_sites: Or examines all of them together.
 * @view: Or is the name of the view whose rows show the cause.
 * @in_view: Searches those rows, once their table is made.
 */
struct finder {
	void		(*in_site)(struct inquiry *inquiry, const struct access_site *site);
	void		(*in_sites)(struct inquiry *inquiry);
	const char	*view;
	void		(*in_view)(struct inquiry *inquiry, const struct grouping *grouping);
};

/* Takes the fields of a struct finder. The linker gathers them, as it does the views. */
#define REGISTER_FINDER(name, ...)						\
	extern const struct finder finder_##name;				\
	const struct finder finder_##name					\
	__section("memloc_finders") __aligned(sizeof(void *)) = { __VA_ARGS__ }

extern const struct finder __start_memloc_finders[], __stop_memloc_finders[];

/* Runs the finders. @inquiry has its first three fields. */
void inquiry__run(struct inquiry *inquiry, struct grouping *const *groupings, size_t nr);
void inquiry__exit(struct inquiry *inquiry);

/* The first site from @row on that no filter hides, or NULL. */
const struct access_site *visible_site(const struct row *row);

#define inquiry__for_each_site(pos, inquiry)						\
	for (const struct access_site *pos =						\
		visible_site((inquiry)->sites ? (inquiry)->sites->rows.all : NULL);	\
	     pos; pos = visible_site(pos->row.next))

/* What all sites of one data structure have in common, and where it was allocated, or NULL. */
u64 inquiry__data_of(struct inquiry *inquiry, const struct access_site *site);
const struct alloc_site *inquiry__alloc(const struct inquiry *inquiry,
					const struct access_site *site);

/* Claims what is left of the @costs of @site, for the cause of that @kind in its data. */
void inquiry__claim(struct inquiry *inquiry, const struct access_site *site, u32 costs,
		    const struct cause_kind *kind);
/*
 * A cause that does not go by one site's data. Its @memory has the event, and @seen of that
 * event's periods show it. cause__claim() gives it sites. These two take and return NULL.
 */
struct cause *inquiry__add(struct inquiry *inquiry, const struct cause_kind *kind,
			   struct access_site_key memory, double seen);
void cause__claim(struct inquiry *inquiry, struct cause *cause, const struct access_site *site,
		  u32 costs);

/* A view's cause in the samples of a hardware event has no time to claim, only their count. */
static inline bool cause__only_counts(const struct cause *cause)
{
	return cause->seen && !source__measures_time(cause->counts.source);
}

/* Both take whole sentences. The most promising remedy comes first. */
__printf(2, 3) void cause__say(struct cause *cause, const char *format, ...);
__printf(3, 4) void cause__advise(struct cause *cause, const char *kind, const char *format, ...);

/* Whether @period is @percent of the event's, and comes from enough samples to be sure. */
bool source__matters(const struct source *source, double period, double percent);

/* What allocated the memory of @cause, or NULL if that is unknown or was mmap() itself. */
const struct runtime *inquiry__runtime(const struct inquiry *inquiry, const struct cause *cause);

/* huge_pages.c: advises them, if they would save the TLB misses or else the page faults. */
void cause__advise_huge_pages(struct inquiry *inquiry, struct cause *cause, bool for_faults);

/* prefetch.c: advises it, and returns true, if a few edits would reach most of the misses. */
bool cause__advise_prefetch(struct inquiry *inquiry, struct cause *cause);
/* The function with which the language of @site prefetches, or NULL if it has none. */
const char *access_site__prefetch_call(const struct access_site *site);
/* For an indirect access, the nanoseconds that an iteration of its loop took, or 0 if unknown. */
double access_site__iteration_time(const struct access_site *site);
/* Whether the CPU has about as many of its misses in flight as it can. */
bool access_site__overlaps(const struct access_site *site, const struct inquiry *inquiry);
/* Whether the index of a later iteration can be read from an array. */
bool access_site__is_known_early(const struct access_site *site);

#endif /* __PERF_MEMLOC_INQUIRY_H */
