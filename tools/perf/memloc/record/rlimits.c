// SPDX-License-Identifier: GPL-2.0
/* The limits on open files and on locked memory, which a recording of many threads meets. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <sys/resource.h>
#include "util/debug.h"
#include "memloc/record/rlimits.h"

#define SPARE_DESCRIPTORS	16

void rlimits__raise_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int rlimits__check_descriptors(void)
{
	int fds[SPARE_DESCRIPTORS], nr = 0, err = 0;

	while (nr < SPARE_DESCRIPTORS && !err) {
		fds[nr] = open("/", O_PATH | O_CLOEXEC);
		if (fds[nr] < 0)
			err = -errno;
		else
			nr++;
	}
	while (nr--)
		close(fds[nr]);
	return err == -EMFILE && rlimits__explain(err) ? err : 0;
}

bool rlimits__explain(int err)
{
	struct rlimit limit;

	/* Where a privilege is lacking, opening an event gives EACCES. */
	if (err == -EMFILE && !getrlimit(RLIMIT_NOFILE, &limit))
		pr_err("The limit of %llu open files is too low: each event takes one for each thread and CPU. Raise it with 'ulimit -n'.\n",
		       (unsigned long long)limit.rlim_cur);
	else if (err == -EPERM && !getrlimit(RLIMIT_MEMLOCK, &limit))
		pr_err("The limit of %llu kB of locked memory is too low for the ring buffers. Raise it with 'ulimit -l', or use a smaller -m.\n",
		       (unsigned long long)limit.rlim_cur / 1024);
	else
		return false;
	return true;
}
