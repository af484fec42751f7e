// SPDX-License-Identifier: GPL-2.0
/*
 * Has the kernel do the work on its memory, for 0.2 s of CPU time.
 *
 * usage: kernel_work read|write SIZE	between `buffer` and a file of SIZE bytes in memory
 *        kernel_work clear		reads /dev/zero into `buffer`
 *        kernel_work fresh		reads it into 3M whose pages are not there yet
 *
 * It prints the nanoseconds that a round took.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>

#define FRESH	(3 << 20)

char buffer[1 << 16];

int main(int argc, char **argv)
{
	long chunks = argc > 2 ? atol(argv[2]) / sizeof(buffer) : 1, rounds = 0;
	char *fresh = mmap(NULL, FRESH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = argc > 2 ? memfd_create("file", 0) : open("/dev/zero", O_RDONLY);
	clock_t start;

	madvise(fresh, FRESH, MADV_NOHUGEPAGE);
	for (long i = 0; argc > 2 && i < chunks; i++) {
		if (write(fd, buffer, sizeof(buffer)) < 0)
			err(1, "write");
	}
	for (start = clock(); rounds % 16 || clock() - start < CLOCKS_PER_SEC / 5; rounds++) {
		off_t at = rounds % chunks * sizeof(buffer);
		ssize_t done;

		if (!strcmp(argv[1], "fresh"))
			done = madvise(fresh, FRESH, MADV_DONTNEED) ?: read(fd, fresh, FRESH);
		else if (!strcmp(argv[1], "write"))
			done = pwrite(fd, buffer, sizeof(buffer), at);
		else
			done = pread(fd, buffer, sizeof(buffer), at);
		if (done < 0)
			err(1, "%s", argv[1]);
	}
	printf("%.0f\n", 1e9 * (clock() - start) / CLOCKS_PER_SEC / rounds);
	return 0;
}
