/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PATHS_H
#define __PERF_MEMLOC_PATHS_H

#include <stdbool.h>
#include "util/build-id.h"
#include "util/dso.h"
#include "util/hashmap.h"

struct perf_session;
union perf_event;

/* What a recording's mapping records say about one path. */
struct mapped_path {
	struct dso_id	inode;		/* the first one; zero if none had one */
	struct build_id	build_id;	/* the first one; size 0 if none had one */
	bool		many_inodes;
	bool		many_builds;
	bool		lacked_build_id;
	char		name[];
};

void mapped_paths__init(struct hashmap *paths);
void mapped_paths__exit(struct hashmap *paths);
/* Takes in a sound mapping record. Returns its path, or NULL if memory ran out. */
struct mapped_path *mapped_paths__note(struct hashmap *paths, const union perf_event *event);
/* Takes in all that the session's file holds, in a pass of its own. A pipe cannot be read twice. */
void mapped_paths__read_ahead(struct hashmap *paths, const struct perf_session *session);

/* Whether one entry of the build-id table, which goes by path, could mislead. */
static inline bool mapped_path__is_ambiguous(const struct mapped_path *path)
{
	return path->many_builds || (path->many_inodes && path->lacked_build_id);
}

#endif /* __PERF_MEMLOC_PATHS_H */
