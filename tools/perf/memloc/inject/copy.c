// SPDX-License-Identifier: GPL-2.0
/* Keeps the build ids, the features and the byte order right in what perf inject copies. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/build-id.h"
#include "util/session.h"
#include "memloc/inject/copy.h"
#include "memloc/inject/swap.h"

/* Swaps one feature on its way to the writer @next. */
struct swapping_writer {
	struct feat_writer	writer;
	struct feat_writer	*next;
	int			feat;
};

static int write_swapped(struct feat_writer *writer, void *data, size_t size)
{
	struct swapping_writer *swapping = container_of(writer, struct swapping_writer, writer);

	return inject_swap__feature(swapping->feat, data, size) ?:
	       swapping->next->write(swapping->next, data, size);
}

static int copy_feature(struct feat_copier *copier, int feat, struct feat_writer *writer)
{
	struct inject_copy *copy = container_of(copier, struct inject_copy, copier);
	struct swapping_writer swapping = { { write_swapped }, writer, feat };

	if (feat == HEADER_TRACING_DATA && copy->formats.size)
		return writer->write(writer, copy->formats.data, copy->formats.size) ?: 1;
	if (copy->session->header.needs_swap)
		writer = &swapping.writer;
	return copy->raw->copy(copy->raw, feat, writer);
}

void inject_copy__start(struct inject_copy *copy, struct perf_session *session,
			struct perf_data *output, bool changes)
{
	*copy = (struct inject_copy){
		.plain = !changes,
		.session = session,
		.output = output,
		.copier.copy = copy_feature,
	};
	if (changes)
		return;

	/* No sample will mark a binary as hit, and only those that are stay in the table. */
	perf_session__dsos_hit_all(session);
	disable_buildid_cache();
}

void inject_copy__exit(struct inject_copy *copy)
{
	zfree(&copy->formats.data);
}

struct feat_copier *inject_copy__features(struct inject_copy *copy, struct feat_copier *raw)
{
	copy->raw = raw;
	return &copy->copier;
}

union perf_event *inject_copy__record(struct inject_copy *copy, union perf_event *event,
				      const struct perf_sample *sample)
{
	if (copy->plain && sample && copy->session->header.needs_swap)
		inject_swap__record(copy->session->evlist, event, sample);
	return event;
}

int inject_copy__tracing_data(struct inject_copy *copy, union perf_event *event)
{
	return inject_pipe__tracing_data(copy->session, event, copy->output, &copy->formats);
}
