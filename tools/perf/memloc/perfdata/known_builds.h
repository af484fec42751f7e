/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_KNOWN_BUILDS_H
#define __PERF_MEMLOC_KNOWN_BUILDS_H

#include <stdbool.h>
#include <linux/types.h>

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
 * Whether perf will find a file with the build id of @dso, which @process has mapped. With
 * only a debug file, whose offsets are not the binary's, it would shift all names.
 */
bool build_is_within_reach(struct dso *dso, struct nsinfo *process);

#endif /* __PERF_MEMLOC_KNOWN_BUILDS_H */
