// SPDX-License-Identifier: GPL-2.0
/* The file header, and the descriptions of the events that it points to. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "memloc/perfdata/check.h"
#include "memloc/perfdata/input.h"
#include "memloc/perfdata/newer.h"
#include "util/evlist.h"
#include "util/session.h"

/* For a header that perf_file_header__read() has refused. */
int check__explain_header(const struct perf_session *session)
{
	struct input in = input__of(session);
	u64 magic;

	if (input__read(&in, 0, &magic, sizeof(magic)) && !is_perf_magic(magic))
		return input__refuse(&in, 0, "%s: it does not start with PERFILE2",
				     magic ? "not a recording" : "cut short before it got a header");
	if (in.size < sizeof(struct perf_file_header))
		return input__refuse(&in, in.size, "cut short inside its header");
	return input__refuse(&in, sizeof(magic), "damaged: the header's sizes and offsets clash");
}

static int refuse_outside(const struct input *in, u64 offset)
{
	return input__refuse(in, offset,
			     "cut short or damaged: an event's description is not within the file's %"
			     PRIu64 " bytes", in->size);
}

/* Checks the attr at *offset and moves past it. *ids_size adds up all events' ids. */
static int check_attr(const struct input *in, u64 *offset, u64 *ids_size)
{
	struct perf_file_section ids;
	char attr[MAX_ATTR_SIZE];
	u64 start = *offset;
	u32 size;

	if (!input__read(in, start, attr, PERF_ATTR_SIZE_VER0))
		return refuse_outside(in, start);

	size = input__u32(in, attr + offsetof(struct perf_event_attr, size)) ?: PERF_ATTR_SIZE_VER0;
	if (size < PERF_ATTR_SIZE_VER0 || size > sizeof(attr))
		return input__refuse(in, start, "damaged: no attr has %u bytes", size);
	if (!input__read(in, start, attr, size) ||
	    !input__read(in, start + size, &ids, sizeof(ids)))
		return refuse_outside(in, start);

	*ids_size += input__u64(in, &ids.size);
	if (!input__holds(in, input__u64(in, &ids.offset), input__u64(in, &ids.size)) ||
	    *ids_size > in->size)
		return refuse_outside(in, start + size);

	*offset += size + sizeof(ids);
	return newer__check_attr(in, start, attr, size);
}

int check__attrs(const struct perf_session *session, const struct perf_file_header *header)
{
	struct input in = input__of(session);
	u64 offset = header->attrs.offset, ids_size = 0;
	int err = 0;

	if (in.size < header->size)
		return check__explain_header(session);
	if (header->attr_size < PERF_ATTR_SIZE_VER0 || header->attrs.size < header->attr_size)
		return input__refuse(&in, offsetof(struct perf_file_header, attr_size),
				     "damaged: the header describes no event");
	if (!input__holds(&in, offset, header->attrs.size))
		return refuse_outside(&in, offset);

	for (u64 left = header->attrs.size / header->attr_size; left && !err; left--)
		err = check_attr(&in, &offset, &ids_size);
	return err;
}

/* Without this, there is no telling which event a record belongs to. */
int check__events_agree(const struct perf_session *session, const struct perf_file_header *header)
{
	struct input in = input__of(session);
	struct evlist *evlist = session->evlist;

	if (perf_header__has_feat(&session->header, HEADER_STAT) ||
	    (evlist__valid_sample_type(evlist) && evlist__valid_sample_id_all(evlist) &&
	     evlist__valid_read_format(evlist)))
		return 0;
	return input__refuse(&in, header->attrs.offset,
			     "damaged: the events disagree on how records are laid out");
}
