// SPDX-License-Identifier: GPL-2.0
/*
 * usage: sharing pages | lines | widths | stride
 *
 * pages:  In each of several objects, a parent uses pages 0 to 7 and its child
 *         4 to 11. Prints the inode numbers.
 * lines:  Two threads use the variables below, one after another.
 * widths: One thread adds to the upper half of a word. The other adds to the whole
 *         word, and then to the lower half of another.
 * stride: Reads byte 0x100 of 256 pages.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE	4096
#define SIZE	(16 * PAGE)

_Alignas(64) long adjacent[8], single[8], constant[8], handed_over[8], padded[2][16];
_Alignas(64) union { long whole; int half[16]; } overlapping, halves;
pthread_barrier_t barrier;
int finished[4];

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/*
 * Goes round @count words, a power of two, that are a page apart. Each read waits for the one
 * before: loads that overlap get so few samples that a page can go without.
 */
static __attribute__((noipa)) void use(void *first, int count, int writes, double seconds)
{
	int zero = count >> 30;

	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
		for (int i = 0; i < 100000; i++) {
			long *word = first + (i & (count - 1)) * PAGE;

			if (writes)
				__atomic_fetch_add(word, 1, __ATOMIC_RELAXED); /* writes */
			else
				i += zero & __atomic_load_n(word, __ATOMIC_RELAXED);
		}
	}
}

static char *map(int fd, int flags, size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* The child's second mapping is at another address. It reads, unless @copies. */
static void share(char *first, char *second, int parent_writes, int copies)
{
	if (!fork()) {
		use(second + 4 * PAGE, 8, copies, 0.15);
		_exit(0);
	}
	use(first, 8, parent_writes, 0.15);
	wait(NULL);
}

static void share_file(const char *name, int fd, int flags, int parent_writes, int copies)
{
	static const char zeroes[SIZE];
	struct stat st;

	if (write(fd, zeroes, SIZE) != SIZE || fstat(fd, &st))
		err(1, "%s", name);
	dprintf(1, "%s %lu\n", name, st.st_ino);
	share(map(fd, flags, SIZE), map(fd, flags, SIZE), parent_writes, copies);
}

static void pages(void)
{
	int id = shmget(IPC_PRIVATE, SIZE, 0600), flags = O_CREAT | O_RDWR, posix;
	char *first = shmat(id, NULL, 0), *second = shmat(id, NULL, 0), name[32];

	if (shmctl(id, IPC_RMID, NULL))
		err(1, "shmget");
	dprintf(1, "sysv %d\n", id);
	share(first, second, 1, 0);

	snprintf(name, sizeof(name), "/memloc-%d", getpid());
	posix = shm_open(name, flags, 0600);
	shm_unlink(name);
	share_file("posix", posix, MAP_SHARED, 1, 0);
	share_file("memfd", memfd_create("pages", 0), MAP_SHARED, 1, 0);
	share_file("file", open("file", flags, 0600), MAP_SHARED, 1, 0);
	share_file("copied", open("copied", flags, 0600), MAP_PRIVATE, 1, 1);
	share_file("uncopied", open("uncopied", flags, 0600), MAP_PRIVATE, 0, 0);
}

/* Goes on until both threads have had their time, however they are scheduled. */
static void together(int phase, long *word, int writes)
{
	pthread_barrier_wait(&barrier);
	use(word, 1, writes, 0.15);
	__atomic_fetch_add(&finished[phase], 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&finished[phase], __ATOMIC_RELAXED) < 2)
		use(word, 1, writes, 0.01);
}

static void *thread(void *second)
{
	together(0, &adjacent[!!second], 1);
	together(1, single, 1);
	together(2, padded[!!second], 1);
	together(3, constant, 0);

	if (second)
		pthread_barrier_wait(&barrier);
	use(handed_over, 1, 1, 0.05);
	if (!second)
		pthread_barrier_wait(&barrier);
	return NULL;
}

static void *add_parts(void *second)
{
	pthread_barrier_wait(&barrier);
	for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;) {
		for (int i = 0; i < 10000; i++) {
			if (second)
				__atomic_fetch_add(&overlapping.half[1], 1, __ATOMIC_RELAXED);
			else
				__atomic_fetch_add(&overlapping.whole, 1, __ATOMIC_RELAXED);
		}
		for (int i = 0; i < 10000; i++)
			__atomic_fetch_add(&halves.half[!!second], 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void in_two_threads(void *work(void *second))
{
	pthread_t second;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&second, NULL, work, "second");
	work(NULL);
	pthread_join(second, NULL);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "pages"))
		pages();
	else if (!strcmp(argv[1], "lines"))
		in_two_threads(thread);
	else if (!strcmp(argv[1], "widths"))
		in_two_threads(add_parts);
	else
		use(map(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, 256 * PAGE) + 0x100, 256, 0,
		    0.4);
	return 0;
}
