// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the latency, the bandwidth and the size of each level of memory, as lmbench's
 * lat_mem_rd does: reads get slower in steps as their buffer outgrows each cache.
 * Each figure is the best of a few short trials, so that an interruption does not count.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "util/build-id.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/probe/memory_speed.h"

#define LINE		64
#define TRIALS		6
#define READS		2048
#define LARGEST		(SMALLEST_TRIAL << (NR_TRIAL_SIZES - 1))
/* 256K is far beyond every L1, and about the smallest L2. */
#define IN_L2		4
/* All threads together sweep this much at least, to be beyond all caches. */
#define ALL_BUFFERS	SZ_1G

/* Nanoseconds for each line. */
struct timing {
	double	latency, sweep;
};

static u64 read_word(const void *buffer, size_t line)
{
	return READ_ONCE(*(const u64 *)(buffer + line * LINE));
}

static double sweep(const void *buffer, size_t lines)
{
	u64 start = rdclock();

	for (size_t i = 0; i < lines; i += 4) {
		read_word(buffer, i);
		read_word(buffer, i + 1);
		read_word(buffer, i + 2);
		read_word(buffer, i + 3);
	}
	return (double)(rdclock() - start) / lines;
}

/* The buffer holds zeroes, but the CPU cannot know that before it has read each. */
static double chase(const void *buffer, size_t lines)
{
	u64 start = rdclock(), state = start;

	for (int i = 0; i < READS; i++) {
		state = state * 6364136223846793005ULL + 1;
		state += read_word(buffer, (state >> 32) & (lines - 1));
	}
	return (double)(rdclock() - start) / READS;
}

/* Flushing gets at DRAM without a buffer that is larger than all caches. */
static bool flush(const void *buffer __maybe_unused, size_t lines __maybe_unused)
{
#ifdef __x86_64__
	for (size_t i = 0; i < lines; i++)
		asm volatile("clflush (%0)" : : "r" (buffer + i * LINE) : "memory");
	asm volatile("mfence" : : : "memory");
	return true;
#else
	return false;
#endif
}

static struct timing time_reads(const void *buffer, size_t size, bool from_dram)
{
	struct timing best = { INFINITY, INFINITY };
	size_t lines = size / LINE;

	for (int i = 0; i < TRIALS && (!from_dram || flush(buffer, lines)); i++) {
		best.sweep = fmin(best.sweep, sweep(buffer, lines));
		if (from_dram)
			flush(buffer, lines);
		best.latency = fmin(best.latency, chase(buffer, lines));
	}
	return best;
}

static void set_level(struct memory_speed *speed, enum memory_level level, struct timing timing)
{
	/* A coarse clock may see no time pass. */
	if (!isfinite(timing.latency) || !timing.sweep)
		return;
	speed->latency[level] = 1000 * timing.latency;
	speed->bandwidth[level] = LINE / timing.sweep * NSEC_PER_SEC;
}

/* Notes the first size whose reads take longer than @latency, and returns its index. */
static int find_overflow(struct memory_speed *speed, enum memory_level level,
			 const struct timing *sizes, double latency)
{
	int i = 0;

	while (i < NR_TRIAL_SIZES && sizes[i].latency <= latency)
		i++;
	speed->overflows_at[level] = i < NR_TRIAL_SIZES ? SMALLEST_TRIAL << i : 0;
	return i;
}

static void *new_buffer(size_t size)
{
	void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return buffer == MAP_FAILED ? NULL : buffer;
}

static int measure_one_thread(struct memory_speed *speed)
{
	struct timing sizes[NR_TRIAL_SIZES], dram;
	void *buffer = new_buffer(LARGEST);
	int past_l2;

	*speed = (struct memory_speed){};
	if (!buffer)
		return -errno;
	for (int i = 0; i < NR_TRIAL_SIZES; i++) {
		sizes[i] = time_reads(buffer, SMALLEST_TRIAL << i, /*from_dram=*/false);
		speed->by_size[i] = 1000 * sizes[i].latency;
	}
	dram = time_reads(buffer, SZ_4M, /*from_dram=*/true);
	munmap(buffer, LARGEST);

	find_overflow(speed, LEVEL_L1, sizes, (sizes[0].latency + sizes[IN_L2].latency) / 2);
	past_l2 = find_overflow(speed, LEVEL_L2, sizes, 1.6 * sizes[IN_L2].latency);
	find_overflow(speed, LEVEL_L3, sizes, dram.latency / 2);
	set_level(speed, LEVEL_L1, sizes[0]);
	set_level(speed, LEVEL_L2, sizes[IN_L2]);
	set_level(speed, LEVEL_L3, sizes[min(past_l2 + 1, NR_TRIAL_SIZES - 1)]);
	set_level(speed, LEVEL_DRAM, dram);
	return 0;
}

/* The file in which the figures are kept. They hold until the machine boots again. */
struct memo {
	char			boot_id[40];
	struct memory_speed	speed;
};

static void memo__init(struct memo *memo, char *path)
{
	size_t size;
	char *id;

	*memo = (struct memo){};
	if (!filename__read_str("/proc/sys/kernel/random/boot_id", &id, &size)) {
		memcpy(memo->boot_id, id, min(size, sizeof(memo->boot_id)));
		free(id);
	}
	scnprintf(path, PATH_MAX, "%s/memory-speed", buildid_dir);
}

/* If this fails, the next recording measures again. */
static void remember(const struct memory_speed *speed)
{
	char path[PATH_MAX];
	struct memo memo;
	int fd;

	memo__init(&memo, path);
	memo.speed = *speed;
	mkdir(buildid_dir, 0755);
	fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
	if (fd >= 0) {
		writen(fd, &memo, sizeof(memo));
		close(fd);
	}
}

static bool recall(struct memory_speed *speed)
{
	struct memo now, then;
	char path[PATH_MAX];
	bool found;
	int fd;

	memo__init(&now, path);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	found = readn(fd, &then, sizeof(then)) == sizeof(then) && *now.boot_id &&
		!memcmp(now.boot_id, then.boot_id, sizeof(now.boot_id));
	close(fd);
	if (found)
		*speed = then.speed;
	return found;
}

void memory_speed__get(struct memory_speed *speed)
{
	if (!recall(speed) && !measure_one_thread(speed))
		remember(speed);
}

/**
 * struct sweeper - A thread that reads as fast as it can.
 * @thread: Its handle.
 * @size: The size of its buffer.
 * @preparing: How many sweepers have no buffer yet.
 * @bandwidth: The result, or 0 if there was no memory.
 */
struct sweeper {
	pthread_t	thread;
	size_t		size;
	int		*preparing;
	double		bandwidth;
};

static void *sweeper__run(void *arg)
{
	struct sweeper *sweeper = arg;
	void *buffer = new_buffer(sweeper->size);
	u64 start, bytes = 0;

	__atomic_sub_fetch(sweeper->preparing, 1, __ATOMIC_RELAXED);
	if (!buffer)
		return NULL;
	while (__atomic_load_n(sweeper->preparing, __ATOMIC_RELAXED))
		sched_yield();
	for (start = rdclock(); rdclock() - start < NSEC_PER_SEC / 4; bytes += sweeper->size)
		sweep(buffer, sweeper->size / LINE);
	sweeper->bandwidth = (double)bytes * NSEC_PER_SEC / (rdclock() - start);
	munmap(buffer, sweeper->size);
	return NULL;
}

int memory_speed__measure_all(struct memory_speed *speed)
{
	int nr = sysconf(_SC_NPROCESSORS_ONLN), preparing = nr, started = 0;
	size_t size = min_t(size_t, max_t(size_t, ALL_BUFFERS / nr, LARGEST), SZ_256M) & -SZ_4K;
	struct sweeper *sweepers = calloc(nr, sizeof(*sweepers));
	int err = sweepers ? measure_one_thread(speed) : -ENOMEM;

	while (!err && started < nr) {
		struct sweeper *sweeper = &sweepers[started];

		*sweeper = (struct sweeper){ .size = size, .preparing = &preparing };
		err = -pthread_create(&sweeper->thread, NULL, sweeper__run, sweeper);
		started += !err;
	}
	__atomic_sub_fetch(&preparing, nr - started, __ATOMIC_RELAXED);
	while (started--) {
		pthread_join(sweepers[started].thread, NULL);
		speed->all_threads += sweepers[started].bandwidth;
		err = err ?: sweepers[started].bandwidth ? 0 : -ENOMEM;
	}
	free(sweepers);
	if (!err)
		remember(speed);
	return err;
}
