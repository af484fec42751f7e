// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT compiler with a jitdump. It compiles a chase twice, and runs each version. Its code is
 * never writable and executable at once, and is patched after it has been announced.
 */
#include <assert.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>

#define PAGE	4096
#define NODES	(4L * 1024 * 1024)

struct node {
	struct node	*next;
	char		rest[56];
};

/* 1: mov (%rdi),%rdi; dec %rsi; jne 1b; ret */
static const char code[] = "\x48\x8b\x3f\x48\xff\xce\x75\xf8\xc3";
static const char name[] = "JS:*walk /src/ring.js:1:14";

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void *map(size_t size, int protection, int fd)
{
	void *start = mmap(NULL, size, protection, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0),
			   fd, 0);

	assert(start != MAP_FAILED);
	return start;
}

static FILE *open_dump(void)
{
	struct {
		uint32_t	magic, version, size, machine, padding, pid;
		uint64_t	time, flags;
	} header = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid(), now() };
	char path[32];
	FILE *dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	assert(dump);
	fwrite(&header, sizeof(header), 1, dump);
	map(PAGE, PROT_READ | PROT_EXEC, fileno(dump));
	return dump;
}

static void *compile(FILE *dump, int version)
{
	char *start = memcpy(map(PAGE, PROT_READ | PROT_WRITE, -1), code, sizeof(code));
	struct {
		uint32_t	kind, size;
		uint64_t	time;
		uint32_t	pid, tid;
		void		*vma, *start;
		uint64_t	code_size, index;
	} load = {
		0, sizeof(load) + sizeof(name) + sizeof(code), now(), getpid(), getpid(),
		start, start, sizeof(code), version,
	};

	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, sizeof(name), 1, dump);
	fwrite(code, sizeof(code), 1, dump);
	mprotect(start, PAGE, PROT_READ | PROT_EXEC);
	mprotect(start, PAGE, PROT_READ | PROT_WRITE);
	mprotect(start, PAGE, PROT_READ | PROT_EXEC);
	return start;
}

int main(void)
{
	void (*walk)(struct node *node, long steps);
	FILE *dump = open_dump();
	struct node *ring = map(NODES * sizeof(*ring), PROT_READ | PROT_WRITE, -1);

	for (long i = 0; i < NODES; i++)
		ring[i].next = &ring[(i * 1664525 + 1013904223) % NODES];
	for (int version = 0; version < 2; version++) {
		walk = compile(dump, version);
		walk(ring, NODES / 2);
	}
	return fclose(dump);
}
