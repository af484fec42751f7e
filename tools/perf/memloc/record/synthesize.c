// SPDX-License-Identifier: GPL-2.0
/* perf record --mmap3. */
#include <errno.h>
#include <unistd.h>
#include "util/build-id.h"
#include "util/debug.h"
#include "util/symbol_conf.h"
#include "memloc/code/mapped_file.h"
#include "memloc/perfdata/inode.h"
#include "memloc/probe/probe.h"
#include "memloc/record/synthesize.h"

int mmap3__check_kernel(void)
{
	if (!symbol_conf.mmap3 || probe__kernel_has("mmap3"))
		return 0;

	pr_err("This kernel has no MMAP3 records. Record without --mmap3, then run:\n"
	       "  perf inject --mmap3 -i perf.data -o perf.mmap3.data\n");
	return -EINVAL;
}

union perf_event *mmap3__synthesize(const union perf_event *mmap2, union mmap_buffer *to)
{
	union perf_event *event = mmap_record__convert(mmap2, PERF_RECORD_MMAP3, to);
	/* Not by its path, which may lead to a newer build by now. */
	int fd = mapped_file__open(&mmap2->mmap2, /*spare_mounts=*/true);
	struct build_id bid;

	if (fd < 0)
		return event;
	if (inode__build_id(fd, &bid))
		mmap_record__set_build_id(event, &bid);
	close(fd);
	return event;
}
