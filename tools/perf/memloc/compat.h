/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COMPAT_H
#define __PERF_MEMLOC_COMPAT_H

/*
 * All that differs between the internals of perf 6.12 and 7.3. Our code is written
 * for 7.3, and this gives 6.12 the same names and arguments. That would break perf's
 * own calls, so only our .c files include it, and never a header.
 */
#include <elf.h>
#include <perf/cpumap.h>
#include "util/build-id.h"
#include "util/dso.h"
#include "util/evlist.h"
#include "util/map.h"
#include "util/parse-events.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/synthetic-events.h"
#include "util/thread_map.h"

#ifdef PERF_ATTR_SIZE_VER9 /* 7.3 */

/* The heads of a tool's handlers of samples and of user records, and the former's event. */
#define SAMPLE_HANDLER(name)								\
int name(const struct perf_tool *tool, union perf_event *event __maybe_unused,		\
	 struct perf_sample *sample, struct machine *machine)
#define SESSION_HANDLER(name)								\
int name(const struct perf_tool *tool __maybe_unused, struct perf_session *session,	\
	 union perf_event *event)
#define SAMPLE_HANDLER_EVSEL			(sample->evsel)

#define READS_ARM_SPE_INFO_V2			true

/* A tool without the handler gets a deferred call chain as a DEFERRED_CHAIN_UPDATE. */
#define perf_tool__handles_deferred(tool)	((tool)->callchain_deferred)

static inline void perf_tool__drop_deferred_handler(struct perf_tool *tool)
{
	tool->callchain_deferred = NULL;
	tool->merge_deferred_callchains = false;
}

#define perf_data__use_stdio(data)		((data)->file.use_stdio)
#define dso__forget_build_id(dso)		dso__set_build_id(dso, &(struct build_id){})
#define machine__is_x86_64(machine) \
	(perf_env__e_machine((machine)->env, NULL) == EM_X86_64)

/* An inode number or generation of 0 is unknown, and matches any. */
static inline struct dso_id dso_id__of_inode(u32 maj, u32 min, u64 ino, u64 generation)
{
	return (struct dso_id){
		.maj = maj, .min = min, .ino = ino, .ino_generation = generation,
		.mmap2_valid = maj || min || ino, .mmap2_ino_generation_valid = generation,
	};
}

static inline struct map *map__of_build(struct machine *machine, const struct perf_record_mmap *at,
					struct dso_id id, u32 prot, u32 flags,
					struct build_id *build, char *name, struct thread *thread)
{
	if (build)
		id.build_id = *build;
	return map__new(machine, at->start, at->len, at->pgoff, &id, prot, flags, name, thread);
}

#else /* 6.12 */

#define SAMPLE_HANDLER(name)								\
int name(const struct perf_tool *tool, union perf_event *event __maybe_unused,		\
	 struct perf_sample *sample, struct evsel *evsel, struct machine *machine)
#define SESSION_HANDLER(name) int name(struct perf_session *session, union perf_event *event)
#define SAMPLE_HANDLER_EVSEL			evsel

#define READS_ARM_SPE_INFO_V2			false
#define perf_tool__handles_deferred(tool)	((void)(tool), false)
#define perf_tool__drop_deferred_handler(tool)	((void)(tool))
#define perf_data__use_stdio(data)		((data)->use_stdio)
#define dso__forget_build_id(dso)		(RC_CHK_ACCESS(dso)->has_build_id = false)
#define machine__is_x86_64(machine)		machine__is(machine, "x86_64")
#define dso_id__of_inode(...)			((struct dso_id){ __VA_ARGS__ })

static inline struct map *map__of_build(struct machine *machine, const struct perf_record_mmap *at,
					struct dso_id id, u32 prot, u32 flags,
					struct build_id *build, char *name, struct thread *thread)
{
	return map__new(machine, at->start, at->len, at->pgoff, &id, prot, flags, build, name,
			thread);
}

/* The formats that came later. */
#define PERF_ATTR_SIZE_VER9			144
#define PERF_CONTEXT_USER_DEFERRED		((u64)-640)
#define PERF_RECORD_CALLCHAIN_DEFERRED		22
#define PERF_RECORD_COMPRESSED2			83

struct perf_record_compressed2 {
	struct perf_event_header header;
	u64 data_size;
	char data[];
};

/* New names. */
#define evlist__core(evlist)			(&(evlist)->core)
#define evlist__nr_entries(evlist)		((evlist)->core.nr_entries)
#define evlist__stats(evlist)			(&(evlist)->stats)
#define evlist__workload_pid(evlist)		((evlist)->workload.pid)
#define evlist__put				evlist__delete
#define evlist__do_mmap(evlist, pages)		((evlist__mmap)(evlist, pages))
#define evlist__mmap(evlist)			((evlist)->mmap)
#define symbol__type(symbol)			((symbol)->type)

/* New arguments. */
#define dso__data_get_fd(dso, machine, fd)	((*(fd) = dso__data_get_fd(dso, machine)) >= 0)
#define perf_cpu_map__merge(to, other)		(*(to) = perf_cpu_map__merge(*(to), other))
#define thread_map__new_str(pid, tid, all)	thread_map__new_str(pid, tid, UINT_MAX, all)
#define build_id__snprintf(id, text, size)	((void)(size), build_id__sprintf(id, text))
#define perf_event__process_build_id(tool, ...) \
	((void)(tool), perf_event__process_build_id(__VA_ARGS__))
#define perf_event__process_feature(tool, ...) \
	((void)(tool), perf_event__process_feature(__VA_ARGS__))
#define perf_event__sample_event_size(sample, type, format, branches) \
	((void)(branches), perf_event__sample_event_size(sample, type, format))
#define perf_event__synthesize_sample(event, type, format, branches, sample) \
	((void)(branches), perf_event__synthesize_sample(event, type, format, sample))
#define __parse_events(evlist, text, pmu, by_cpu_type, ...) \
	((void)(by_cpu_type), __parse_events(evlist, text, pmu, __VA_ARGS__))

#endif

#endif /* __PERF_MEMLOC_COMPAT_H */
