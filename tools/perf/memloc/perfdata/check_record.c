// SPDX-License-Identifier: GPL-2.0
/* Whether a record holds all that its handlers will read. Samples have their own parser. */
#include <string.h>

#include "memloc/compat.h"
#include "memloc/perfdata/check.h"
#include "memloc/perfdata/input.h"
#include "util/build-id.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"

#define TOO_SHORT	"is too short for what it holds"

struct shape {
	u16 size;	/* of the part that is always there */
	bool name;	/* a string follows it */
	u16 entry_size;	/* it ends in a u64 count of entries of this size, which follow */
};

#define WHOLE(type)		{ .size = sizeof(struct perf_record_##type) }
#define UP_TO(type, field)	{ .size = offsetof(struct perf_record_##type, field) }
#define NAMED(type, field)	{ .size = offsetof(struct perf_record_##type, field), .name = true }
#define LIST(type, entry)	{ .size = sizeof(struct perf_record_##type), \
				  .entry_size = sizeof(struct entry) }

static const struct shape shapes[PERF_RECORD_HEADER_MAX] = {
	[PERF_RECORD_MMAP]		  = NAMED(mmap, filename),
	[PERF_RECORD_LOST]		  = WHOLE(lost),
	[PERF_RECORD_COMM]		  = NAMED(comm, comm),
	[PERF_RECORD_EXIT]		  = WHOLE(fork),
	[PERF_RECORD_THROTTLE]		  = WHOLE(throttle),
	[PERF_RECORD_UNTHROTTLE]	  = WHOLE(throttle),
	[PERF_RECORD_FORK]		  = WHOLE(fork),
	[PERF_RECORD_READ]		  = UP_TO(read, time_enabled),
	[PERF_RECORD_MMAP2]		  = NAMED(mmap2, filename),
	[PERF_RECORD_AUX]		  = WHOLE(aux),
	[PERF_RECORD_ITRACE_START]	  = WHOLE(itrace_start),
	[PERF_RECORD_LOST_SAMPLES]	  = WHOLE(lost_samples),
	[PERF_RECORD_SWITCH_CPU_WIDE]	  = WHOLE(switch),
	[PERF_RECORD_NAMESPACES]	  = LIST(namespaces, perf_ns_link_info),
	[PERF_RECORD_KSYMBOL]		  = NAMED(ksymbol, name),
	[PERF_RECORD_BPF_EVENT]		  = WHOLE(bpf_event),
	[PERF_RECORD_CGROUP]		  = NAMED(cgroup, path),
	[PERF_RECORD_TEXT_POKE]		  = UP_TO(text_poke_event, bytes),
	[PERF_RECORD_AUX_OUTPUT_HW_ID]	  = WHOLE(aux_output_hw_id),
	[PERF_RECORD_MMAP3]		  = NAMED(mmap3, filename),
	[PERF_RECORD_HEADER_EVENT_TYPE]	  = UP_TO(header_event_type, event_type.name),
	[PERF_RECORD_HEADER_TRACING_DATA] = UP_TO(header_tracing_data, pad),
	[PERF_RECORD_HEADER_BUILD_ID]	  = NAMED(header_build_id, filename),
	[PERF_RECORD_ID_INDEX]		  = LIST(id_index, id_index_entry),
	[PERF_RECORD_AUXTRACE_INFO]	  = WHOLE(auxtrace_info),
	[PERF_RECORD_AUXTRACE]		  = WHOLE(auxtrace),
	[PERF_RECORD_AUXTRACE_ERROR]	  = UP_TO(auxtrace_error, msg),
	[PERF_RECORD_THREAD_MAP]	  = LIST(thread_map, perf_record_thread_map_entry),
	[PERF_RECORD_STAT_CONFIG]	  = LIST(stat_config, perf_record_stat_config_entry),
	[PERF_RECORD_STAT]		  = WHOLE(stat),
	[PERF_RECORD_STAT_ROUND]	  = WHOLE(stat_round),
	[PERF_RECORD_EVENT_UPDATE]	  = UP_TO(event_update, unit),
	[PERF_RECORD_TIME_CONV]		  = UP_TO(time_conv, time_cycles),
	[PERF_RECORD_HEADER_FEATURE]	  = WHOLE(header_feature),
};

static const char *name_fault(const void *name, size_t room)
{
	return memchr(name, 0, min_t(size_t, room, PATH_MAX)) ? NULL : "has a name with no end";
}

/* A struct perf_record_cpu_map_data: a type, and two or three u16 to begin with. */
static const char *cpu_map_fault(const struct input *in, const u16 *map, size_t room)
{
	size_t size;

	if (room < 4 * sizeof(u16))
		return TOO_SHORT;

	switch (input__u16(in, &map[0])) {
	case PERF_CPU_MAP__CPUS:
		size = (2 + input__u16(in, &map[1])) * sizeof(u16);
		break;
	case PERF_CPU_MAP__MASK:
		if (input__u16(in, &map[2]) == sizeof(u32))
			size = 3 * sizeof(u16) + input__u16(in, &map[1]) * sizeof(u32);
		else
			size = 5 * sizeof(u16) + input__u16(in, &map[1]) * sizeof(u64);
		break;
	case PERF_CPU_MAP__RANGE_CPUS:
		if (input__u16(in, &map[2]) > input__u16(in, &map[3]))
			return "has a backward range of CPUs";
		return NULL;
	default:
		return "has an unknown kind of CPU list";
	}
	return size > room ? TOO_SHORT : NULL;
}

static const char *update_fault(const struct input *in, const union perf_event *event,
				const void *rest, size_t room)
{
	switch (input__u64(in, &event->event_update.type)) {
	case PERF_EVENT_UPDATE__UNIT:
	case PERF_EVENT_UPDATE__NAME:
		return name_fault(rest, room);
	case PERF_EVENT_UPDATE__SCALE:
		return room < sizeof(double) ? TOO_SHORT : NULL;
	case PERF_EVENT_UPDATE__CPUS:
		return cpu_map_fault(in, rest, room);
	default:
		return NULL;
	}
}

/* AUX data follows its record, and is not counted in the record's size. */
static const char *aux_data_fault(const struct perf_session *session, const struct input *in,
				  const union perf_event *event, u64 offset)
{
	u64 size = input__u64(in, &event->auxtrace.size);
	u64 end = session->header.data_offset + session->header.data_size;

	if (size > SSIZE_MAX ||
	    (!session->data->is_pipe && offset + event->header.size + size > end))
		return "has data that runs past the end of the recording";
	return NULL;
}

static const char *record_fault(const struct perf_session *session, const struct input *in,
				const union perf_event *event, u64 offset)
{
	const struct shape *shape = &shapes[event->header.type];
	size_t fixed = shape->size ?: sizeof(event->header), room = event->header.size - fixed;
	const void *rest = (void *)event + fixed;

	if (event->header.size < fixed ||
	    (shape->entry_size && input__u64(in, rest - sizeof(u64)) > room / shape->entry_size))
		return TOO_SHORT;
	if (shape->name && name_fault(rest, room))
		return name_fault(rest, room);

	switch (event->header.type) {
	case PERF_RECORD_MMAP2:
		if ((event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
		    event->mmap2.build_id_size > BUILD_ID_SIZE)
			return "has too long a build id";
		return NULL;
	case PERF_RECORD_HEADER_BUILD_ID:
		if ((event->header.misc & PERF_RECORD_MISC_BUILD_ID_SIZE) &&
		    event->build_id.size > BUILD_ID_SIZE)
			return "has too long a build id";
		return NULL;
	case PERF_RECORD_TEXT_POKE:
		if ((size_t)input__u16(in, &event->text_poke.old_len) +
		    input__u16(in, &event->text_poke.new_len) > room)
			return TOO_SHORT;
		return NULL;
	case PERF_RECORD_AUXTRACE:
		return aux_data_fault(session, in, event, offset);
	case PERF_RECORD_CPU_MAP:
		return cpu_map_fault(in, rest, room);
	case PERF_RECORD_EVENT_UPDATE:
		return update_fault(in, event, rest, room);
	default:
		return NULL;
	}
}

/* The kernel's records end in the sample_id of their event, which is parsed backwards. */
static const char *sample_id_fault(struct evlist *evlist, union perf_event *event)
{
	struct evsel *evsel;
	size_t least;

	if (event->header.size % sizeof(u64))
		return "has a size that is no multiple of 8";
	/* Any sample_id fits in a record of this size. */
	if (event->header.size > MAX_ID_HDR_ENTRIES * sizeof(u64))
		return NULL;

	evsel = evlist__event2evsel(evlist, event) ?: evlist__first(evlist);
	least = sizeof(event->header) + evsel__id_hdr_size(evsel);
	return evsel->core.attr.sample_id_all && event->header.size < least ? TOO_SHORT : NULL;
}

static bool is_usable_feature(const struct perf_session *session, const struct input *in,
			      const struct perf_record_header_feature *feature)
{
	/* For a file that does not say, perf 7.3 makes a number up. */
	bool is_told = session->data->is_pipe ||
		       perf_header__has_feat(&session->header, HEADER_NRCPUS);
	u32 nr_cpus = is_told ? session->header.env.nr_cpus_avail : 0;
	u64 feat = feature->feat_id;

	/* These two are read from the file descriptor, which a record does not have. */
	if (feat == HEADER_TRACING_DATA || feat == HEADER_AUXTRACE)
		return false;
	return feat >= HEADER_LAST_FEATURE ||
	       check__feature(in, feat, feature->data, feature->header.size - sizeof(*feature),
			      &nr_cpus);
}

/*
 * Takes a record of a known type, of which only the header is in our byte order.
 * Returns 0, INPUT_SKIP or an error.
 */
int check__record(const struct perf_session *session, union perf_event *event, u64 offset,
		  const char *path)
{
	bool from_kernel = event->header.type < PERF_RECORD_USER_TYPE_START;
	bool has_events = evlist__nr_entries(session->evlist);
	const char *fault;
	struct input in;

	if (event->header.type == PERF_RECORD_SAMPLE && has_events)
		return 0;

	in = input__of_record(session, path, &offset);
	if (!has_events && (from_kernel || event->header.type == PERF_RECORD_EVENT_UPDATE))
		fault = "comes before any event is described";
	else
		fault = record_fault(session, &in, event, offset);
	if (!fault && from_kernel)
		fault = sample_id_fault(session->evlist, event);

	if (fault)
		return input__refuse(&in, offset, "damaged: a record of type %s %s",
				     perf_event__name(event->header.type), fault);

	if (event->header.type == PERF_RECORD_HEADER_FEATURE &&
	    !is_usable_feature(session, &in, &event->feat)) {
		check__ignore_feature(&in, offset, event->feat.feat_id);
		return INPUT_SKIP;
	}
	return 0;
}
