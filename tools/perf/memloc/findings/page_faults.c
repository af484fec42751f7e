// SPDX-License-Identifier: GPL-2.0
/* Finds time in page faults, and tells memory that comes back from memory that is new. */
#include "memloc/findings/inquiry.h"
#include "memloc/names/alloc_site.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"

/* So many samples must show a page that faults for the second time. */
#define MIN_REFAULTS	3

static void explain_mapped(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	cause__say(cause, "Each page is mapped by a fault at its first touch.");
	cause__advise(cause, "populate", "Keep it mapped%s.",
		      cause->main->faults_in_call ? "" : ", or map it with MAP_POPULATE");
}

/* Huge pages come last: each must be cleared whole, and a host may have to find it first. */
static void explain_first(struct inquiry *inquiry, struct cause *cause)
{
	cause__say(cause,
		   "The kernel hands out and clears each page at its first touch. That is paid once, however long the run.");
	cause__advise(cause, "populate", "Use less of it.%s", cause->main->faults_in_call ? "" :
		      " Or fault it in at once with madvise(MADV_POPULATE_WRITE), which saves a small part.");
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/true);
}

static void explain_again(struct inquiry *inquiry, struct cause *cause)
{
	const char *settings = inquiry->recording->settings;
	const struct runtime *runtime = inquiry__runtime(inquiry, cause);

	cause__say(cause,
		   "Freed memory goes back to the kernel, and each page faults again when it is next allocated.");
	if (runtime && runtime->keep_memory && !strstr(settings, runtime->keep_memory))
		cause__advise(cause, "keep_memory", "Have %s keep it: run with %s.", runtime->name,
			      runtime->keep_memory);
	cause__advise(cause, "reuse", "Allocate such buffers once, and reuse them.");
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/true);
}

static const struct cause_kind
	mapped = { "page_faults", "Page faults", .explain = explain_mapped, .is_stubborn = true },
	first_touch = { "page_faults", "Page faults", .explain = explain_first,
			.is_pooled = true, .is_stubborn = true },
	refaults = { "page_faults", "Page faults", .explain = explain_again, .is_pooled = true };

static void find_faults(struct inquiry *inquiry)
{
	u64 nr_again = 0;

	inquiry__for_each_site(site, inquiry)
		nr_again += object__is_heap(site->key.object) ? site->refaults : 0;
	inquiry__for_each_site(site, inquiry) {
		const struct site_totals *totals = site->key.alloc ? &site->key.alloc->totals :
								     NULL;
		bool again = totals && totals->blocks ? totals->bytes >= 3 * totals->peak :
							object__is_heap(site->key.object);

		/* With huge pages the time goes to clearing them, which is needed once. */
		if (again && nr_again >= MIN_REFAULTS)
			inquiry__claim(inquiry, site, BIT(COST_FAULTS), &refaults);
		else if (site->huge_pages <= site->base_pages)
			inquiry__claim(inquiry, site, BIT(COST_FAULTS),
				       object__is_heap(site->key.object) ? &first_touch : &mapped);
	}
}

REGISTER_FINDER(page_faults, .in_sites = find_faults);
