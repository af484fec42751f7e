// SPDX-License-Identifier: GPL-2.0
/* Any file through the checks and salvage, and on into the parsers that they protect. */
#include <linux/err.h>

#include "util/evlist.h"
#include "util/session.h"
#include "util/tool.h"
#include "memloc/compat.h"
#include "fuzz.h"

static SESSION_HANDLER(process_feature)
{
	if (event->feat.feat_id >= HEADER_LAST_FEATURE)
		return 0;
	return perf_event__process_feature(session->tool, session, event);
}

int fuzz__salvage(const u8 *data, size_t size)
{
	struct perf_data file = { .path = fuzz__file(data, size), .mode = PERF_DATA_MODE_READ };
	struct perf_session *session;
	struct perf_tool tool;

	perf_tool__init(&tool, /*ordered_events=*/true);
	tool.attr = perf_event__process_attr;
	tool.event_update = perf_event__process_event_update;
	tool.feature = process_feature;

	session = perf_session__new(&file, &tool);
	if (IS_ERR(session))
		return 0;
	must(file.is_pipe || session->header.data_offset + session->header.data_size <= size);
	perf_session__process_events(session);
	perf_session__delete(session);
	return 0;
}
