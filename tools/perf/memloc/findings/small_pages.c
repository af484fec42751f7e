// SPDX-License-Identifier: GPL-2.0
/* Finds random access that huge pages would speed up, and says how to get them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/findings/inquiry.h"
#include "memloc/read/recording.h"

#define SMALL_PAGES_PERCENT	15
/* The largest TLBs hold this many pages. */
#define TLB_PAGES		4096
#define HUGE_PAGE		SZ_2M

#define THP_FOLDER	"/sys/kernel/mm/transparent_hugepage"
#define MADVISE		"madvise(addr, size, MADV_HUGEPAGE) before its first use"
#define MALLOC		"; for memory from malloc(), running with GLIBC_TUNABLES=glibc.malloc.hugetlb=1 does that."

/**
 * struct paging - What the access sites on one object say of its pages.
 * @member: The periods of its random accesses that go beyond L2.
 * @key: The object.
 * @main: The access site that has the most of those.
 * @lowest: The lowest position of those accesses.
 * @highest: The highest.
 * @base_pages: How many of its samples are known to lie in base pages.
 * @huge_pages: How many are known to lie in huge pages.
 */
struct paging {
	struct member		member;
	const struct object	*key;
	const struct access_site	*main;
	u64			lowest, highest;
	u64			base_pages, huge_pages;
};

DECLARE_SET(pagings, struct paging);

static bool is_shmem(const struct object *object)
{
	return object->kind == OBJECT_SHARED_ANONYMOUS || object->kind == OBJECT_MEMFD ||
	       object->kind == OBJECT_SYSV_SHM;
}

static bool can_be_huge(const struct object *object)
{
	return object && object->end - object->start >= HUGE_PAGE &&
	       (object->kind == OBJECT_ANONYMOUS || object->kind == OBJECT_HEAP ||
		object->kind == OBJECT_BINARY || object->kind == OBJECT_POSIX_SHM ||
		is_shmem(object));
}

static enum thp_mode thp_mode(const struct inquiry *inquiry, const struct object *object)
{
	const struct hardware *hardware = &inquiry->sites->recording->hardware;

	return object->kind == OBJECT_POSIX_SHM ? THP_UNKNOWN :
	       is_shmem(object) ? hardware->shmem_thp : hardware->thp;
}

/* How to get huge pages for @object on the machine that was recorded. */
static const char *way_to_huge_pages(const struct inquiry *inquiry, const struct object *object)
{
	enum thp_mode mode = thp_mode(inquiry, object);

	if (object->kind == OBJECT_POSIX_SHM)
		return "As root, run 'mount -o remount,huge=within_size /dev/shm'.";
	if (mode == THP_ALWAYS)
		return "THP is on, and yet it got none: align it to 2M, and call " MADVISE
		       ", which makes the kernel try harder.";
	if (is_shmem(object))
		return mode == THP_ON_ADVICE ? "Call " MADVISE "." :
		       "As root, run 'echo advise >" THP_FOLDER "/shmem_enabled'. Then call "
		       MADVISE ".";
	if (mode == THP_NEVER)
		return "THP is off. As root, run 'echo madvise >" THP_FOLDER "/enabled'. Then call "
		       MADVISE MALLOC;
	return object->kind == OBJECT_BINARY ? "Align it to 2M, and call " MADVISE "." :
					       "Call " MADVISE MALLOC;
}

const char *inquiry__way_to_huge_pages(const struct inquiry *inquiry, const struct object *object)
{
	return can_be_huge(object) && thp_mode(inquiry, object) != THP_ALWAYS ?
	       way_to_huge_pages(inquiry, object) : NULL;
}

/* A sweep takes one TLB miss for a whole page, and the prefetcher hides even that. */
static double lost_at_random(const struct access_site *site)
{
	return site->pattern == PATTERN_RANDOM && can_be_huge(site->key.object) ?
	       access_site__far_period(site) : 0;
}

static void pagings__gather(struct pagings *pagings, const struct inquiry *inquiry)
{
	inquiry__for_each_site(site, inquiry) {
		u64 period = lost_at_random(site);
		struct paging *paging;

		if (!period)
			continue;
		paging = value__require(inquiry->findings,
					set__count(pagings, site->key.object, period, 0));
		if (!paging)
			return;
		paging->lowest = paging->main ? min(paging->lowest, site->lowest) : site->lowest;
		paging->highest = max(paging->highest, site->highest);
		if (!paging->main || period > lost_at_random(paging->main))
			paging->main = site;
		paging->base_pages += site->base_pages;
		paging->huge_pages += site->huge_pages;
	}
}

static void find_small_pages(const struct inquiry *inquiry)
{
	struct finding finding = { .kind = "small_pages", .source = inquiry->source };
	u64 page_size = inquiry->sites->recording->page_size, base = 0, huge = 0, objects = 0;
	double bytes = 0, most = 0;
	const struct access_site *main = NULL;
	struct pagings pagings = {};
	char others[48] = "";

	pagings__gather(&pagings, inquiry);
	set__for_each(paging, &pagings) {
		base += paging->base_pages;
		huge += paging->huge_pages;
	}
	set__for_each(paging, &pagings) {
		u64 known = paging->base_pages + paging->huge_pages;
		/* Only some samples are looked up. An object with none goes by the others. */
		double small = known ? (double)paging->base_pages / known :
			       base + huge ? (double)base / (base + huge) :
			       thp_mode(inquiry, paging->key) != THP_ALWAYS;

		if (small < 0.5)
			continue;
		objects++;
		bytes += small * (paging->highest - paging->lowest);
		finding.period += small * paging->member.samples;
		if (paging->member.samples > most) {
			most = paging->member.samples;
			main = paging->main;
		}
	}
	set__clear(&pagings.set);
	if (bytes < 1.5 * TLB_PAGES * page_size ||
	    !inquiry__matters(inquiry, finding.period, SMALL_PAGES_PERCENT))
		return;

	if (objects > 1)
		snprintf(others, sizeof(others), " and %" PRIu64 " more object%s", objects - 1,
			 objects > 2 ? "s" : "");
	finding__add(inquiry->findings, &finding,
		     "Small pages: %s on random access over %.0fM of %s%s. %s %uK pages, that misses the TLB too, which huge pages avoid. %s",
		     share_is_words(inquiry->source, finding.period).text, bytes / SZ_1M,
		     access_site__memory_name(main).text, others, base ? "With its" : "If it has",
		     (u32)(page_size / SZ_1K),
		     way_to_huge_pages(inquiry, main->key.object));
}

REGISTER_FINDER(small_pages, .in_sites = find_small_pages);
