/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_USERS_H
#define __PERF_MEMLOC_USERS_H

#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

/**
 * struct user - A process that has samples in a row.
 * @member: Its samples.
 * @key: The process.
 * @comm: The name that it had at its last sample, or NULL for the one that it ended with.
 * @first_addr: The data address of its first sample.
 */
struct user {
	struct member		member;
	const struct process	*key;
	const char		*comm;
	u64			first_addr;
};

DECLARE_SET(users, struct user);

/* Returns NULL if memory runs out. */
static inline struct user *users__count(struct users *users, struct rows *rows,
					const struct access *access)
{
	struct user *user = rows__count_member(rows, users, access->task->process, access);

	if (!user)
		return NULL;
	if (user->member.samples == 1)
		user->first_addr = access__data(access);
	user->comm = user->key->comm;
	return user;
}

/* NULL if it is unknown. */
const char *user__comm(const struct user *user);

/* Adds "processes", "comm" and "pids" to @out. Returns how many are known to write. */
u32 users__describe(const struct users *users, struct value *out);

#endif /* __PERF_MEMLOC_USERS_H */
