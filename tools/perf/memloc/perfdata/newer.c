// SPDX-License-Identifier: GPL-2.0
/*
 * Recordings of a later perf. What has an equivalent here is translated before
 * any tool sees it, so that perf inject also writes files for this version.
 * What cannot change the meaning of the rest is skipped. All else is refused.
 */
#include <byteswap.h>
#include <inttypes.h>
#include <string.h>
#include <internal/lib.h>
#include <linux/string.h>

#include "memloc/compat.h"
#include "memloc/perfdata/input.h"
#include "memloc/perfdata/newer.h"
#include "util/auxtrace.h"
#include "util/evlist.h"
#include "util/session.h"

/* Up to here, later user records describe BPF programs and the scheduler. */
#define LAST_DESCRIPTIVE_TYPE	86
/* A type beyond this is damage rather than progress. */
#define LAST_PLAUSIBLE_TYPE	0xffff

/* The parts of a sample whose size follows from other fields of the attr. */
#define SAMPLE_SIZED_BY_ATTR	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | \
				 PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK)

#define NEWER_PERF		"; it is damaged, or needs the newer perf that wrote it"

/* Translated records are user records, which the session is done with at once. */
static u64 translated[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];

/* Refuses an event whose samples have a layout that we would misread. */
int newer__check_attr(const struct input *in, u64 offset, const void *raw, u32 size)
{
	struct perf_event_attr attr = {};
	u64 sample_type, unknown;

	memcpy(&attr, raw, min_t(size_t, size, sizeof(attr)));
	sample_type = input__u64(in, &attr.sample_type);

	unknown = sample_type & ~(u64)(PERF_SAMPLE_MAX - 1);
	if (unknown)
		return input__refuse(in, offset, "an event has unknown sample_type bits %#"
				     PRIx64 NEWER_PERF, unknown);

	unknown = input__u64(in, &attr.read_format) & ~(u64)(PERF_FORMAT_MAX - 1);
	if (unknown && (sample_type & PERF_SAMPLE_READ))
		return input__refuse(in, offset, "an event has unknown read_format bits %#"
				     PRIx64 NEWER_PERF, unknown);

	unknown = input__u64(in, &attr.branch_sample_type) & ~(u64)(PERF_SAMPLE_BRANCH_MAX - 1);
	if (unknown && (sample_type & PERF_SAMPLE_BRANCH_STACK))
		return input__refuse(in, offset, "an event has unknown branch_sample_type bits %#"
				     PRIx64 NEWER_PERF, unknown);

	/* The fields up to there only select the event. */
	if (size > PERF_ATTR_SIZE_VER9 && (sample_type & SAMPLE_SIZED_BY_ATTR) &&
	    memchr_inv(raw + PERF_ATTR_SIZE_VER9, 0, size - PERF_ATTR_SIZE_VER9))
		return input__refuse(in, offset,
				     "an event sets unknown attr fields that may change its samples"
				     NEWER_PERF);
	return 0;
}

/* Reads what we know of a larger attr, whose first PERF_ATTR_SIZE_VER0 bytes are read. */
int newer__read_attr(int fd, const struct perf_header *header, struct perf_event_attr *attr,
		     struct perf_file_section *ids)
{
	const u32 ours = sizeof(*attr);
	u32 theirs = header->needs_swap ? bswap_32(attr->size) : attr->size;

	attr->size = header->needs_swap ? bswap_32(ours) : ours;
	if (readn(fd, (void *)attr + PERF_ATTR_SIZE_VER0, ours - PERF_ATTR_SIZE_VER0) <= 0 ||
	    lseek(fd, theirs - ours, SEEK_CUR) < 0 || readn(fd, ids, sizeof(*ids)) <= 0)
		return -1;
	return 0;
}

static bool is_known(u32 type)
{
	return (type >= PERF_RECORD_MMAP && type <= PERF_RECORD_AUX_OUTPUT_HW_ID) ||
	       type == PERF_RECORD_MMAP3 ||
	       (type >= PERF_RECORD_USER_TYPE_START && type < PERF_RECORD_HEADER_MAX);
}

/* Starts the translated record with the first size bytes of the original. */
static union perf_event *translation(const union perf_event *event, u16 size)
{
	union perf_event *copy = memcpy(translated, event, size);

	copy->header.size = size;
	return copy;
}

static void append(union perf_event *copy, const void *bytes, size_t size)
{
	memcpy((void *)copy + copy->header.size, bytes, size);
	copy->header.size += size;
}

static int translate_attr(const struct input *in, u64 offset, union perf_event **event)
{
	const u32 ours = sizeof(struct perf_event_attr);
	u32 room = (*event)->header.size - sizeof((*event)->header);
	const struct perf_event_attr *attr = (void *)*event + sizeof((*event)->header);
	u32 size = room < PERF_ATTR_SIZE_VER0 ? 0 : input__u32(in, &attr->size);
	int err;

	if (size < PERF_ATTR_SIZE_VER0 || size > room || size % sizeof(u64) || room % sizeof(u64))
		return input__refuse(in, offset, "damaged: an attr does not fit its record");

	err = newer__check_attr(in, offset, attr, size);
	if (err || size <= ours)
		return err;

	*event = translation(*event, sizeof(struct perf_record_header_attr));
	(*event)->attr.attr.size = in->swapped ? bswap_32(ours) : ours;
	append(*event, (void *)attr + size, room - size);
	return 0;
}

static int translate_compressed(const struct input *in, u64 offset, union perf_event **event)
{
	const struct perf_record_compressed2 *pack = (void *)*event;
	u16 size = (*event)->header.size;

	if (size < sizeof(*pack) || input__u64(in, &pack->data_size) > size - sizeof(*pack))
		return input__refuse(in, offset, "damaged: compressed data overruns its record");
	if (is_known(PERF_RECORD_COMPRESSED2))
		return 0;

	*event = translation(*event, sizeof(pack->header));
	(*event)->header.type = PERF_RECORD_COMPRESSED;
	append(*event, pack->data, input__u64(in, &pack->data_size));
	return 0;
}

/*
 * In a pipe, an empty record with the first number past its writer's ends the features.
 * That number may be a feature here, but none after HEADER_PMU_CAPS is empty.
 */
static int translate_feature(union perf_event **event)
{
	const size_t empty = sizeof(struct perf_record_header_feature);

	if ((*event)->header.size < empty || (*event)->feat.feat_id <= HEADER_PMU_CAPS ||
	    (*event)->feat.feat_id >= HEADER_FEAT_BITS)
		return 0;
	if ((*event)->header.size > empty)
		return (*event)->feat.feat_id < HEADER_LAST_FEATURE ? 0 : INPUT_SKIP;

	*event = translation(*event, empty);
	(*event)->feat.feat_id = HEADER_LAST_FEATURE;
	return 0;
}

/*
 * Up to 6.12, Arm SPE's description is the PMU's type and one flag. Later ones
 * start with a version, their header's size, and then that type.
 */
static int translate_trace_info(const struct input *in, u64 offset, union perf_event **event)
{
	const struct perf_record_auxtrace_info *info = &(*event)->auxtrace_info;
	const u64 flag = 0;

	if (info->header.size <= sizeof(*info) + 2 * sizeof(u64) ||
	    input__u32(in, &info->type) != PERF_AUXTRACE_ARM_SPE)
		return 0;
	if (info->header.size < sizeof(*info) + 4 * sizeof(u64) ||
	    input__u64(in, &info->priv[0]) != 2)
		return input__refuse(in, offset, "Arm SPE's description has an unknown version"
				     NEWER_PERF);
	if (READS_ARM_SPE_INFO_V2)
		return 0;

	*event = translation(*event, sizeof(*info));
	append(*event, &info->priv[2], sizeof(u64));
	append(*event, &flag, sizeof(flag));
	return 0;
}

static int skip_unknown(struct perf_session *session, const struct input *in, u64 offset,
			const struct perf_event_header *header)
{
	bool compressed = session->header.env.comp_mmap_len;

	if (!header->type || header->type > LAST_PLAUSIBLE_TYPE || header->size % sizeof(u64))
		return input__refuse(in, offset, "damaged: no record has type %u and size %u",
				     header->type, header->size);
	if (compressed && header->type > LAST_DESCRIPTIVE_TYPE)
		return input__refuse(in, offset,
				     "a record of unknown type %u may hold compressed samples"
				     NEWER_PERF, header->type);

	evlist__stats(session->evlist)->nr_unknown_events++;
	return INPUT_SKIP;
}

/* Returns false if the record makes no sense. The original has a cookie, a count and the IPs. */
static bool translate_deferred_chain(const struct input *in, union perf_event **event)
{
	const u64 *words = (void *)(&(*event)->header + 1);
	const u64 type_and_id[] = { DEFERRED_CHAIN_UPDATE, 0 };
	size_t room = (*event)->header.size / sizeof(u64);

	if (in->swapped || room < 3 || room == ARRAY_SIZE(translated) - 1 || !words[0] ||
	    words[1] > room - 3)
		return false;
	*event = translation(*event, sizeof((*event)->header));
	(*event)->header.type = PERF_RECORD_EVENT_UPDATE;
	append(*event, type_and_id, sizeof(type_and_id));
	append(*event, &words[0], sizeof(u64));
	append(*event, &words[2], words[1] * sizeof(u64));
	return true;
}

/*
 * Takes a record of which only the header is in our byte order. Returns 0 with
 * the record to process in *event, INPUT_SKIP, or an error that it has explained.
 */
int newer__translate(struct perf_session *session, union perf_event **event, u64 offset,
		     const char *path)
{
	u32 type = (*event)->header.type;
	u32 method = session->header.env.comp_type;
	struct input in;

	if (type == PERF_RECORD_SAMPLE)
		return 0;

	in = input__of_record(session, path, &offset);
	if ((type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2) &&
	    method > PERF_COMP_ZSTD)
		return input__refuse(&in, offset, "unknown compression method %u" NEWER_PERF,
				     method);

	switch (type) {
	case PERF_RECORD_HEADER_ATTR:
		return translate_attr(&in, offset, event);
	case PERF_RECORD_HEADER_FEATURE:
		return translate_feature(event);
	case PERF_RECORD_AUXTRACE_INFO:
		return translate_trace_info(&in, offset, event);
	case PERF_RECORD_COMPRESSED2:
		return translate_compressed(&in, offset, event);
	case PERF_RECORD_CALLCHAIN_DEFERRED:
		if (perf_tool__handles_deferred(session->tool) ||
		    translate_deferred_chain(&in, event))
			return 0;
		fallthrough;
	default:
		return is_known(type) ? 0 : skip_unknown(session, &in, offset, &(*event)->header);
	}
}
