// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/build-id.h"
#include "util/debug.h"
#include "util/session.h"
#include "memloc/inject/proof.h"
#include "memloc/perfdata/inode.h"
#include "memloc/perfdata/mmap3.h"

bool build_id__same(const struct build_id *a, const struct build_id *b)
{
	const struct build_id *longer = a->size > b->size ? a : b;
	size_t common = min(a->size, b->size);

	return !memcmp(a->data, b->data, common) &&
	       !memchr_inv(longer->data + common, 0, longer->size - common);
}

static bool is_from_another_host(const struct perf_session *session)
{
	const char *recorded = session->header.env.hostname;
	struct utsname here;

	return recorded && (uname(&here) || strcmp(recorded, here.nodename));
}

static s64 nanoseconds(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Only perf record -k stores its start. A file's birth is that too, unless it is a copy. */
static bool is_after_start(const struct perf_session *session, struct timespec time)
{
	struct statx input;

	if (session->header.env.clock.enabled)
		return nanoseconds(time) > (s64)session->header.env.clock.tod_ns;
	if (statx(perf_data__fd(session->data), "", AT_EMPTY_PATH, STATX_TYPE | STATX_BTIME,
		  &input) || !S_ISREG(input.stx_mode) || !input.stx_btime.tv_sec)
		return false;
	return nanoseconds(time) > input.stx_btime.tv_sec * NSEC_PER_SEC + input.stx_btime.tv_nsec;
}

/* A recording ended before its file was last written. One in a pipe is taken to be live. */
static bool changed_after_recording(const struct perf_session *session, const struct stat *file)
{
	struct stat input;

	if (fstat(perf_data__fd(session->data), &input) || !S_ISREG(input.st_mode))
		return false;
	return nanoseconds(file->st_ctim) > nanoseconds(input.st_mtim);
}

/* Returns a descriptor of a file that can prove something, with its status and build id. */
static int open_witness(const struct perf_session *session, const char *path, struct stat *st,
			struct build_id *bid)
{
	int fd;

	if (path[0] != '/' || path[1] == '/' || is_from_another_host(session))
		return -1;

	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0 ||
	    (!fstat(fd, st) && !changed_after_recording(session, st) && inode__build_id(fd, bid)))
		return fd;
	close(fd);
	return -1;
}

bool proof__inode(struct perf_session *session, const char *path, const struct build_id *bid,
		  struct perf_record_mmap2 *record)
{
	struct build_id here;
	struct stat st;
	int fd = open_witness(session, path, &st, &here);
	bool proven;

	if (fd < 0)
		return false;

	proven = build_id__same(bid, &here) && !is_after_start(session, st.st_mtim) &&
		 !inode__stat_hides_device(fd);
	if (proven) {
		record->maj = major(st.st_dev);
		record->min = minor(st.st_dev);
		record->ino = st.st_ino;
		record->ino_generation = inode__generation(fd);
	}
	close(fd);
	return proven;
}

bool proof__build_id(struct perf_session *session, const struct perf_record_mmap2 *record,
		     struct build_id *bid)
{
	struct stat st;
	int fd = open_witness(session, record->filename, &st, bid);
	bool proven;

	if (fd < 0)
		return false;
	proven = inode__is_mapped_by(fd, record) && !is_after_start(session, st.st_ctim);
	close(fd);

	/* cp puts another build in the same inode, and the input's own times may be a copy's. */
	if (proven && !session->header.env.clock.enabled) {
		if (!perf_header__has_feat(&session->header, HEADER_BUILD_ID))
			pr_warning_once("Mappings whose build id was not recorded stay MMAP2. To have it read from the file, record with -k mono, or run perf inject --buildid-all first.\n");
		return false;
	}
	return proven;
}

bool proof__replaced(struct perf_session *session, const struct perf_record_mmap2 *record,
		     const struct build_id *bid)
{
	struct build_id here;
	struct stat st;
	int fd = open_witness(session, record->filename, &st, &here);
	bool proven;

	if (fd < 0)
		return false;
	/* Not the ctime: perf record changes that, by linking the file into its cache. */
	if (inode__is_mapped_by(fd, record))
		proven = is_after_start(session, st.st_mtim);
	else
		proven = st.st_dev == makedev(record->maj, record->min);
	proven = proven && build_id__same(bid, &here);
	close(fd);
	return proven;
}
