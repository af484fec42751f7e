// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the header in memory describe what a recording really holds, so that
 * every tool reads one that was cut short like any other. The file stays as it is.
 */
#include <inttypes.h>
#include <stdio.h>
#include <linux/bitmap.h>
#include <linux/zalloc.h>
#ifdef HAVE_LIBTRACEEVENT
#include <traceevent/event-parse.h>
#endif

#include "memloc/perfdata/input.h"
#include "memloc/perfdata/salvage.h"
#include "memloc/perfdata/scan.h"
#include "memloc/perfdata/sections.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"

/* No PMU has this type, so no tool looks into such an event's raw data. */
#define UNKNOWN_PMU_TYPE	INT_MAX

static void say_cut_short(const char *path, u64 end)
{
	pr_warning("%s was cut short; reading its whole records, which end at offset %#" PRIx64 "\n",
		   path, end);
}

static bool is_lost(const struct perf_header *header, int feat)
{
	return header->sections && perf_header__has_feat(header, feat) &&
	       !header->sections[feat].offset;
}

/* Whether the attrs and records are enough to write the feature anew. */
static bool can_rebuild(int feat)
{
	return feat == HEADER_EVENT_DESC || feat == HEADER_BRANCH_STACK || feat == HEADER_STAT ||
	       feat == HEADER_AUXTRACE || feat == HEADER_COMPRESSED;
}

/* perf inject would fill a lost feature with facts about its own machine, and trip on a new one. */
static void drop_lost_features(struct perf_header *header)
{
	for (int feat = 0; feat < HEADER_FEAT_BITS; feat++) {
		if (feat >= HEADER_LAST_FEATURE || (is_lost(header, feat) && !can_rebuild(feat)))
			perf_header__clear_feat(header, feat);
	}
}

static void rebuild_compression(struct perf_header *header, const struct scan *scan)
{
	/* Later versions of perf refuse a size that is not whole pages. */
	u32 size = PERF_ALIGN(min_t(u64, scan->max_unpacked + 1, INT_MAX), 4096);

	if (!scan->unpack)
		return;
	header->env.comp_type = PERF_COMP_ZSTD;
	header->env.comp_mmap_len = max(header->env.comp_mmap_len, size);
}

/* Runs after the file's header is read, and before the attrs and features are. */
int salvage__file(struct perf_session *session, struct perf_file_header *on_disk)
{
	struct perf_header *header = &session->header;
	struct input in = input__of(session);
	struct scan scan = {};
	int err;

	err = sections__find(header, &in, on_disk);
	if (err)
		return err;

	if (is_lost(header, HEADER_DIR_FORMAT) && perf_data__is_dir(session->data))
		session->data->dir.version = PERF_DIR_VERSION;
	drop_lost_features(header);
	scan.unpack = is_lost(header, HEADER_COMPRESSED);
	if (!header->cut_short && !scan.unpack)
		return 0;

	err = scan__records(&scan, &in, header->data_offset);
	if (err)
		return err;
	rebuild_compression(header, &scan);
	if (!header->cut_short)
		return 0;

	if (scan.end == header->data_offset)
		return input__refuse(&in, scan.end,
				     "cut short or damaged: no record begins here, in a file of %"
				     PRIu64 " bytes", in.size);
	header->data_size = scan.end - header->data_offset;
	on_disk->data.size = header->data_size;
	say_cut_short(in.path, scan.end);
	return 0;
}

/* Of the files that perf record --threads keeps beside the one with the header. */
static u64 directory_size(struct perf_data *data)
{
	return perf_data__size(data) - data->file.size;
}

/* It follows the version in HEADER_DIR_FORMAT, where other readers stop. */
int salvage__write_directory_size(struct feat_fd *ff, struct perf_data *data)
{
	u64 size = directory_size(data);

	return do_write(ff, &size, sizeof(size));
}

/* 0 if the recording does not say. */
static u64 written_directory_size(const struct perf_session *session)
{
	const struct perf_file_section *section = &session->header.sections[HEADER_DIR_FORMAT];
	struct input in = input__of(session);
	u64 size;

	if (section->size < 2 * sizeof(u64) ||
	    !input__read(&in, section->offset + sizeof(u64), &size, sizeof(size)))
		return 0;
	return input__u64(&in, &size);
}

int salvage__directory(struct perf_session *session)
{
	struct perf_header *header = &session->header;
	struct scan scan = { .unpack = is_lost(header, HEADER_COMPRESSED) };
	struct perf_data *data = session->data;
	u64 written, present = directory_size(data);

	if (!header->sections)
		return 0;
	written = written_directory_size(session);
	if (written == present && !scan.unpack)
		return 0;

	for (int i = 0; i < data->dir.nr; i++) {
		struct perf_data_file *file = &data->dir.files[i];
		struct input in = { file->path, file->fd, file->size, header->needs_swap };
		int err = scan__records(&scan, &in, 0);

		if (err)
			return err;
		if (scan.end < file->size && !header->cut_short) {
			header->cut_short = true;
			say_cut_short(file->path, scan.end);
		}
		file->size = scan.end;
	}
	rebuild_compression(header, &scan);

	if (present < written && !header->cut_short) {
		header->cut_short = true;
		pr_warning("%s was cut short; reading the %" PRIu64 " of %" PRIu64 " bytes that it has\n",
			   data->path, present, written);
	}
	return 0;
}

/* A pipe has no size. All that gives a cut away is a record that stops halfway. */
void salvage__pipe_ended(struct perf_session *session, u64 offset)
{
	struct input in = input__of_record(session, NULL, &offset);

	session->header.cut_short = true;
	say_cut_short(in.path, offset);
}

static bool has_format(struct perf_session *session __maybe_unused, u64 id __maybe_unused)
{
#ifdef HAVE_LIBTRACEEVENT
	return session->tevent.pevent && tep_find_event(session->tevent.pevent, id);
#else
	return true;
#endif
}

/*
 * Keeps the samples of tracepoints whose format is lost, without their fields.
 * The running kernel's formats are no substitute: ids change from boot to boot.
 */
void salvage__tracepoints(struct perf_session *session)
{
	struct evsel *evsel;

	evlist__for_each_entry(session->evlist, evsel) {
		struct perf_event_attr *attr = &evsel->core.attr;

		if (attr->type != PERF_TYPE_TRACEPOINT || has_format(session, attr->config))
			continue;

		attr->type = UNKNOWN_PMU_TYPE;
		if (!evsel->name && asprintf(&evsel->name, "tracepoint-%llu", attr->config) < 0)
			evsel->name = NULL;
		if (!session->header.cut_short)
			pr_warning("%s: the format of %s is missing or damaged; ignoring its fields\n",
				   session->data->file.path, evsel__name(evsel));
	}
}
