// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into perf, this stands in for the kernel of a large machine. No event is
 * opened. A thread fills each CPU's ring buffer in real time, at the rate that perf
 * asked for, with recorded samples under the ids of 2,000 threads.
 *
 * POOL names a file of struct recorded, which were taken of the process TARGET. At
 * the end, the file "fed" has the samples written, those that found no room, and the
 * CPU seconds of perf's other threads meanwhile.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/perf_event.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define MAX_FDS		16384
#define MAX_CPUS	1024
#define THREADS		2000
/* Above the highest pid_max, so that no real thread is meant. */
#define FIRST_TID	0x800000
#define SAMPLE_BYTES	224
#define NSEC		1000000000ULL

/* Looking one up would cost more than the call. */
#define REAL(function) ({						\
	static typeof(function) *real;					\
									\
	real = real ?: dlsym(RTLD_NEXT, #function);			\
})

/* @regs is in the order of perf's register numbers. */
struct recorded {
	uint64_t ip, regs[24];
};

static struct ring {
	struct perf_event_mmap_page	*page;
	uint64_t			id, lost;
	size_t				next;
} rings[MAX_CPUS];

static struct event {
	int is_open, is_timer, cpu;
} events[MAX_FDS];

static struct perf_event_attr timer;
static struct recorded *pool;
static size_t pool_size;
static uint64_t target, written, lost;
static pthread_t feeder;
static _Atomic int feeding;

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC + time.tv_nsec;
}

static int put(struct perf_event_mmap_page *page, uint32_t type, uint64_t *words, size_t nr)
{
	uint64_t *data = (void *)page + page->data_offset, mask = page->data_size / 8 - 1;
	uint64_t head = page->data_head;

	if (head + 8 * nr - __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE) > page->data_size)
		return 0;
	words[0] = type | (uint64_t)PERF_RECORD_MISC_USER << 32 | 8 * nr << 48;
	for (size_t i = 0; i < nr; i++)
		data[(head / 8 + i) & mask] = words[i];
	__atomic_store_n(&page->data_head, head + 8 * nr, __ATOMIC_RELEASE);
	return 1;
}

#define FIELD(name, value) (timer.sample_type & PERF_SAMPLE_##name ? words[nr++] = (value) : 0)

static int put_lost(struct ring *ring, uint64_t time)
{
	uint64_t words[8] = { 0, ring->id, ring->lost };
	size_t nr = 3;

	FIELD(TID, target | target << 32);
	FIELD(TIME, time);
	FIELD(ID, ring->id);
	FIELD(CPU, ring - rings);
	FIELD(IDENTIFIER, ring->id);
	if (put(ring->page, PERF_RECORD_LOST, words, nr))
		ring->lost = 0;
	return !ring->lost;
}

static int put_sample(struct ring *ring, uint64_t time)
{
	const struct recorded *sample = &pool[ring->next++ % pool_size];
	uint64_t tid = FIRST_TID + (ring - rings + ring->next / 16 * 256) % THREADS, words[48];
	size_t nr = 1;

	FIELD(IDENTIFIER, ring->id);
	FIELD(IP, sample->ip);
	FIELD(TID, target | tid << 32);
	FIELD(TIME, time);
	FIELD(ADDR, 0);
	FIELD(ID, ring->id);
	FIELD(CPU, ring - rings);
	FIELD(PERIOD, NSEC / timer.sample_freq);
	FIELD(CALLCHAIN, 0);
	FIELD(REGS_USER, PERF_SAMPLE_REGS_ABI_64);
	for (uint64_t left = timer.sample_regs_user; left; left &= left - 1)
		words[nr++] = sample->regs[__builtin_ctzll(left)];
	FIELD(DATA_SRC, 0);
	FIELD(REGS_INTR, PERF_SAMPLE_REGS_ABI_64);
	for (uint64_t left = timer.sample_regs_intr; left; left &= left - 1)
		words[nr++] = sample->regs[__builtin_ctzll(left)];
	return put(ring->page, PERF_RECORD_SAMPLE, words, nr);
}

static void *feed(void *unused)
{
	uint64_t time = now(CLOCK_MONOTONIC), cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
	FILE *result = fopen("fed", "w");

	for (; feeding; usleep(500)) {
		for (uint64_t end = now(CLOCK_MONOTONIC); time < end;
		     time += NSEC / timer.sample_freq) {
			for (struct ring *ring = rings; ring->page; ring++) {
				uint64_t at = time + (ring - rings) * 7919 % 1000;
				int fits = (!ring->lost || put_lost(ring, at)) &&
					   put_sample(ring, at);

				written += fits;
				lost += !fits;
				ring->lost += !fits;
			}
		}
	}
	cpu_time = now(CLOCK_PROCESS_CPUTIME_ID) - cpu_time - now(CLOCK_THREAD_CPUTIME_ID);
	fprintf(result, "%lu %lu %f\n", written, lost, (double)cpu_time / NSEC);
	fclose(result);
	return NULL;
}

long syscall(long number, ...)
{
	long arg[6];
	va_list args;
	int fd;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);
	if (number != SYS_perf_event_open)
		return REAL(syscall)(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);

	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0 || fd >= MAX_FDS)
		errx(1, "too many events");
	events[fd] = (struct event){ 1, 0, arg[2] };
	if (((struct perf_event_attr *)arg[0])->sample_regs_user > 1) {
		timer = *(struct perf_event_attr *)arg[0];
		events[fd].is_timer = 1;
	}
	return fd;
}

int close(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		events[fd] = (struct event){};
	return REAL(close)(fd);
}

void *mmap64(void *addr, size_t size, int prot, int flags, int fd, off_t offset)
{
	struct perf_event_mmap_page *page;

	if (fd < 0 || !events[fd].is_open)
		return REAL(mmap64)(addr, size, prot, flags, fd, offset);
	page = REAL(mmap64)(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	page->data_offset = getpagesize();
	page->data_size = size - getpagesize();
	if (events[fd].is_timer)
		rings[events[fd].cpu] = (struct ring){ page, fd, .next = random() };
	return page;
}

static void stop_feeding(void)
{
	if (feeding) {
		feeding = 0;
		pthread_join(feeder, NULL);
	}
}

/* perf does not disable its events if it learns of the end in an idle moment. */
int munmap(void *addr, size_t size)
{
	if (addr == rings[0].page)
		stop_feeding();
	return REAL(munmap)(addr, size);
}

int ioctl(int fd, unsigned long request, void *arg)
{
	if (fd < 0 || !events[fd].is_open)
		return REAL(ioctl)(fd, request, arg);
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)arg = fd;
	if (request == PERF_EVENT_IOC_ENABLE && events[fd].is_timer && !feeding++)
		pthread_create(&feeder, NULL, feed, NULL);
	if (request == PERF_EVENT_IOC_DISABLE && events[fd].is_timer)
		stop_feeding();
	return 0;
}

/* The kernel would wake a reader that has no timeout once a ring buffer is half full. */
int poll(struct pollfd *fds, nfds_t nr, int timeout)
{
	if (timeout < 0 && feeding)
		timeout = rings[0].page->data_size / 2 / SAMPLE_BYTES * 1000 / timer.sample_freq;
	return REAL(poll)(fds, nr, timeout);
}

/* The made-up threads share the target's memory. */
int open64(const char *path, int flags, ...)
{
	char real[64];
	unsigned int tid;
	va_list args;
	int mode, end = 0;

	va_start(args, flags);
	mode = va_arg(args, int);
	va_end(args);
	if (sscanf(path, "/proc/%u/mem%n", &tid, &end) == 1 && end && tid >= FIRST_TID) {
		snprintf(real, sizeof(real), "/proc/%lu/mem", target);
		path = real;
	}
	return REAL(open64)(path, flags, mode);
}

static void __attribute__((constructor)) load_pool(void)
{
	int fd = open(getenv("POOL"), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		err(1, "POOL");
	pool_size = lseek(fd, 0, SEEK_END) / sizeof(*pool);
	pool = mmap(NULL, pool_size * sizeof(*pool), PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	close(fd);
	target = atoi(getenv("TARGET"));
	unsetenv("LD_PRELOAD");
}
