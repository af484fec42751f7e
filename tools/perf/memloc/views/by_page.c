// SPDX-License-Identifier: GPL-2.0
/*
 * --by page: pages by identity and offset, with the frames that held them.
 * --by shared: those of them that several processes used.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/views/page.h"

/* A finding needs this share of the samples, in percent. */
#define SHARED_FINDING		1
#define SMALL_PAGES_FINDING	20
/* With fewer pages than this in use, a TLB holds them all. */
#define TLB_PAGES		1024

static int add_frame(struct tally *tally, struct page *page, const struct access *access)
{
	u64 process = (uintptr_t)access->task->process;
	struct member *frame = tally__count_member(tally, &page->row.sets[PAGE_FRAMES],
						   MEMBER(page_of(access->phys)), access);

	if (!frame)
		return -ENOMEM;
	page->moved |= page->frame && page->frame != frame->key[0] &&
		       page->renewed == access->place.renewed;
	page->frame = frame->key[0];
	page->renewed = access->place.renewed;
	if (!frame->note)
		frame->note = process;
	else if (frame->note != process)
		page->has_common_frame = true;
	return 0;
}

static struct key page_key(const struct tally *tally __maybe_unused, const struct access *access)
{
	return place__key(&access->place, access->addr, BASE_PAGE_SIZE);
}

static int add(struct tally *tally, const struct access *access)
{
	u64 process = (uintptr_t)access->task->process, address = page_of(access->addr);
	struct key key = page_key(tally, access);
	struct page *page = (void *)tally__count(tally, &key, access);
	struct member *user;

	if (!page)
		return -ENOMEM;
	if (access->page_size)
		page->size = access->page_size;

	user = tally__count_process(tally, &page->row.sets[PAGE_PROCESSES], access);
	if (!user)
		return -ENOMEM;
	if (user->samples == 1)
		user->note = address;
	else if (user->note != address &&
		 !tally__count_member(tally, &page->row.sets[PAGE_MORE_ADDRESSES],
				      MEMBER(process, address), access))
		return -ENOMEM;

	if (access->phys && add_frame(tally, page, access))
		return -ENOMEM;
	return access->place.owner ? private_page__watch(tally, page, access) : 0;
}

static bool is_shared(const struct row *row)
{
	const struct object *object = row__object(row);

	if (!object || row->sets[PAGE_PROCESSES].nr < 2)
		return false;
	/* Where the inode may mislead, frames that differ have the last word. */
	return object->identity != IDENTITY_UNCERTAIN || row->sets[PAGE_FRAMES].nr < 2 ||
	       ((const struct page *)row)->has_common_frame;
}

static void describe_page(const struct tally *tally, const struct entry *entry, struct value *out)
{
	const struct page *page = (const struct page *)entry->row;
	const struct members *users = &page->row.sets[PAGE_PROCESSES];
	struct member *frames = members__by_arrival(&page->row.sets[PAGE_FRAMES]);
	struct value *list;

	describe_object(out, row__object(&page->row));
	describe_offset(out, row__object(&page->row), row__position(&page->row));
	value__hex(out, "address", members__top(users)->note);
	value__known_if(value__bytes(out, "page_size", page->size), page->size);

	if (!describe_sorted(out, frames))
		return;
	list = value__list(out, "frames");
	value__known_if(list, frames->samples);
	for (struct member *frame = frames; frame->samples; frame++)
		value__hex(list, NULL, frame->key[0]);
	value__known_if(value__flag(out, "moved", page->moved), frames->samples);
	free(frames);
	describe_writers(out, tally, &page->row, describe_processes(out, users));
}

static void describe_user(struct value *out, const struct member *user, const struct member *more)
{
	const struct process *process = (void *)(uintptr_t)user->key[0];
	struct value *addresses;

	value__count(out, "pid", process->pid);
	value__text(out, "comm", member__comm(user));
	value__text(out, "access", access_ops__name(user->ops));
	addresses = value__list(out, "addresses");
	value__hex(addresses, NULL, user->note);
	for (; more->samples; more++) {
		if (more->key[0] == user->key[0])
			value__hex(addresses, NULL, more->key[1]);
	}
}

static void describe_shared(const struct tally *tally, const struct entry *entry, struct value *out)
{
	struct member *users = members__by_samples(&entry->row->sets[PAGE_PROCESSES]);
	struct member *more = members__by_arrival(&entry->row->sets[PAGE_MORE_ADDRESSES]);
	struct value *list;
	u32 readers = 0, typed = 0;

	describe_page(tally, entry, out);
	members__for_each(user, &entry->row->sets[PAGE_PROCESSES]) {
		readers += !!(user->ops & ACCESS_LOAD);
		typed += !!user->ops;
	}
	value__known_if(value__count(out, "readers", readers), typed);

	list = value__list(out, "users");
	if (describe_sorted(out, users) && describe_sorted(out, more)) {
		for (struct member *user = users; user->samples; user++)
			describe_user(value__record(list, NULL), user, more);
	}
	free(users);
	free(more);
}

/* The object whose pages of one sort have the most samples of one event. */
struct leader {
	const struct object	*object;
	u64			pages;
	double			percent;
};

static struct leader find_leader(const struct tally *tally, struct value *findings,
				 bool (*counts)(const struct entry *entry))
{
	struct members objects = {};
	struct leader leader = {};

	for (size_t i = 0; i < tally->table.nr_rows; i++) {
		const struct entry *entry = &tally->entries[i];
		const struct object *object = row__object(entry->row);
		const struct source *source = entry->measure->source;
		struct member *sum;
		double percent;

		if (!object || !counts(entry))
			continue;
		sum = members__count(&objects, MEMBER((uintptr_t)source, (uintptr_t)object),
				     entry->measure->samples, 0);
		if (!describe_sorted(findings, sum))
			break;
		sum->note++;
		percent = 100.0 * sum->samples / source->with_address;
		if (percent > leader.percent)
			leader = (struct leader){ object, sum->note, percent };
	}
	free(objects.slots);
	return leader;
}

static bool is_shared_data(const struct entry *entry)
{
	return is_shared(entry->row) && row__object(entry->row)->kind != OBJECT_BINARY;
}

static bool is_small_page(const struct entry *entry)
{
	return ((const struct page *)entry->row)->size == BASE_PAGE_SIZE &&
	       measures_cost(entry->measure->source);
}

/* Adds the processes on the shared pages of @object to @users. */
static bool find_sharers(const struct tally *tally, const struct object *object,
			 struct members *users, struct value *findings)
{
	for (size_t i = 0; i < tally->table.nr_rows; i++) {
		const struct row *row = tally->entries[i].row;

		if (row__object(row) != object || !is_shared(row))
			continue;
		members__for_each(user, &row->sets[PAGE_PROCESSES]) {
			if (!describe_sorted(findings, members__count(users, user->key, 1, 0)))
				return false;
		}
	}
	return true;
}

static void find_sharing(const struct tally *tally, struct value *findings)
{
	struct leader shared = find_leader(tally, findings, is_shared_data);
	struct members users = {};

	if (shared.percent >= SHARED_FINDING &&
	    find_sharers(tally, shared.object, &users, findings))
		value__textf(findings, NULL,
			     "Shared memory: %.1f%% of the samples are on %" PRIu64 " page%s of %s (%s) that %u processes use. See --by shared.",
			     shared.percent, shared.pages, shared.pages == 1 ? "" : "s",
			     object__name(shared.object), object__kind_name(shared.object),
			     users.nr);
	free(users.slots);
}

static void conclude_page(const struct tally *tally, struct value *summary, struct value *findings,
			  struct value *notes)
{
	struct leader small = find_leader(tally, findings, is_small_page);
	u64 pages = 0, placed = 0, moved = 0;

	tally__for_each_row(row, tally) {
		pages += !!row->measure.source;
		placed += row->sets[PAGE_FRAMES].nr > 0;
		moved += ((const struct page *)row)->moved;
	}
	value__count(summary, "pages", pages);
	value__known_if(value__count(summary, "moved_pages", moved), placed);
	if (placed)
		value__textf(notes, NULL,
			     "%" PRIu64 " of %" PRIu64 " pages moved to another frame (paging, migration or copy-on-write).",
			     moved, pages);
	else if (pages)
		value__text(notes, NULL,
			    "Frames are unknown. Record them with: perf mem record --phys-data (-p)");

	find_sharing(tally, findings);
	if (small.percent >= SMALL_PAGES_FINDING && small.pages >= TLB_PAGES)
		value__textf(findings, NULL,
			     "Small pages: %.1f%% of the samples are spread over %" PRIu64 " 4K pages of %s. Huge pages may save TLB misses. See --by page.",
			     small.percent, small.pages, object__name(small.object));
}

static void conclude_shared(const struct tally *tally, struct value *summary __maybe_unused,
			    struct value *findings, struct value *notes __maybe_unused)
{
	if (tally->options->scope == ANALYSIS_ONE_VIEW)
		find_sharing(tally, findings);
}

const struct view view_page = {
	.name = "page",
	.title = "Pages",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("processes", "Procs"),
		COLUMN("writers", "Writers"),
		COLUMN("page_size", "Size"),
		COLUMN("frames", "Frames"),
		COLUMN("offset", "Offset"),
		COLUMN_OBJECT,
		{}
	},
	.row_size = sizeof(struct page),
	.key = page_key,
	.add = add,
	.finish = private_pages__join,
	.describe = describe_page,
	.conclude = conclude_page,
};

const struct view view_shared = {
	.name = "shared",
	.title = "Shared pages",
	.if_empty = "No page was sampled in two processes that share it.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("processes", "Procs"),
		COLUMN("readers", "Readers"),
		COLUMN("writers", "Writers"),
		COLUMN("frames", "Frames"),
		COLUMN("offset", "Offset"),
		COLUMN_OBJECT,
		{}
	},
	.detail = "users",
	.detail_columns = (const struct column[]){
		COLUMN("pid", "Pid"),
		COLUMN("comm", "Command"),
		COLUMN("access", "Access"),
		COLUMN("addresses", "Address"),
		{}
	},
	.row_size = sizeof(struct page),
	.key = page_key,
	.add = add,
	.finish = private_pages__join,
	.listed = is_shared,
	.describe = describe_shared,
	.conclude = conclude_shared,
};
