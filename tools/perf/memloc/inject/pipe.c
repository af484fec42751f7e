// SPDX-License-Identifier: GPL-2.0
/* Carries the header's features from a file into a pipe, and back. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "util/tool.h"
#include "memloc/inject/pipe.h"

struct pipe_header {
	struct perf_tool	tool;	/* only leads write_feature() here */
	struct perf_session	*session;
	struct feat_copier	*copier;
	perf_event__handler_t	write;
};

static int feature_bytes__append(struct feat_writer *writer, void *data, size_t size)
{
	struct feature_bytes *bytes = container_of(writer, struct feature_bytes, writer);
	void *grown = realloc(bytes->data, bytes->size + size + 1);

	if (!grown)
		return -ENOMEM;
	memcpy(grown + bytes->size, data, size);
	bytes->data = grown;
	bytes->size += size;
	return 0;
}

static int write_feature(const struct perf_tool *tool, union perf_event *event,
			 struct perf_sample *sample, struct machine *machine)
{
	const struct pipe_header *header = container_of(tool, struct pipe_header, tool);
	struct feature_bytes record = { .writer.write = feature_bytes__append };
	int copied, err;

	err = feature_bytes__append(&record.writer, event, sizeof(event->feat));
	if (err)
		return err;

	copied = header->copier->copy(header->copier, event->feat.feat_id, &record.writer);
	if (!copied) {
		err = header->write(header->session->tool, event, sample, machine);
	} else if (copied > 0 && record.size <= USHRT_MAX) {
		event = record.data;
		event->header.size = record.size;
		err = header->write(header->session->tool, event, sample, machine);
	} else if (copied > 0) {
		pr_warning("Header feature %d is too large for a pipe.\n",
			   (int)event->feat.feat_id);
	}
	free(record.data);
	return err;
}

static int write_formats(struct perf_data *output, const struct feature_bytes *formats)
{
	struct perf_record_header_tracing_data record = {
		.header = { .type = PERF_RECORD_HEADER_TRACING_DATA, .size = sizeof(record) },
		.size = PERF_ALIGN(formats->size, sizeof(u64)),
	};
	u64 zero = 0;

	if (perf_data__write(output, &record, sizeof(record)) < 0 ||
	    (formats->size && perf_data__write(output, formats->data, formats->size) < 0) ||
	    (record.size > formats->size &&
	     perf_data__write(output, &zero, record.size - formats->size) < 0))
		return -errno;
	return 0;
}

int inject_pipe__write_header(struct perf_session *session, struct feat_copier *copier,
			      struct perf_data *output, perf_event__handler_t write)
{
	struct pipe_header header = { .session = session, .copier = copier, .write = write };
	struct feature_bytes formats = { .writer.write = feature_bytes__append };
	int err;

	err = perf_event__synthesize_attrs(session->tool, session->evlist, write) ?:
	      perf_event__synthesize_features(&header.tool, session, session->evlist,
					      write_feature) ?:
	      copier->copy(copier, HEADER_TRACING_DATA, &formats.writer);
	if (err > 0)
		err = write_formats(output, &formats);
	if (err)
		pr_err("Can't write the header to the pipe: %s\n", strerror(-err));
	free(formats.data);
	return err;
}

/* Decoders of hardware traces read the fields of sched_switch. */
static int parse_formats(struct perf_session *session __maybe_unused,
			 const struct feature_bytes *formats __maybe_unused)
{
	int err = 0;
#ifdef HAVE_LIBTRACEEVENT
	int fd = memfd_create("formats", MFD_CLOEXEC);
	struct evsel *evsel;

	if (fd < 0 || writen(fd, formats->data, formats->size) < 0 || lseek(fd, 0, SEEK_SET) ||
	    trace_report(fd, &session->tevent, /*repipe=*/false) < 0) {
		pr_err("Can't parse the tracepoint formats.\n");
		err = -EINVAL;
	}
	if (fd >= 0)
		close(fd);

	evlist__for_each_entry(session->evlist, evsel) {
		if (!err && evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
			evsel->tp_format = tep_find_event(session->tevent.pevent,
							  evsel->core.attr.config);
	}
#endif
	return err;
}

int inject_pipe__tracing_data(struct perf_session *session, union perf_event *event,
			      struct perf_data *output, struct feature_bytes *formats)
{
	u32 size = event->tracing_data.size;
	char chunk[BUFSIZ];

	if (!perf_data__is_pipe(session->data) || size > INT_MAX) {
		pr_err("Misplaced or oversized tracepoint formats.\n");
		return -EINVAL;
	}

	/* In chunks, so that a false size costs no more memory than the input has bytes. */
	for (formats->size = 0; formats->size < size;) {
		ssize_t wanted = min_t(size_t, size - formats->size, sizeof(chunk));

		if (perf_data__read(session->data, chunk, wanted) != wanted) {
			pr_err("The input ends within its tracepoint formats.\n");
			return -EINVAL;
		}
		if (feature_bytes__append(&formats->writer, chunk, wanted))
			return -ENOMEM;
	}

	if (session->itrace_synth_opts && parse_formats(session, formats))
		return -EINVAL;
	perf_header__set_feat(&session->header, HEADER_TRACING_DATA);
	return (output->is_pipe ? write_formats(output, formats) : 0) ?: (int)size;
}
