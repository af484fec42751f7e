// SPDX-License-Identifier: GPL-2.0
/*
 * --by page: pages by identity and offset, with the physical pages that held them.
 * --by shared: those of them that several processes used.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/page.h"
#include "memloc/views/view.h"

/* The state of both views is the rows that private_page__watch() keeps. */
static int start(struct grouping *grouping)
{
	private_pages__init(grouping->state);
	grouping->rows.row_sketch.hash_sampling = true;
	return 0;
}

static void stop(struct grouping *grouping)
{
	rows__exit(grouping->state);
}

static u64 page_of(const struct grouping *grouping, u64 address)
{
	return round_down(address, grouping->recording->page_size);
}

static struct span_key page_key(const struct grouping *grouping, const struct access *access)
{
	return place__span(&access->place, access->addr, grouping->recording->page_size);
}

static u64 hash(const struct grouping *grouping, const struct access *access)
{
	return key__hash_of(page_key(grouping, access));
}

static u64 user_hash(const struct page *page, const struct access *access)
{
	return key__mix(page->row.serial, access->task->process->pid);
}

static void prefetch(const struct grouping *grouping, const struct row *row,
		     const struct access *access)
{
	const struct page *page = (const struct page *)row;

	if (!page)
		return;
	set__prefetch(&page->sets.users, access->task->process);
	set__prefetch(&page->sets.phys, page_of(grouping, access->phys));
}

static int add_phys(struct grouping *grouping, struct page *page, const struct access *access)
{
	struct phys_page *phys = rows__count_member(&grouping->rows, &page->sets.phys,
						    page_of(grouping, access->phys), access);

	if (!phys)
		return -ENOMEM;
	page->moved |= page->phys && page->phys != phys->key &&
		       page->renewed == access->place.renewed;
	page->phys = phys->key;
	page->renewed = access->place.renewed;
	if (!phys->first_user)
		phys->first_user = access->task->process;
	else if (phys->first_user != access->task->process)
		page->has_common_phys = true;
	return 0;
}

static int add_private(struct grouping *grouping, struct page *page, const struct access *access)
{
	struct rows *seen = grouping->state;
	u64 before = seen->nr_cells;
	int err = private_page__watch(seen, page, access, grouping->recording->page_size);

	/* They count towards the report's limit. */
	grouping->rows.nr_cells += seen->nr_cells - before;
	return err;
}

/* The majority vote of Boyer and Moore, which needs no count for each site. */
static void vote(struct page *page, const struct block *block)
{
	if (!page->votes)
		page->block = *block;
	page->votes += page->block.site == block->site ? 1 : -1;
}

static int add_user(struct grouping *grouping, struct page *page, const struct access *access)
{
	struct alias_key alias = { access->task->process, page_of(grouping, access->addr) };
	u64 hash = user_hash(page, access);
	struct rows *rows = &grouping->rows;
	struct user *user;

	if (!rows__admit_member(rows, &page->sets.users, alias.process, hash))
		return 0;
	user = users__count(&page->sets.users, rows, access);
	if (!user)
		return -ENOMEM;
	if (page_of(grouping, user->first_addr) == alias.address ||
	    !rows__admit_member(rows, &page->sets.aliases, alias, key__mix(hash, alias.address)))
		return 0;
	return rows__count_member(rows, &page->sets.aliases, alias, access) ? 0 : -ENOMEM;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct span_key key = page_key(grouping, access);
	u64 phys = page_of(grouping, access->phys);
	struct rows *rows = &grouping->rows;
	struct page *page;

	if (!rows__admit(rows, struct page, key, span_key__hash(&key)))
		return 0;
	page = rows__count(rows, struct page, key, access);
	if (!page || add_user(grouping, page, access))
		return -ENOMEM;
	if (access->block.site)
		vote(page, &access->block);
	if (access->in_fault)
		page->fault_time += access->period;
	if (access->page_size)
		page->size = access->page_size;
	if (!rows__admit_member(rows, &page->sets.phys, phys, key__mix(page->row.serial, phys)))
		return 0;
	if (access->phys && add_phys(grouping, page, access))
		return -ENOMEM;
	return access->place.owner ? add_private(grouping, page, access) : 0;
}

static int finish(struct grouping *grouping)
{
	return private_pages__join(&grouping->rows);
}

static const struct object *object_of(const struct row *row)
{
	return container_of(row, struct page, row)->key.object;
}

static void describe_page(const struct grouping *grouping, const struct entry *entry,
			  struct value *out)
{
	const struct page *page = entry__row(entry, struct page);
	const struct users *users = &page->sets.users;
	u64 address = page_of(grouping, set__top(users)->first_addr);
	const struct block *block = &page->block;
	struct phys_page *held = value__require(out, set__by_arrival(&page->sets.phys));
	struct value *list;

	describe_object(out, page->key.object);
	describe_offset(out, page->key.object, page->key.position);
	value__hex(out, "address", address);
	describe_block(out, block->site,
		       block->site && block->start <= address ? address - block->start : NO_OFFSET);
	value__size(out, "page_size", page->size);

	list = value__list(out, "frames");
	value__known_if(list, page->sets.phys.set.nr);
	for (struct phys_page *phys = held; phys && phys->member.samples; phys++)
		value__hex(list, NULL, phys->key);
	value__known_if(value__flag(out, "moved", page->moved), page->sets.phys.set.nr);
	free(held);
	describe_writers(out, &page->row, users__describe(users, out), grouping->sees_stores);
}

static void describe_user(const struct grouping *grouping, const struct user *user,
			  const struct alias *aliases, struct value *out)
{
	struct value *addresses;

	value__count(out, "pid", user->key->pid);
	value__text(out, "comm", user__comm(user));
	value__text(out, "access", access_ops__name(user->member.ops));
	addresses = value__list(out, "addresses");
	value__hex(addresses, NULL, page_of(grouping, user->first_addr));
	for (const struct alias *alias = aliases; alias->member.samples; alias++) {
		if (alias->key.process == user->key)
			value__hex(addresses, NULL, alias->key.address);
	}
}

static void describe_shared(const struct grouping *grouping, const struct entry *entry,
			    struct value *out)
{
	const struct page *page = entry__row(entry, struct page);
	struct user *users = value__require(out, set__by_samples(&page->sets.users));
	struct alias *aliases = value__require(out, set__by_arrival(&page->sets.aliases));
	struct value *list;
	u32 readers = 0, typed = 0;

	describe_page(grouping, entry, out);
	set__for_each(user, &page->sets.users) {
		readers += !!(user->member.ops & ACCESS_LOAD);
		typed += !!user->member.ops;
	}
	value__known_if(value__count(out, "readers", readers), typed);

	list = value__list(out, "users");
	for (struct user *user = users; user && aliases && user->member.samples; user++)
		describe_user(grouping, user, aliases, value__record(list, NULL));
	free(users);
	free(aliases);
}

/* The kept pages that have one sampling hash. Its samples are the pages that they stand for. */
struct cluster {
	struct member	member;
	u64		key;
	u64		pages;
};

DECLARE_SET(clusters, struct cluster);

/*
 * Two standard deviations of the Horvitz-Thompson estimate. The copies of a page in
 * forked processes have one hash, and so are sampled as a cluster.
 */
static u64 error_of_pages(const struct rows *rows, struct value *summary)
{
	struct clusters clusters = {};
	double variance = 0;

	rows__for_each(struct page, page, rows) {
		u64 times = rows__weight(rows, &page->row);
		struct cluster *cluster;

		if (!page->row.counts.source || times < 2)
			continue;
		cluster = value__require(summary, set__count(&clusters, span_key__hash(&page->key),
							     times, 0));
		if (!cluster)
			break;
		cluster->pages++;
	}
	set__for_each(cluster, &clusters)
		variance += (double)cluster->member.samples *
			    (cluster->member.samples - cluster->pages);
	set__clear(&clusters.set);
	return ceil(2 * sqrt(variance));
}

static void conclude_page(const struct grouping *grouping, struct value *summary,
			  struct value *notes)
{
	u64 pages = 0, placed = 0, moved = 0, error = error_of_pages(&grouping->rows, summary);
	const char *about = error ? "About " : "";

	rows__for_each(struct page, page, &grouping->rows) {
		u64 times = rows__weight(&grouping->rows, &page->row);

		if (!page->row.counts.source)
			continue;
		pages += times;
		placed += page->sets.phys.set.nr > 0;
		moved += times * page->moved;
	}
	value__count(summary, "pages", pages);
	value__count(summary, "pages_error", error);
	value__known_if(value__count(summary, "moved_pages", moved), placed);
	if (error)
		value__textf(notes, NULL,
			     "About %" PRIu64 " pages were sampled, give or take %" PRIu64 ": that is estimated from a random part of them.",
			     pages, error);
	if (placed)
		value__textf(notes, NULL,
			     "%s%" PRIu64 " of %" PRIu64 " pages moved to another frame (paging, migration or copy-on-write).",
			     about, moved, pages);
	else if (pages)
		value__text(notes, NULL,
			    "Physical addresses are unknown. Record them with: perf mem record --phys-data (-p)");
}

static const struct view view_page = {
	.table.name = "page",
	.table.title = "Pages",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("processes", "Procs"),
		COLUMN("writers", "Writers"),
		COLUMN("page_size", "Size"),
		COLUMN("frames", "Frames"),
		COLUMN("offset", "Offset"),
		COLUMN_BLOCK,
		COLUMN_OBJECT,
		{}
	},
	.in_summary = SUMMARY_FINDINGS,
	.on_any_thread = true,
	.row_type = ROW_TYPE_WITH_SETS(struct page),
	.state_size = sizeof(struct rows),
	.start = start,
	.hash = hash,
	.prefetch = prefetch,
	.add = add,
	.finish = finish,
	.notable = page__is_shared,
	.describe = describe_page,
	.object_of = object_of,
	.conclude = conclude_page,
	.stop = stop,
};

static const struct view view_shared = {
	.table.name = "shared",
	.table.title = "Shared pages",
	.table.if_empty = "No page was sampled in two processes that share it. What a fork has left shared shows only with -p.",
	.table.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("processes", "Procs"),
		COLUMN("readers", "Readers"),
		COLUMN("writers", "Writers"),
		COLUMN("frames", "Frames"),
		COLUMN("offset", "Offset"),
		COLUMN_OBJECT,
		{}
	},
	.table.detail = "users",
	.table.detail_columns = (const struct column[]){
		COLUMN("pid", "Pid"),
		COLUMN("comm", "Command"),
		COLUMN("access", "Access"),
		COLUMN("addresses", "Address"),
		{}
	},
	.on_any_thread = true,
	.row_type = ROW_TYPE_WITH_SETS(struct page),
	.state_size = sizeof(struct rows),
	.start = start,
	.hash = hash,
	.prefetch = prefetch,
	.add = add,
	.finish = finish,
	.listed = page__is_shared,
	.rows_of = &view_page,
	.describe = describe_shared,
	.object_of = object_of,
	.stop = stop,
};

REGISTER_VIEWS(by_page, &view_page, &view_shared);
