/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KNOWN_BUILDS_H
#define __PERF_MEMLOC_KNOWN_BUILDS_H

#include <stdbool.h>
#include <linux/types.h>

struct binary_fact;
struct build_id;
struct dso;
struct machine;
struct map;
struct nsinfo;
struct perf_session;
union perf_event;

/* Takes any EVENT_UPDATE record, and keeps what it says of a binary. Returns 0 or -ENOMEM. */
int known_builds__note(struct perf_session *session, const union perf_event *event);

/* Gives @map, which @mmap2 made at @time, the dso of the build that was mapped, if it is known. */
void known_builds__apply(struct machine *machine, struct map *map, const union perf_event *mmap2,
			 u64 time);

void known_builds__forget(const struct machine *machine);

/*
 * Lets @dso take names only from the build that @fact and @id describe, which @process has
 * mapped. @copy is the path of a copy to read instead, which @dso takes over, or NULL.
 * Returns whether perf will find the build by itself.
 */
bool dso__bind_build(struct dso *dso, const struct binary_fact *fact, struct build_id *id,
		     struct nsinfo *process, char *copy);

#endif /* __PERF_MEMLOC_KNOWN_BUILDS_H */
