/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DEFERRED_CHAIN_H
#define __PERF_MEMLOC_DEFERRED_CHAIN_H

#include "util/callchain.h"
#include "util/hashmap.h"
#include "memloc/read/access.h"

union perf_event;

/* An access whose sample has only the kernel's calls, with a copy of those. */
struct deferred_access {
	struct deferred_access	*next;
	struct access		access;
	struct ip_callchain	*chain;
};

/**
 * struct deferred_chains - Joins samples with the user's calls, where a later record has those.
 * @by_cookie: The calls that have come, and the accesses that wait for some.
 * @last_cookies: The cookie of each thread's latest such sample.
 * @ready: The accesses whose chains are whole.
 */
struct deferred_chains {
	struct hashmap		by_cookie, last_cookies;
	struct deferred_access	*ready;
};

void deferred_chains__init(struct deferred_chains *chains);
/* Makes all accesses ready, with the calls that they have. */
void deferred_chains__finish(struct deferred_chains *chains);
void deferred_chains__exit(struct deferred_chains *chains);

/* Keeps a copy of @access if @chain is deferred. Returns 1 if so, or else 0 or -ENOMEM. */
int deferred_chains__hold(struct deferred_chains *chains, const struct access *access,
			  const struct ip_callchain *chain);
/* Takes a DEFERRED_CHAIN_UPDATE. Returns 0 or -ENOMEM. */
int deferred_chains__add(struct deferred_chains *chains, const union perf_event *event);
/* Frees the first of the ready accesses. */
void deferred_chains__pop(struct deferred_chains *chains);

#endif /* __PERF_MEMLOC_DEFERRED_CHAIN_H */
