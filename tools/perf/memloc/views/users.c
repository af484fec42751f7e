// SPDX-License-Identifier: GPL-2.0
/* The processes that use a row's memory. */
#include <stdlib.h>
#include "memloc/views/users.h"

const char *user__comm(const struct user *user)
{
	const char *comm = user->comm ?: user->key->comm;

	return *comm ? comm : NULL;
}

u32 users__describe(const struct users *users, struct value *out)
{
	struct user *sorted = value__require(out, set__by_samples(users));
	struct value *pids;
	u32 writers = 0;

	value__count(out, "processes", users->set.nr);
	value__text(out, "comm", sorted && users->set.nr ? user__comm(sorted) : NULL);
	pids = value__list(out, "pids");
	for (struct user *user = sorted; user && user->member.samples; user++) {
		u32 pid = user->key->pid;

		value__known_if(value__count(pids, NULL, pid), pid != (u32)-1);
		writers += !!(user->member.ops & ACCESS_STORE);
	}
	free(sorted);
	return writers;
}
