// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "util/data.h"
#include "util/debug.h"
#include "memloc/compat.h"
#include "memloc/inject/destination.h"

/* Few system calls, yet it stays in the cache. */
static char buffer[256 * 1024];

static int open_stream(struct perf_data *data)
{
	FILE *stream;

	if (perf_data__open(data))
		return -1;
	if (perf_data__use_stdio(data))
		return 0;

	stream = fdopen(data->file.fd, "w");
	if (!stream) {
		perf_data__close(data);
		return -1;
	}
	data->file.fptr = stream;
	perf_data__use_stdio(data) = true;
	return 0;
}

int inject_output__open(struct inject_output *output, struct perf_data *data, bool live)
{
	*output = (struct inject_output) { .data = data, .path = data->path };

	if (!replacement__begin(&output->file, output->path, /*is_recording=*/true))
		data->path = replacement__draft(&output->file);
	else
		data->path = NULL;
	if (!data->path || open_stream(data)) {
		replacement__end(&output->file, false);
		data->path = output->path;
		return -1;
	}

	/* The next command in a live pipeline should not wait for a large buffer to fill. */
	if (!live || !data->is_pipe)
		setvbuf(data->file.fptr, buffer, _IOFBF, sizeof(buffer));
	return 0;
}

int inject_output__failed(const struct inject_output *output)
{
	int err = errno ?: EIO;

	pr_err("Can't write %s: %s\n", output->data->is_pipe ? "to stdout" : output->path,
	       strerror(err));
	return -err;
}

off_t inject_output__flush(struct inject_output *output)
{
	FILE *stream = output->data->file.fptr;

	/* ferror(): not every writer looks at its result. */
	if (fflush(stream) || ferror(stream))
		return -1;
	return output->data->is_pipe ? 0 : lseek(fileno(stream), 0, SEEK_CUR);
}

int inject_output__commit(struct inject_output *output)
{
	/* --vm-time-correlation changes its input and has no output. */
	if (!output->data)
		return 0;

	if (inject_output__flush(output) < 0 || replacement__publish(&output->file))
		return inject_output__failed(output);
	output->committed = true;
	return 0;
}

void inject_output__close(struct inject_output *output)
{
	perf_data__close(output->data);
	replacement__end(&output->file, output->committed);
	output->data->path = output->path;
}
