/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BINARIES_H
#define __PERF_MEMLOC_BINARIES_H

#include <time.h>
#include "memloc/model/key.h"

struct build_id;
struct dso;
struct fact;
struct machine;
struct map;
struct objects;
struct perf_sample;
union perf_event;

/* Added to a recording's path, the folder that 'perf mem archive' puts its files in. */
#define ARCHIVE_SUFFIX	".files"

/**
 * struct binaries - Leads each map of code to the file that ran, or to none.
 * @machine: The recorded machine.
 * @recorded: When the recording was last written.
 * @archive: The folder in which the recording's files may have been brought along.
 * @has_archive: Whether that folder exists.
 * @inodes: What the recorder has said of each inode.
 * @builds: A dso for each pair of build and path.
 * @identified: Whether builds were noted as they were mapped, by the recorder or the kernel.
 * @other_kernel: Whether the recorded kernel is known not to be the one that runs here.
 * @kallsyms: The archive's copy of the kernel's symbols, if it is in use.
 */
struct binaries {
	struct machine	*machine;
	struct timespec	recorded;
	char		*archive;
	bool		has_archive;
	struct hashmap	inodes;
	struct hashmap	builds;
	bool		identified;
	bool		other_kernel;
	char		*kallsyms;
};

/* These return 0 or -ENOMEM. */
int binaries__init(struct binaries *binaries, struct machine *machine, const char *recording);
void binaries__exit(struct binaries *binaries);

/* Takes a FACT_BINARY or a FACT_KERNEL. */
int binaries__apply(struct binaries *binaries, const struct fact *fact, struct objects *objects);
/* May give @map, which @event has made, another dso. A NULL @map is left alone. */
int binaries__settle(struct binaries *binaries, struct map *map, const union perf_event *event,
		     const struct perf_sample *sample);

/* @id is the build's name in the cache and the archive. A result other than 0 ends the loop. */
int binaries__for_each(struct binaries *binaries,
		       int visit(struct dso *dso, const struct build_id *id, void *arg), void *arg);

#endif /* __PERF_MEMLOC_BINARIES_H */
