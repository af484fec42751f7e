// SPDX-License-Identifier: GPL-2.0
/*
 * Does what its arguments say, in order. Writing to a page faults exactly once.
 *
 *   open PATH, memfd, sysv, anon   make that the current object
 *   twins         a memfd as the current object, and a SysV id equal to its inode
 *   twin          make that segment the current object
 *   map           map the current object at a new address
 *   touch N       write to the next N pages of the last mapping
 *   again         have the kernel report the last mapping again
 *   drop          unmap the last mapping and close the file
 *   unlink PATH
 *   fixed         map private memory at a fixed address
 *   data          take the program's own data as the last mapping
 *   fork          go on in a child
 *   wait          print a line, and wait for one
 *   exec PATH     go on in another program
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PAGE	4096
#define SIZE	(256 * PAGE)
#define RW	(PROT_READ | PROT_WRITE)

/* With a value, it is part of the file. */
static _Alignas(PAGE) char data[SIZE] = { 1 };
static int fd = -1, segment = -1, twin = -1;
static char *last, *next;

static long must(long result, const char *what)
{
	if (result == -1)
		err(1, "%s", what);
	return result;
}

/* Tests give it another name in each build. */
__attribute__((noipa)) void touch(int pages)
{
	for (; pages--; next += PAGE)
		*next = 1;
}

static void use_file(int opened)
{
	fd = must(opened, "open");
	segment = -1;
	must(ftruncate(fd, SIZE), "ftruncate");
}

static int new_segment(void)
{
	return must(shmget(IPC_PRIVATE, SIZE, 0600), "shmget");
}

static long inode(void)
{
	struct stat st;

	must(fstat(fd, &st), "fstat");
	return st.st_ino;
}

/* Both numbers only rise, so the lower one is drawn again until they meet. */
static void make_twins(void)
{
	use_file(memfd_create("twin", 0));
	for (twin = new_segment(); twin != inode();) {
		if (twin < inode()) {
			shmctl(twin, IPC_RMID, NULL);
			twin = new_segment();
		} else {
			close(fd);
			use_file(memfd_create("twin", 0));
		}
	}
}

static void use_mapping(void *start)
{
	last = (char *)must((long)start, "mmap");
	next = last;
	/* One fault for each page, whatever this machine's settings. */
	madvise(last, SIZE, MADV_NOHUGEPAGE);
}

static void map(void)
{
	if (segment < 0) {
		use_mapping(mmap(NULL, SIZE, RW, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0));
		return;
	}
	use_mapping(shmat(segment, NULL, 0));
	/* It can still be attached, and goes when the last process does. */
	shmctl(segment, IPC_RMID, NULL);
}

static void go_on_in_child(void)
{
	int status;

	if (must(fork(), "fork")) {
		must(wait(&status), "wait");
		exit(!!status);
	}
}

/* Returns the number of arguments that the step took. */
static int step(const char *word, char **rest)
{
	if (!strcmp(word, "open")) {
		use_file(open(*rest, O_RDWR | O_CREAT, 0644));
		return 1;
	} else if (!strcmp(word, "touch")) {
		touch(atoi(*rest));
		return 1;
	} else if (!strcmp(word, "unlink")) {
		must(unlink(*rest), "unlink");
		return 1;
	} else if (!strcmp(word, "exec")) {
		must(execv(*rest, rest), "exec");
	} else if (!strcmp(word, "memfd")) {
		use_file(memfd_create("mapper", 0));
	} else if (!strcmp(word, "sysv")) {
		segment = new_segment();
	} else if (!strcmp(word, "anon")) {
		fd = -1;
		segment = -1;
	} else if (!strcmp(word, "twins")) {
		make_twins();
	} else if (!strcmp(word, "twin")) {
		segment = twin;
	} else if (!strcmp(word, "map")) {
		map();
	} else if (!strcmp(word, "again")) {
		must(mprotect(last, SIZE, PROT_READ) ?: mprotect(last, SIZE, RW), "mprotect");
	} else if (!strcmp(word, "drop")) {
		must(munmap(last, SIZE) ?: close(fd), "drop");
	} else if (!strcmp(word, "fixed")) {
		use_mapping(mmap((void *)0x70000000, SIZE, RW,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	} else if (!strcmp(word, "data")) {
		use_mapping(data);
	} else if (!strcmp(word, "fork")) {
		go_on_in_child();
	} else if (!strcmp(word, "wait")) {
		must(write(STDOUT_FILENO, "\n", 1), "write");
		getchar();
	} else {
		errx(2, "unknown argument: %s", word);
	}
	return 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		i += step(argv[i], &argv[i + 1]);
	return 0;
}
