/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DATA_NAME_H
#define __PERF_MEMLOC_DATA_NAME_H

/* What the programmer calls the data of access sites. */

#include "memloc/estimate/access_site.h"
#include "memloc/names/frames.h"

struct analysis_options;
struct pointer_name;

/* Such as "shop.accounts" and "unordered_map<long, Account>". Either is NULL if unknown. */
struct data_name {
	const char *variable, *type;
};

/* What most of the time of @counts goes through. With @alloc, only data from there counts. */
struct data_name counts__name(const struct counts *counts, const struct recording *recording,
			      const struct analysis_options *options,
			      const struct alloc_site *alloc);

/* These two give the pointer that the user's code accesses memory through, or NULL. */
const struct pointer_name *access_site__pointer(const struct access_site *site,
						const struct recording *recording);
const struct pointer_name *instruction__pointer(struct instruction code, bool is_store,
						const struct alloc_site *alloc,
						const struct recording *recording);

static inline const struct frames *access_site__frames(const struct access_site *site)
{
	return instruction__frames(access_site__code(site));
}

#endif /* __PERF_MEMLOC_DATA_NAME_H */
