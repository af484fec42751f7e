// SPDX-License-Identifier: GPL-2.0
/*
 * usage: moving_page fill|fill-shared
 *        moving_page collapse|migrate|migrate-huge PID ADDRESS TIMES PAUSE_US
 *        moving_page storm|relock
 *
 * The first prints a page's address and fills that page until it is killed. The
 * second moves it from outside. For each move it prints the frame and the time
 * before, and the time and the frame after.
 *
 * The third prints the addresses of three pages. It discards and refills the first
 * as fast as it can while a child fills the second, and then fills the third. It
 * prints each frame of the first, after the time from which it had it. "relock" does
 * that slowly and with one page, which mlock() refills with no fault.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define PAGE	4096UL
#define HUGE	(2UL << 20)
#define FRAME	((1UL << 55) - 1)

#define DISCARDS	25000

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Under an emulator too, samples land on a rep instruction. */
static void fill(char *page)
{
	size_t size = PAGE;

	asm volatile("rep stosb" : "+D"(page), "+c"(size) : "a"(1) : "memory");
}

static void fill_for(char *page, double time)
{
	for (time += seconds(CLOCK_PROCESS_CPUTIME_ID); seconds(CLOCK_PROCESS_CPUTIME_ID) < time;) {
		for (int i = 0; i < 2000; i++)
			fill(page);
	}
}

static char *new_region(bool shared)
{
	char *start = mmap(NULL, 2 * HUGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	start += -(uintptr_t)start % HUGE;
	if (shared && mmap(start, HUGE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != start)
		err(1, "mmap");
	printf("%p\n", start);
	fflush(stdout);
	return memset(start, 1, HUGE);
}

static uint64_t frame_of(int pid, char *page)
{
	uint64_t entry = 0;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", pid);
	fd = open(path, O_RDONLY);
	if (pread(fd, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)) < 0)
		err(1, "%s", path);
	close(fd);
	return entry & FRAME;
}

static void advise(int pid, char *start, size_t size, int advice)
{
	int fd = syscall(SYS_pidfd_open, pid, 0);

	if (syscall(SYS_process_madvise, fd, &(struct iovec){ start, size }, 1, advice, 0) < 0)
		warn("process_madvise");
	close(fd);
}

static void move(const char *how, int pid, char *page, int times, int pause_us)
{
	if (!strcmp(how, "migrate-huge"))
		advise(pid, page, HUGE, MADV_COLLAPSE);

	for (int i = 0; i < times; i++) {
		int node = i % 2, status;

		usleep(pause_us);
		/* The recorder is our parent. Held up a little, it has samples left to look up. */
		kill(getppid(), SIGSTOP);
		usleep(pause_us / 4);
		/* If it ran, it would fault on the page, and so give the move away. */
		kill(pid, SIGSTOP);
		printf("%lu ", frame_of(pid, page));
		printf("%.9f ", seconds(CLOCK_MONOTONIC));
		if (!strcmp(how, "collapse")) {
			/* Advice on a part of a huge page splits it. */
			advise(pid, page + PAGE, PAGE, MADV_COLD);
			advise(pid, page, HUGE, MADV_COLLAPSE);
		} else if (syscall(SYS_move_pages, pid, 1, &page, &node, &status, 0) < 0) {
			warn("move_pages");
		}
		printf("%.9f ", seconds(CLOCK_MONOTONIC));
		printf("%lu\n", frame_of(pid, page));
		kill(pid, SIGCONT);
		kill(getppid(), SIGCONT);
	}
}

/* The kernel hands out the page that was freed last, so the two swap their frames. */
static void discard_again_and_again(char *pages)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	static struct {
		double		since;
		uint64_t	entry;
	} log[DISCARDS];

	for (int i = 0; i < DISCARDS; i++) {
		madvise(pages, 2 * PAGE, MADV_DONTNEED);
		log[i].since = seconds(CLOCK_MONOTONIC);
		fill(pages + i % 2 * PAGE);
		fill(pages + !(i % 2) * PAGE);
		if (pread(pagemap, &log[i].entry, sizeof(uint64_t),
			  (uintptr_t)pages / PAGE * sizeof(uint64_t)) < 0)
			err(1, "pagemap");
		for (int again = 0; again < 16; again++)
			fill(pages);
	}
	for (int i = 0; i < DISCARDS; i++)
		printf("%.9f %lu\n", log[i].since, log[i].entry & FRAME);
}

static void relock(void)
{
	char *pages = new_region(false);

	for (int i = 0; i < 30; i++) {
		madvise(pages, 2 * PAGE, MADV_DONTNEED);
		printf("%.9f ", seconds(CLOCK_MONOTONIC));
		mlock(pages + i % 2 * PAGE, PAGE);
		mlock(pages + !(i % 2) * PAGE, PAGE);
		munlock(pages, 2 * PAGE);
		printf("%lu\n", frame_of(getpid(), pages));
		fill_for(pages, 0.012);
	}
}

static void storm(void)
{
	char *discarded = new_region(false), *calm = new_region(false), *later = new_region(false);

	if (!fork()) {
		fill_for(calm, 0.1);
		_exit(0);
	}
	discard_again_and_again(discarded);
	wait(NULL);
	fill_for(later, 0.2);
}

int main(int argc, char **argv)
{
	if (!strncmp(argv[1], "fill", 4))
		fill_for(new_region(strstr(argv[1], "shared")), 600);
	else if (!strcmp(argv[1], "storm"))
		storm();
	else if (!strcmp(argv[1], "relock"))
		relock();
	else
		move(argv[1], atoi(argv[2]), (char *)strtoul(argv[3], NULL, 0), atoi(argv[4]),
		     atoi(argv[5]));
	return 0;
}
