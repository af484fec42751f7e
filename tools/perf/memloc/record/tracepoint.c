// SPDX-License-Identifier: GPL-2.0
/* The layout of a tracepoint's data depends on how the kernel was built, so it is looked up. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/kernel.h>
#include <linux/mount.h>
#include <api/fs/fs.h>
#ifdef HAVE_LIBTRACEEVENT
#include <traceevent/event-parse.h>
#endif
#include "util/sample.h"
#include "memloc/record/tracepoint.h"

/* tools/ hides the system's <asm/unistd.h> behind a shorter one. */
#ifndef __NR_fsopen
#define __NR_fsopen	430
#define __NR_fsconfig	431
#define __NR_fsmount	432
#endif

/* Where tracefs is not mounted, makes a mount that is attached nowhere and ends with its fd. */
int tracefs__open(void)
{
	int context, mount = -1;

	if (tracefs__mountpoint())
		return open(tracefs__mountpoint(), O_RDONLY | O_CLOEXEC);

	context = syscall(__NR_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	if (!syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(__NR_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return mount;
}

bool tracepoint__find(struct tracepoint *point, int tracefs __maybe_unused,
		      const char *name __maybe_unused,
		      const char * const fields[TRACEPOINT_FIELDS] __maybe_unused)
{
#ifdef HAVE_LIBTRACEEVENT
	char path[PATH_MAX], *format = NULL;
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	size_t size;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/events/%s/format", tracefs, name);
	if (parser && !filename__read_str(path, &format, &size))
		tep_parse_format(parser, &event, format, size, "");

	*point = (struct tracepoint){ .id = event ? event->id : 0 };
	for (int i = 0; point->id && i < TRACEPOINT_FIELDS && fields[i]; i++) {
		const struct tep_format_field *field = tep_find_field(event, fields[i]);

		point->fields[i].offset = field ? field->offset : 0;
		point->fields[i].size = field ? field->size : 0;
		if (point->fields[i].size != sizeof(u32) && point->fields[i].size != sizeof(u64))
			point->id = 0;
	}
	tep_free(parser);
	free(format);
#else
	point->id = 0;
#endif
	return point->id;
}

u64 tracepoint__value(const struct tracepoint *point, const struct perf_sample *sample, int index)
{
	unsigned int offset = point->fields[index].offset, size = point->fields[index].size;
	union {
		u32	small;
		u64	large;
	} value = {};

	if (size && offset + size <= sample->raw_size)
		memcpy(&value, sample->raw_data + offset, size);
	return size == sizeof(u32) ? value.small : value.large;
}
