// SPDX-License-Identifier: GPL-2.0
/*
 * On Btrfs, a file and its snapshot have the same device, inode number and
 * generation in a mapping record, and so can files of two subvolumes. Yet each
 * has its own pages. Only stat() tells them apart, by a device that it makes up.
 */
#include <unistd.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"

static int on_mapping(void *state __maybe_unused, struct recorder *recorder,
		      const struct mapping *mapping, u32 pid, u32 tid, u64 time)
{
	int fd = backing__may_be_in_subvolume(mapping->backing) ? mapping__open(mapping, tid) : -1;
	struct stat st;
	int err = 0;

	if (fd < 0)
		return 0;
	if (!fstat(fd, &st) && st.st_dev)
		err = fact__write(NEW_FACT(FACT_SUBVOLUME, pid, time ? time + 1 : 0,
					   struct subvolume_fact, mapping->start, st.st_dev),
				  &recorder->out);
	close(fd);
	return err;
}

const struct listener subvolume_listener = {
	.mapping = on_mapping,
};
