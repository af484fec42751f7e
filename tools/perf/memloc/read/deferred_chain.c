// SPDX-License-Identifier: GPL-2.0
/*
 * The record with the user's calls is not sorted by time, so it mostly comes before its
 * samples. After a long system call it comes later, and the accesses wait for it.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/event.h"
#include "memloc/compat.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/newer.h"
#include "memloc/read/deferred_chain.h"

/* One stay of a thread in the kernel. @calls is NULL until its record has come. */
struct kernel_stay {
	struct deferred_chain_update	*calls;
	struct deferred_access		*waiting;
};

void deferred_chains__init(struct deferred_chains *chains)
{
	number_map__init(&chains->by_cookie);
	number_map__init(&chains->last_cookies);
}

static struct kernel_stay *deferred_chains__stay(struct deferred_chains *chains, u64 cookie)
{
	struct kernel_stay *stay;

	if (hashmap__find(&chains->by_cookie, cookie, &stay))
		return stay;
	stay = zalloc(sizeof(*stay));
	if (stay && hashmap__add(&chains->by_cookie, cookie, stay))
		zfree(&stay);
	return stay;
}

/* Puts the user's calls in place of the marker and the cookie, as far as memory allows. */
static void deferred_chains__release(struct deferred_chains *chains, struct kernel_stay *stay)
{
	size_t size = stay->calls ? stay->calls->header.size - sizeof(*stay->calls) : 0;

	while (stay->waiting) {
		struct deferred_access *held = stay->waiting;
		u64 nr = --held->chain->nr;
		struct ip_callchain *whole = realloc(held->chain, (1 + nr) * sizeof(u64) + size);

		if (whole && size) {
			whole->ips[nr - 1] = PERF_CONTEXT_USER;
			memcpy(whole->ips + nr, stay->calls->ips, size);
			whole->nr += size / sizeof(u64);
		}
		held->chain = whole ?: held->chain;
		stay->waiting = held->next;
		held->next = chains->ready;
		chains->ready = held;
	}
}

static void deferred_chains__end_stay(struct deferred_chains *chains, struct kernel_stay *stay)
{
	deferred_chains__release(chains, stay);
	free(stay->calls);
	free(stay);
}

int deferred_chains__hold(struct deferred_chains *chains, const struct access *access,
			  const struct ip_callchain *chain)
{
	struct deferred_access *held;
	struct kernel_stay *stay;
	long cookie, last = 0;

	if (!chain || chain->nr < 2 || chain->ips[chain->nr - 2] != PERF_CONTEXT_USER_DEFERRED)
		return 0;
	cookie = chain->ips[chain->nr - 1];
	if (hashmap__set(&chains->last_cookies, access->task, cookie, NULL, &last))
		return -ENOMEM;
	if (last != cookie && hashmap__delete(&chains->by_cookie, last, NULL, &stay))
		deferred_chains__end_stay(chains, stay);

	stay = deferred_chains__stay(chains, cookie);
	held = stay ? malloc(sizeof(*held)) : NULL;
	if (!held)
		return -ENOMEM;
	*held = (struct deferred_access){
		stay->waiting, *access, memdup(chain, (1 + chain->nr) * sizeof(u64)),
	};
	if (!held->chain) {
		free(held);
		return -ENOMEM;
	}
	stay->waiting = held;
	if (stay->calls)
		deferred_chains__release(chains, stay);
	return 1;
}

int deferred_chains__add(struct deferred_chains *chains, const union perf_event *event)
{
	const struct deferred_chain_update *update = (const void *)event;
	struct kernel_stay *stay;

	if (event->header.size < sizeof(*update))
		return 0;
	stay = deferred_chains__stay(chains, update->cookie);
	if (stay && !stay->calls)
		stay->calls = memdup(update, event->header.size);
	if (!stay || !stay->calls)
		return -ENOMEM;
	deferred_chains__release(chains, stay);
	return 0;
}

void deferred_chains__pop(struct deferred_chains *chains)
{
	struct deferred_access *first = chains->ready;

	chains->ready = first->next;
	free(first->chain);
	free(first);
}

void deferred_chains__finish(struct deferred_chains *chains)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&chains->by_cookie), entry, bucket)
		deferred_chains__end_stay(chains, entry->pvalue);
	hashmap__clear(&chains->by_cookie);
	hashmap__clear(&chains->last_cookies);
}

void deferred_chains__exit(struct deferred_chains *chains)
{
	deferred_chains__finish(chains);
	while (chains->ready)
		deferred_chains__pop(chains);
}
