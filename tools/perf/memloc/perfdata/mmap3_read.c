// SPDX-License-Identifier: GPL-2.0
/* How MMAP3 records reach the commands, and the symbols that they lead to. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <linux/time64.h>
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/env.h"
#include "util/machine.h"
#include "util/namespaces.h"
#include "util/symbol.h"
#include "util/tool.h"
#include "memloc/compat.h"
#include "memloc/perfdata/inode.h"
#include "memloc/perfdata/mmap3_read.h"

int mmap3__deliver(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine)
{
	const char *fault = mmap_record__fault(event);
	union mmap_buffer buffer;
	int err;

	if (fault) {
		pr_err("Bad MMAP3 record: %s.\n", fault);
		return -EINVAL;
	}

	sample->mmap3 = event;
	err = tool->mmap2(tool, mmap_record__convert(event, PERF_RECORD_MMAP2, &buffer),
			  sample, machine);
	sample->mmap3 = NULL;
	return err;
}

struct build_id *mmap3__identify_dso(const union perf_event *mmap3, struct dso_id *id,
				     struct build_id *bid)
{
	if (!mmap_record__build_id(mmap3, bid))
		return NULL;

	/* cp writes a new build into the old inode, whose generation stays. */
	memcpy(&id->ino_generation, bid->data, sizeof(id->ino_generation));
	return bid;
}

void mmap3__give_build_id(const union perf_event *mmap3, struct dso *dso)
{
	struct build_id bid;

	if (mmap3 && dso && mmap_record__build_id(mmap3, &bid))
		dso__set_build_id(dso, &bid);
}

int mmap3__inject_build_id(const union perf_event *mmap3, union perf_event *mmap2, bool all,
			   bool lazy)
{
	struct build_id bid;

	if (!mmap3)
		return 0;
	if (mmap_record__build_id(mmap3, &bid)) {
		if (all)
			mmap_record__set_build_id(mmap2, &bid);
	} else if (lazy && mmap2->mmap2.ino && (mmap2->mmap2.prot & PROT_EXEC)) {
		pr_err("%s has no build id. Use --mmap2-buildid-all.\n", mmap2->mmap2.filename);
		return -EINVAL;
	}
	return 0;
}

static int dso__open_path(struct dso *dso)
{
	struct nscookie cookie;
	char *in_chroot;
	int fd;

	nsinfo__mountns_enter(dso__nsinfo(dso), &cookie);
	fd = open(dso__long_name(dso), O_PATH | O_CLOEXEC);
	if (fd < 0 && dso__nsinfo(dso)) {
		in_chroot = dso__filename_with_chroot(dso, dso__long_name(dso));
		fd = in_chroot ? open(in_chroot, O_PATH | O_CLOEXEC) : -1;
		free(in_chroot);
	}
	nsinfo__mountns_exit(&cookie);
	return fd;
}

/* cp keeps the inode. Only a recording made with -k says when it began. */
static bool changed_since_recording_began(struct dso *dso, int fd)
{
	const struct perf_env *env = container_of(dso__dsos(dso), struct machine, dsos)->env;
	struct stat st;

	return env && env->clock.enabled && !fstat(fd, &st) &&
	       st.st_ctim.tv_sec * NSEC_PER_SEC + (u64)st.st_ctim.tv_nsec > env->clock.tod_ns;
}

void mmap3__vet_dso(const struct perf_record_mmap2 *record, struct dso *dso)
{
	int fd;

	/* JIT code gets another name, and with --symfs the user vouches for the files. */
	if (!record->ino || strcmp(record->filename, dso__long_name(dso)) || *symbol_conf.symfs)
		return;
	/* Another mapping of this inode did have a build id. */
	if (dso__id(dso)->ino_generation != record->ino_generation)
		return;

	/* The build-id table goes by path, so its entry may be another file's. */
	if (dso__header_build_id(dso))
		dso__forget_build_id(dso);
	if (dso__loaded(dso))
		return;

	fd = dso__open_path(dso);
	if (fd < 0 || !inode__is_mapped_by(fd, record) || changed_since_recording_began(dso, fd)) {
		pr_debug("%s is not the recorded file: no symbols\n", record->filename);
		dso__set_loaded(dso);
		dso__set_has_srcline(dso, false);
	}
	if (fd >= 0)
		close(fd);
}
