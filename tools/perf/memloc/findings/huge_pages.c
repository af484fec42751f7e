// SPDX-License-Identifier: GPL-2.0
/* Huge pages as a remedy: whether they would help, and how this program can get them. */
#include <linux/sizes.h>
#include "memloc/estimate/footprint.h"
#include "memloc/findings/inquiry.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"

/* The largest TLBs hold this many pages. */
#define TLB_PAGES	4096
#define HUGE_PAGE	SZ_2M

#define THP_FOLDER	"/sys/kernel/mm/transparent_hugepage"
#define MADVISE		"madvise(MADV_HUGEPAGE) on it before its first use."

static bool is_shmem(const struct object *object)
{
	return object->kind == OBJECT_SHARED_ANONYMOUS || object->kind == OBJECT_MEMFD ||
	       object->kind == OBJECT_SYSV_SHM;
}

static bool can_be_huge(const struct object *object)
{
	return object__size(object) >= HUGE_PAGE &&
	       (object__is_heap(object) || object->kind == OBJECT_BINARY ||
		object->kind == OBJECT_POSIX_SHM || is_shmem(object));
}

static enum thp_mode thp_mode(const struct inquiry *inquiry, const struct object *object)
{
	const struct hardware *hardware = &inquiry->recording->hardware;

	return object->kind == OBJECT_POSIX_SHM ? THP_UNKNOWN :
	       is_shmem(object) ? hardware->shmem_thp : hardware->thp;
}

/* Only some samples are looked up. Data with none goes by all other data. */
static bool has_small_pages(const struct inquiry *inquiry, const struct cause *cause)
{
	u64 base = 0, huge = 0;

	set__for_each(part, &cause->counts.sites) {
		base += part->key->base_pages;
		huge += part->key->huge_pages;
	}
	if (base + huge)
		return base >= huge;
	inquiry__for_each_site(site, inquiry) {
		base += site->base_pages;
		huge += site->huge_pages;
	}
	return base + huge ? base >= huge : thp_mode(inquiry, cause->memory.object) != THP_ALWAYS;
}

static bool exceeds_tlb(struct inquiry *inquiry, const struct cause *cause)
{
	u64 bytes;

	inquiry->failed |= !!counts__span(&cause->counts, inquiry->sites, &bytes);
	return bytes >= 1.5 * TLB_PAGES * inquiry->recording->page_size;
}

void cause__advise_huge_pages(struct inquiry *inquiry, struct cause *cause, bool for_faults)
{
	const struct object *object = cause->memory.object;
	const char *root = "", *how = "Call " MADVISE, *settings = NULL;
	enum thp_mode mode = thp_mode(inquiry, object);
	const struct runtime *runtime;

	if (!can_be_huge(object) || !has_small_pages(inquiry, cause) ||
	    (!for_faults && !exceeds_tlb(inquiry, cause)))
		return;
	runtime = inquiry__runtime(inquiry, cause);
	/* No part of such a heap is as large as a huge page. */
	if (object->kind == OBJECT_MANAGED_HEAP && runtime && runtime->heap_alignment % HUGE_PAGE)
		return;
	if (object->kind == OBJECT_POSIX_SHM)
		how = "As root, run 'mount -o remount,huge=within_size /dev/shm'.";
	else if (mode == THP_ALWAYS)
		how = "THP is on, and yet it got none: align it to 2M, and call " MADVISE;
	else if (is_shmem(object) && mode != THP_ON_ADVICE)
		root = "As root, run 'echo advise >" THP_FOLDER "/shmem_enabled'. ";
	else if (object->kind == OBJECT_BINARY)
		how = "Align it to 2M, and call " MADVISE;
	else if (runtime && !runtime->huge_pages)
		how = runtime->otherwise ?: how;
	else if (runtime && !strstr(inquiry->recording->settings, runtime->huge_pages))
		settings = runtime->huge_pages;
	else if (runtime && runtime->collects)
		return;
	if (mode == THP_NEVER && !is_shmem(object))
		root = "THP is off: as root, run 'echo madvise >" THP_FOLDER "/enabled'. ";
	cause__advise(cause, "huge_pages", "Try huge pages, for fewer %s. %s%s%s%s",
		      for_faults ? "faults" : "TLB misses", root, settings ? "Run with " : how,
		      settings ?: "", settings ? "." : "");
}
