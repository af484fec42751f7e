/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORDER_H
#define RECORDER_H

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/prctl.h>

/*
 * Sleeps until the timer sampler that writes ./perf.data has dealt with all that
 * this process has done. It writes records in time order, so a new name for the
 * process marks that point. The name is repeated, as a record can be lost.
 */
static inline void await_recorder(void)
{
	static unsigned char calls;
	char name[16], tail[1024];

	snprintf(name, sizeof(name), "at %u %u", ++calls, getpid() % 10000000U);
	for (int tries = 0; tries < 60000; tries++) {
		int fd = open("perf.data", O_RDONLY);
		ssize_t size;

		lseek(fd, -(off_t)sizeof(tail), SEEK_END);
		size = read(fd, tail, sizeof(tail));
		close(fd);
		if (size > 0 && memmem(tail, size, name, strlen(name)))
			return;
		prctl(PR_SET_NAME, name);
		usleep(1000);
	}
	errx(1, "the recorder does not write to perf.data");
}

#endif /* RECORDER_H */
