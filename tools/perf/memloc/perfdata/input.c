// SPDX-License-Identifier: GPL-2.0
#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <internal/lib.h>

#include "memloc/perfdata/input.h"
#include "util/debug.h"
#include "util/session.h"

struct input input__of(const struct perf_session *session)
{
	struct perf_data *data = session->data;

	return (struct input) {
		.path = data->file.path ?: "stdin",
		.fd = perf_data__fd(data),
		.size = data->file.size,
		.swapped = session->header.needs_swap,
	};
}

/* Where a record came from. Turns the session's offset into one in the file. */
struct input input__of_record(const struct perf_session *session, const char *path, u64 *offset)
{
	struct input in = input__of(session);

	if (session->data->is_pipe)
		*offset += sizeof(struct perf_pipe_file_header);
	else if (path)
		in.path = path;
	return in;
}

/* Fields follow strings and compressed records, so they may be unaligned. */
u16 input__u16(const struct input *in, const void *field)
{
	u16 value;

	memcpy(&value, field, sizeof(value));
	return in->swapped ? bswap_16(value) : value;
}

u32 input__u32(const struct input *in, const void *field)
{
	u32 value;

	memcpy(&value, field, sizeof(value));
	return in->swapped ? bswap_32(value) : value;
}

u64 input__u64(const struct input *in, const void *field)
{
	u64 value;

	memcpy(&value, field, sizeof(value));
	return in->swapped ? bswap_64(value) : value;
}

bool input__holds(const struct input *in, u64 offset, u64 size)
{
	return offset <= in->size && size <= in->size - offset;
}

bool input__read(const struct input *in, u64 offset, void *buf, size_t size)
{
	return input__holds(in, offset, size) && preadn(in->fd, buf, size, offset) == (ssize_t)size;
}

/* Says why and where reading stops. Returns the error to pass on. */
int input__refuse(const struct input *in, u64 offset, const char *cause, ...)
{
	char text[256];
	va_list args;

	va_start(args, cause);
	vscnprintf(text, sizeof(text), cause, args);
	va_end(args);
	pr_err("%s: offset 0x%" PRIx64 ": %s\n", in->path, offset, text);
	return -EINVAL;
}
