/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LOCATOR_H
#define __PERF_MEMLOC_LOCATOR_H

#include <stdbool.h>
#include <linux/types.h>
#include "memloc/model/object.h"
#include "memloc/model/space.h"

struct machine;
struct perf_sample;
struct region;

/* From its fork to its exit, through any execs. A pid that is reused is another one. */
struct process {
	u32		pid;
	int		threads;
	bool		exited;
	const char	*comm;		/* now; the text outlives any change */
	u32		forks, execs;	/* so far */

	/* Of the program that it runs now: */
	struct region	*heap, *stack;
	struct object	*program;
	u64		program_end;
	struct region	*data;		/* the last file mapping, if a .bss may follow it */
	u64		data_end;
};

struct task {
	struct key	key;
	struct task	*next;
	u32		tid;
	char		comm[16];	/* empty if unknown */
	struct process	*process;
	struct process	led;		/* the process, if this task is its leader */
};

/* Where an address lies. */
struct place {
	struct object	*object;	/* NULL if no mapping is known */
	u64		position;	/* see object__offset() */
	u64		owner;		/* the address space, if the page may be a private copy */
	const void	*origin;	/* the same for all copies of this memory */
	bool		writable;
	/* When private memory may last have been mapped afresh, and when it likely was. */
	u64		mapped, renewed;
};

/* An instruction. */
struct site {
	struct map	*map;		/* NULL if no mapping is known */
	u64		addr;		/* as map__find_symbol() takes it */
};

/* Follows the records of a recording, to say at each moment what an address is. */
struct locator {
	struct objects	objects;
	struct spaces	vmas;		/* as the kernel has them */
	struct spaces	pieces;		/* anonymous memory, as the program asked for it */
	struct region	*regions;
	u64		nr_regions;
	struct hashmap	kernel_code;	/* holds the maps that sites point to */
	struct hashmap	by_tid;
	struct hashmap	comms;		/* keys that are text */
	struct task	*tasks;
	struct task	*recent[16];	/* by tid: saves most samples a search */
	u64		nr_tasks;
};

void locator__init(struct locator *locator);
void locator__exit(struct locator *locator);

/* Takes a COMM, FORK or EXIT record. */
int locator__task_event(struct locator *locator, const union perf_event *event);
/* Takes a record of a user mapping. @code is perf's map for it, if it is executable. */
int locator__mapping_event(struct locator *locator, const union perf_event *event, u64 time,
			   struct map *code);

/* A task lives as long as the locator. NULL if memory runs out. */
struct task *locator__findnew_task(struct locator *locator, u32 pid, u32 tid);

int locator__find_data(struct locator *locator, struct machine *machine,
		       const struct perf_sample *sample, struct place *place);
struct site locator__find_code(struct locator *locator, struct machine *machine,
			       const struct perf_sample *sample);

static inline u64 locator__nr_mappings(const struct locator *locator)
{
	return locator->nr_regions + locator->vmas.nr_mappings + locator->pieces.nr_mappings;
}

#endif /* __PERF_MEMLOC_LOCATOR_H */
