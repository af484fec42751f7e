// SPDX-License-Identifier: GPL-2.0
/*
 * perf record --mmap-output: writing that causes neither system calls nor page
 * faults at a rate that would feed a recording of them.
 *
 * A window of the file is allocated, mapped and populated at once. Populating
 * raises no fault events. But writeback write-protects the pages again, at any
 * moment, and if a fault's sample is larger than a page, each fault would then
 * cause several more. So we watch our own faults, and populate anew after the
 * first: a few pages, then twice as many each time. If we populated more than
 * we can fill between two passes of writeback, every page would still fault.
 */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <asm/barrier.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <perf/event.h>

#include "memloc/perfdata/mmap_output.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/record.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE	23
#endif

/* Three system calls each. A larger one would stall the ring buffers while it is populated. */
#define WINDOW_SIZE	(2 << 20)
#define FIRST_STEP	(8 * page_size)

/* Set while this thread copies to a window. */
static __thread sigjmp_buf *copy_failed;

/* Allocated space can vanish: by truncation, or on a full filesystem that copies on write. */
static void sigbus_handler(int sig)
{
	if (copy_failed)
		siglongjmp(*copy_failed, 1);
	signal(sig, SIG_DFL);
	raise(sig);
}

static off_t page_start(off_t offset)
{
	return offset - offset % page_size;
}

static void *address_of(const struct mmap_output *out, off_t offset)
{
	return out->window + (offset - out->window_start);
}

static off_t window_size(const struct mmap_output *out)
{
	return out->window_end - out->window_start;
}

static int populate(struct mmap_output *out)
{
	off_t start = page_start(out->position);

	out->populated_end = min(start + out->step, out->window_end);
	out->step = min(2 * out->step, (off_t)WINDOW_SIZE);
	if (!madvise(address_of(out, start), out->populated_end - start, MADV_POPULATE_WRITE))
		return 0;
	/* This is where a store would have raised SIGBUS. */
	return errno == EFAULT ? -ENOSPC : -errno;
}

static int allocate(int fd, off_t start, off_t end)
{
	int err;

	do {
		err = fallocate(fd, 0, start, end - start);
	} while (err && errno == EINTR);

	/* Without fallocate, it is populating that reserves the space. */
	if (err && errno == EOPNOTSUPP)
		err = ftruncate(fd, end);
	return err ? -errno : 0;
}

static void unmap_window(struct mmap_output *out)
{
	if (out->window)
		munmap(out->window, window_size(out));
	out->window = NULL;
	out->window_end = 0;
}

/* Makes the file writable from the current position to end. */
static int map_window(struct mmap_output *out, off_t end)
{
	off_t start = page_start(out->position);
	int err = allocate(out->fd, start, end);
	void *reused = NULL, *window;

	if (err)
		return err;

	if (out->window && window_size(out) == end - start)
		reused = out->window;
	else
		unmap_window(out);
	window = mmap(reused, end - start, PROT_READ | PROT_WRITE,
		      MAP_SHARED | (reused ? MAP_FIXED : 0), out->fd, start);
	if (window == MAP_FAILED)
		return -errno;

	out->window = window;
	out->window_start = start;
	out->window_end = end;
	return populate(out);
}

/* Maps at least up to needed. Near a full disk or a size limit, it takes what is left. */
static int advance_window(struct mmap_output *out, off_t needed)
{
	for (off_t size = WINDOW_SIZE; ; size /= 2) {
		off_t end = max(needed, page_start(out->position) + size);
		int err = map_window(out, end);

		if (end == needed || (err != -ENOSPC && err != -EDQUOT && err != -EFBIG))
			return err;
	}
}

static int begin_record(struct mmap_output *out, const union perf_event *event, size_t size)
{
	if (size < sizeof(event->header) || event->header.size < sizeof(event->header))
		return -EINVAL;

	out->header = event->header;
	out->record_start = out->position;
	out->record_end = out->position + event->header.size;
	if (event->header.type == PERF_RECORD_AUXTRACE)
		out->record_end += event->auxtrace.size;

	return out->record_end > out->window_end ? advance_window(out, out->record_end) : 0;
}

/*
 * The file is longer than its data, so its size cannot tell a reader that we
 * were killed halfway through a record. The header does: it is zero until the
 * rest is there.
 */
static void finish_record(struct mmap_output *out)
{
	smp_wmb(); /* pairs with the order in which a reader walks the file */
	memcpy(address_of(out, out->record_start), &out->header, sizeof(out->header));
	out->record_start = out->record_end;
}

static noinline int copy_records(struct mmap_output *out, const void *buf, size_t size)
{
	const void *end = buf + size;
	int err = 0;

	while (buf < end) {
		size_t piece;

		if (out->position == out->record_end) {
			err = begin_record(out, buf, end - buf);
			if (err)
				break;
			buf += sizeof(out->header);
			out->position += sizeof(out->header);
		}

		/* A page at a time, so that writeback costs one fault rather than one a page. */
		piece = min((size_t)(end - buf), (size_t)page_size);
		piece = min((off_t)piece, out->record_end - out->position);
		if (out->position + (off_t)piece > out->populated_end) {
			err = populate(out);
			if (err)
				break;
		}
		memcpy(address_of(out, out->position), buf, piece);
		buf += piece;
		out->position += piece;
		if (out->position == out->record_end)
			finish_record(out);

		if (fault_watch__hit(&out->faults, out->window, window_size(out))) {
			out->populated_end = out->position;
			out->step = FIRST_STEP;
		}
	}
	return err;
}

/* Like writen(). Records may be split over calls, anywhere after their header. */
ssize_t mmap_output__write(struct mmap_output *out, const void *buf, size_t size)
{
	sigjmp_buf failed;
	int err;

	/* Saving the signal mask would be a system call. */
	if (sigsetjmp(failed, /*savesigs=*/0)) {
		err = -EIO;
	} else {
		copy_failed = &failed;
		err = copy_records(out, buf, size);
	}
	copy_failed = NULL;

	if (!err)
		return size;
	errno = -err;
	return -1;
}

static int refuse(const char *what)
{
	pr_err("--mmap-output does not work with %s\n", what);
	return -EINVAL;
}

static int open_first_window(struct mmap_output *out, const char *path)
{
	int err = fault_watch__open(&out->faults);

	if (err) {
		pr_err("--mmap-output cannot watch its own page faults: %s\n", strerror(-err));
		return err;
	}

	err = advance_window(out, out->position + 1);
	if (err == -ENODEV || (err == -EINVAL && !out->window))
		return refuse("a filesystem that cannot map files for writing");
	if (err == -EINVAL)
		return refuse("a kernel before Linux 5.14, which lacks MADV_POPULATE_WRITE");
	if (err)
		pr_err("--mmap-output cannot extend %s: %s\n", path, strerror(-err));
	return err;
}

/* If enabled, takes over the file from its current position until mmap_output__stop(). */
int mmap_output__start(struct mmap_output *out, struct perf_data *data,
		       const struct record_opts *opts)
{
	/* Jumping out of the handler must not leave the signal blocked. */
	struct sigaction action = { .sa_handler = sigbus_handler, .sa_flags = SA_NODEFER };
	int fd = perf_data__fd(data);
	struct stat st;

	if (!out->enabled)
		return 0;
	if (opts->nr_cblocks)
		return refuse("--aio");
	if (opts->threads_spec)
		return refuse("--threads");
	if (perf_data__is_pipe(data))
		return refuse("a pipe");
	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		return refuse("an output that is not a regular file");

	sigaction(SIGBUS, &action, NULL);
	out->active = true;
	out->fd = fd;
	out->step = WINDOW_SIZE;
	out->position = lseek(fd, 0, SEEK_CUR);
	out->record_start = out->position;
	out->record_end = out->position;
	return open_first_window(out, data->file.path);
}

/* Leaves the file, and its position, at the end of the last whole record. */
void mmap_output__stop(struct mmap_output *out)
{
	if (!out->active)
		return;

	out->active = false;
	unmap_window(out);
	fault_watch__close(&out->faults);
	lseek(out->fd, out->record_start, SEEK_SET);
	if (ftruncate(out->fd, out->record_start))
		pr_warning("failed to trim unused space from perf data, error: %m\n");
}
