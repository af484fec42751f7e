/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ALLOC_SITE_H
#define __PERF_MEMLOC_ALLOC_SITE_H

#include "memloc/model/key.h"
#include "memloc/names/frames.h"

struct strbuf;

#define SITE_MAX_CALLERS	6

/**
 * struct site_totals - All the blocks of a site, sampled or not.
 * @blocks: How many were allocated.
 * @bytes: The sum of their sizes.
 * @min_size: The smallest size.
 * @max_size: The largest size.
 * @peak: At least this many bytes were live at once.
 * @peak_limit: At most this many were. It is higher only for a site of several stacks.
 * @at_heap_peak: The bytes that were live when the whole heap was at its largest.
 * @freed: How many blocks were freed or resized.
 * @resized: How many were resized, and so live on in another block.
 * @log_lifetimes: The sum of the logarithms of the others' lifetimes in ns.
 * @reserved: They are mappings that allowed no access at first, and may take no memory.
 */
struct site_totals {
	u64	blocks, bytes, min_size, max_size;
	u64	peak, peak_limit, at_heap_peak;
	u64	freed, resized;
	double	log_lifetimes;
	bool	reserved;
};

/**
 * struct alloc_site - The call stacks that are one place of allocation to a programmer.
 * @key: What they have in common.
 * @next: The site that was made before this one.
 * @own: The user's own line: the first frame outside libraries and wrappers.
 * @own_call: The call that @own is a frame of.
 * @callee: What that line calls, such as a container's method, or NULL for plain malloc().
 * @inner: The first frame further in that is no wrapper, or NULL.
 * @callers: The frames outside @own that tell this site from others.
 * @nr_callers: The length of @callers.
 * @is_pool: @own gets large blocks and hands out parts of them, for any caller.
 * @is_shown: It has samples, or is otherwise in the report.
 * @label: What to call it: "shop.cpp:28 load > map<long, long>::operator[]". If another
 *	site that is shown has the same, a caller is added.
 * @base_length: The length of @label without that caller.
 * @telling_caller: One more than the index of that caller, or 0.
 * @label_key: What sites with the same label have in common.
 * @namesake: The previous site with that label that is shown.
 * @calls: Its main stack, the innermost call first. Each is the byte before a return address.
 * @nr_calls: The length of @calls.
 * @nr_common_calls: How many of them, from the innermost on, all its stacks so far have.
 * @main_bytes: The bytes that the main stack has allocated.
 * @totals: Known after heap_reader__sum_up().
 */
struct alloc_site {
	struct key		key;
	struct alloc_site	*next;
	const struct frame	*own, *callee, *inner;
	struct instruction	own_call;
	const struct frame	*callers[SITE_MAX_CALLERS];
	size_t			nr_callers;
	bool			is_pool, is_shown;
	char			*label;
	size_t			base_length, telling_caller;
	struct key		label_key;
	struct alloc_site	*namesake;
	struct instruction	*calls;
	size_t			nr_calls, nr_common_calls;
	u64			main_bytes;
	struct site_totals	totals;
};

/**
 * struct alloc_sites - All sites of a recording.
 * @by_key: Each of them.
 * @by_label: For each label, the latest of them that is shown.
 * @all: Their list, the latest first.
 */
struct alloc_sites {
	struct hashmap		by_key, by_label;
	struct alloc_site	*all;
};

void alloc_sites__init(struct alloc_sites *sites);
void alloc_sites__exit(struct alloc_sites *sites);

/* The site of a stack. Returns NULL if memory runs out. */
struct alloc_site *alloc_sites__findnew(struct alloc_sites *sites, const struct instruction *calls,
					size_t nr_calls);

int alloc_site__set_calls(struct alloc_site *site, const struct instruction *calls, size_t nr);

/* Marks @site as shown, which may lengthen its label, and if it is @sampled its namesakes'. */
int alloc_sites__show(struct alloc_sites *sites, struct alloc_site *site, bool sampled);

/* If another site that is shown has the same label, appends where their stacks part. */
int alloc_sites__tell_apart(const struct alloc_sites *sites, const struct alloc_site *site,
			    struct strbuf *to);

/* Equal for the sites of one line and its callers, such as a hash table's nodes and buckets. */
static inline u64 alloc_site__place(const struct alloc_site *site)
{
	return key__mix(site->key.word[0], site->key.word[3]);
}

/* Equal for the sites of one own line. */
static inline u64 alloc_site__line(const struct alloc_site *site)
{
	return site->own->source ? key__mix((unsigned long)site->own->file, site->own->line) :
				   (unsigned long)site->own;
}

/* Whether @name is the site's label, or the line or the function of one of its frames. */
bool alloc_site__is_called(const struct alloc_site *site, const char *name);

/* Appends a name that holds in other runs and builds. It ends in the user's line. */
int alloc_site__lasting_name(const struct alloc_site *site, struct strbuf *name);

#endif /* __PERF_MEMLOC_ALLOC_SITE_H */
