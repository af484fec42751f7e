/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECORDING_H
#define __PERF_MEMLOC_RECORDING_H

#include "util/hashmap.h"
#include "memloc/model/caches.h"
#include "memloc/perfdata/run_fact.h"
#include "memloc/read/resident.h"
#include "memloc/read/source.h"

struct binaries;
struct declared_types;
struct filter;
struct heap_reader;
struct machine;
struct map;
struct perf_env;
struct process;
struct runtime;
struct space;
struct typer;

/**
 * struct busiest_program - The one with the most samples, from its exec to the next.
 * @space: The id of its address space, or 0 if none is known.
 * @samples: How many it has.
 * @runtime: The runtime that a fact says it has, or NULL.
 * @code: The set of the dsos that it has mapped.
 */
struct busiest_program {
	u64		space, samples;
	const struct runtime *runtime;
	struct hashmap	code;
};

/**
 * struct recording - What is known of a recording as a whole.
 * @path: Its name, as the user gave it.
 * @env: What its header says of the machine.
 * @machine: perf's kernel maps and binaries, for looking up names.
 * @binaries: The builds that the recorder identified, which are not among @machine's.
 * @filter: Which of its samples the report is about.
 * @typer: What finds the fields of the accesses, and the names of their pointers.
 * @declared: The classes that a language's runtime has declared.
 * @heap: What --heap has recorded, if it was given.
 * @page_size: The size of a base page on that machine.
 * @sample_type: The PERF_SAMPLE_* fields that any event with data addresses has.
 * @start: The time of its first record that has one. Reports count from there.
 * @hardware: The speed of that machine's memory, and its setting for huge pages.
 * @settings: The switches of allocators that its programs ran with, a line for each.
 * @busiest: The program with the most samples, if that was asked of the reader.
 * @runtime: The last runtime of a language that a fact has named, or NULL.
 * @run: How long the target really ran, and how it ended.
 * @resident: How much memory it had.
 * @caches: Its caches.
 * @sources: The events that have samples, in their order.
 * @main_source: The one that stands for the recording where only one can, or NULL.
 * @has_addresses: Whether any event tried to give data addresses.
 * @cut_short: Whether the end of the file is missing.
 * @sees_unmaps: Whether each munmap() is known.
 * @sees_moves: Whether each mremap() is known.
 * @filtered: How many samples the filters left out.
 * @weakly_identified: How many lie in objects that have no inode to go by.
 * @uncertain: How many lie in objects whose inode other memory may have too.
 * @lost: How many samples the kernel or the hardware lost.
 * @throttled: How many times the kernel throttled an event.
 * @skipped_records: How many records are of unknown types.
 * @detached: How many processes the kernel stopped sampling, as they ran a setuid program.
 * @shortened_stacks: How many samples kept only their innermost calls, for want of room.
 *
 * The fields up to @start are final by the first access; the rest, after the last.
 */
struct recording {
	const char	*path;
	struct perf_env	*env;
	struct machine	*machine;
	struct binaries	*binaries;
	struct filter	*filter;
	struct typer	*typer;
	struct declared_types *declared;
	struct heap_reader *heap;
	u64		page_size;
	u64		sample_type;
	u64		start;

	struct hardware	hardware;
	char		settings[256];
	struct busiest_program busiest;
	const struct runtime *runtime;
	struct run_fact	run;
	struct resident_set resident;
	struct caches	caches;
	struct source	*sources;
	const struct source *main_source;
	bool		has_addresses;
	bool		cut_short;
	bool		sees_unmaps, sees_moves;
	u64		filtered, weakly_identified, uncertain;
	u64		lost, throttled, skipped_records, detached;
	u64		shortened_stacks;
};

/* These take the program in @space, which may be NULL. They return 0 or -ENOMEM. */
int busiest_program__count(struct busiest_program *busiest, const struct space *space,
			   struct process *process);
int busiest_program__map(struct busiest_program *busiest, const struct space *space,
			 struct map *code);

/*
 * What allocates the memory of the program that @code is part of, or NULL if that is unknown.
 * With a NULL @code, of the busiest program if that is known, or else of any that had samples.
 * It is for after the last sample.
 */
const struct runtime *recording__runtime(const struct recording *recording, struct map *code);

#define recording__for_each_source(pos, recording) \
	for (const struct source *pos = (recording)->sources; pos; pos = pos->next)

/* The nanoseconds that the timer found in the library of --heap. */
static inline u64 recording__overhead(const struct recording *recording)
{
	u64 overhead = 0;

	recording__for_each_source(source, recording)
		overhead += source__measures_time(source) ? source->overhead_period : 0;
	return overhead;
}

#endif /* __PERF_MEMLOC_RECORDING_H */
