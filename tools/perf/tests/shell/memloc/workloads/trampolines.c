// SPDX-License-Identifier: GPL-2.0
/*
 * Calls through both of CPython's trampolines, which it lists as Python does, and prints the
 * list's path. Meanwhile rbp points at data that looks like a frame of bystander().
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
#define FRAMELESS	"\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
#define FRAMED		"\x55\x48\x89\xe5\xff\xd1\x5d\xc3"

typedef void trampoline(long a, long b, long c, void evaluate(void));

static char *code;
static long counter;

static __attribute__((noipa)) void *return_address(void)
{
	return __builtin_return_address(0);
}

static __attribute__((noipa)) void bystander(void **address)
{
	*address = return_address();
}

static __attribute__((noipa)) void count(void)
{
	for (int i = 0; i < 10000000; i++)
		__atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
}

static __attribute__((noipa)) void evaluate(void)
{
	void *data[2] = {};

	bystander(&data[1]);
	asm volatile("mov %0, %%rbp; call *%1" :: "r"(data), "r"(code), "c"(count)
		     : "rax", "rbp", "memory");
}

int main(void)
{
	char path[32];
	FILE *list;

	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	memcpy(code, FRAMELESS, sizeof(FRAMELESS));
	memcpy(code + 16, FRAMED, sizeof(FRAMED));
	sprintf(path, "/tmp/perf-%d.map", getpid());
	list = fopen(path, "w");
	fprintf(list, "%lx 10 py::inner:/a.py\n%lx 10 py::outer:/a.py\n", (long)code,
		(long)code + 16);
	fclose(list);
	((trampoline *)(code + 16))(0, 0, 0, evaluate);
	return puts(path) < 0;
}
