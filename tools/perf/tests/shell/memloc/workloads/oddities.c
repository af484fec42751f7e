// SPDX-License-Identifier: GPL-2.0
/*
 * usage: oddities NAME SECONDS
 *
 * Code and memory that are hard on a sampler. Each prints the addresses that
 * the test needs to know.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define RW	(PROT_READ | PROT_WRITE)
#define PAGE	4096

static double deadline;
static __thread long thread_counter;

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static int running(void)
{
	return now(CLOCK_PROCESS_CPUTIME_ID) < deadline;
}

static void *map(void *at, int prot, int flags)
{
	return mmap(at, PAGE, prot, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static void hammer(long *word, int times)
{
	while (times--)
		__atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
}

/*
 * Rewrites a loop in place, as "lock incq (%rdi)" in turn 0 and "lock incq (%rsi)"
 * in turn 1, and runs it. The register that the code does not use points at a decoy.
 */
static void jit(int turn, double seconds)
{
	static const unsigned char loop[] = {
		0x90, 0xf0, 0x48, 0xff, 0x07, 0xff, 0xca, 0x75, 0xf8, 0xc3,
	};
	double until = now(CLOCK_THREAD_CPUTIME_ID) + seconds;
	static void (*run)(long *rdi, long *rsi, int times);
	static long first, second, decoy;
	static unsigned char *code;

	if (!code) {
		code = map(NULL, RW | PROT_EXEC, 0);
		run = memcpy(code + 100, loop, sizeof(loop));
		printf("%p %p %p %p\n", code, &first, &second, &decoy);
	}
	code[104] = turn ? 0x06 : 0x07;
	do
		run(turn ? &decoy : &first, turn ? &second : &decoy, 30000);
	while (now(CLOCK_THREAD_CPUTIME_ID) < until);
}

static void slow_jit(void)
{
	for (int turn = 0; running(); turn ^= 1)
		jit(turn, 0.1);
}

static void fast_jit(void)
{
	for (int turn = 0; running(); turn ^= 1)
		jit(turn, 0.0007);
}

/* Changes its code and changes it back while the recorder, its parent, is stopped. */
static void unseen_jit(void)
{
	jit(0, 0.3);
	kill(getppid(), SIGSTOP);
	jit(1, 0.15);
	jit(0, 0.01);
	kill(getppid(), SIGCONT);
	jit(0, 0.1);
}

/* Writes "lock incq (%rdi)" in a loop to one page after the other, and never changes it. */
static void write_once(int prot)
{
	static const unsigned char loop[] = {
		0xf0, 0x48, 0xff, 0x07, 0xff, 0xce, 0x75, 0xf8, 0xc3,
	};
	char *code = mmap(NULL, 256 * PAGE, prot & PROT_WRITE ? prot : RW,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*run)(long *rdi, int times);
	static long word;

	printf("%p %p\n", code, &word);
	for (; running(); code += PAGE) {
		double until = now(CLOCK_THREAD_CPUTIME_ID) + 0.05;

		run = memcpy(code, loop, sizeof(loop));
		if (!(prot & PROT_WRITE))
			mprotect(code, PAGE, prot);
		while (now(CLOCK_THREAD_CPUTIME_ID) < until)
			run(&word, 30000);
	}
}

static void sealed_jit(void)
{
	write_once(PROT_READ | PROT_EXEC);
}

static void writable_jit(void)
{
	write_once(RW | PROT_EXEC);
}

/* Turns "lock incq (%rdi)" in its own file's code into "lock incq (%rsi)", as a debugger can. */
static void patched(void)
{
	int memory = open("/proc/self/mem", O_WRONLY);
	static long first, second, decoy;
	char *modrm = NULL;
	int late = 0;

	while (running()) {
		int times = 30000;

		if (modrm && !late && now(CLOCK_PROCESS_CPUTIME_ID) > 0.1)
			late = pwrite(memory, "\x06", 1, (off_t)modrm) == 1;
		asm volatile("1: lock incq (%%rdi); 2: dec %1; jnz 1b; lea 2b-1(%%rip), %0"
			     : "=r"(modrm), "+r"(times)
			     : "D"(late ? &decoy : &first), "S"(late ? &second : &decoy)
			     : "memory");
	}
	printf("%p %p %p\n", &first, &second, &decoy);
}

/* A masked load with no bit of its mask set does not fault, whatever its address. */
static void masked(void)
{
	while (running()) {
		for (int i = 0; i < 100000; i++)
			asm volatile("vpxor %%xmm0, %%xmm0, %%xmm0; vmaskmovps (%0), %%xmm0, %%xmm0"
				     : : "r"(0x5ec2e75ec2e7) : "xmm0");
	}
}

/* Touches the same word of new pages over and over, and between that makes system calls. */
static void faults(void)
{
	size_t size = 256 * PAGE;
	char *pages = mmap(NULL, size, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	printf("%p\n", pages);
	while (running()) {
		for (size_t at = 40; at < size; at += PAGE)
			__atomic_store_n(&pages[at], 1, __ATOMIC_RELAXED);
		madvise(pages, size, MADV_DONTNEED);
	}
}

static void vdso(void)
{
	while (running()) {
		for (int i = 0; i < 100000; i++)
			now(CLOCK_MONOTONIC_COARSE);
	}
}

static void segment(void)
{
	while (running()) {
		for (int i = 0; i < 100000; i++)
			asm volatile("lock incq %0" : "+m"(thread_counter));
	}
}

static void registers(void)
{
	while (running()) {
		for (long i = 0; i < 1000000; i++)
			asm volatile("imul %0, %%rax" : : "b"(0x5ec2e75ec2e75ec2) : "rax");
	}
}

/* Gives one address a new page every few milliseconds, and prints when each frame came. */
static void churn(void (*replace)(long *word))
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	long *word = map(NULL, RW, 0);
	uint64_t entry;

	printf("%p\n", word);
	for (int turn = 0; running(); turn++) {
		double since = now(CLOCK_MONOTONIC);

		replace(word);
		if (pread(pagemap, &entry, 8, (uintptr_t)word / PAGE * 8) != 8)
			exit(1);
		printf("%.9f %lu\n", since, entry & ((1UL << 55) - 1));
		while (now(CLOCK_MONOTONIC) < since + (1 + turn % 20) / 1e3)
			hammer(word, 10000);
	}
}

/* Takes the frame that was just freed, or it would come straight back. */
static void take_frame(void)
{
	*((char *)sbrk(2 * PAGE) + PAGE) = 1;
}

/* Each of these leaves one trace only: a mapping record, madvise() or a fault. */
static void by_mapping(long *word)
{
	munmap(word, PAGE);
	take_frame();
	map(word, RW, MAP_FIXED | MAP_POPULATE);
}

static void by_advice(long *word)
{
	madvise(word, PAGE, MADV_DONTNEED);
	take_frame();
	mlock(word, PAGE);
	munlock(word, PAGE);
}

static void by_copy_on_write(long *word)
{
	pid_t child = fork();

	if (!child)
		pause();
	*word = 0;
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void remapped(void)
{
	churn(by_mapping);
}

static void discarded(void)
{
	churn(by_advice);
}

static void copied(void)
{
	churn(by_copy_on_write);
}

/* Prints at once, so that a test knows when it has started. */
static void counter(void)
{
	static long word;

	printf("%p\n", &word);
	fflush(stdout);
	while (running())
		hammer(&word, 100000);
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	counter();
	return NULL;
}

/* The first thread ends, and with it what /proc/PID shows of the memory. */
static void orphan(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

/* Keeps filling a buffer with "rep stosb". Saves its address, size and frames as "filled". */
static void fill(void)
{
	static _Alignas(PAGE) char buffer[16 * PAGE];
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	FILE *out = fopen("filled", "w");
	uint64_t entry;

	while (running()) {
		size_t left = sizeof(buffer);
		char *at = buffer;

		asm volatile("rep stosb" : "+D"(at), "+c"(left) : "a"(1) : "memory");
	}
	fprintf(out, "%zu %zu", (size_t)buffer, sizeof(buffer));
	for (char *at = buffer; at < buffer + sizeof(buffer); at += PAGE) {
		if (pread(pagemap, &entry, 8, (uintptr_t)at / PAGE * 8) == 8)
			fprintf(out, " %lu", entry & ((1UL << 55) - 1));
	}
}

/* Maps pages at addresses that it never uses again, as some JITs do. */
static void wander(void)
{
	for (char *at = (char *)(1L << 40); running(); at += 2 * PAGE) {
		hammer(map(at, RW, MAP_FIXED), 10000);
		munmap(at, PAGE);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} oddities[] = {
		{ "slow_jit", slow_jit }, { "fast_jit", fast_jit }, { "vdso", vdso },
		{ "segment", segment }, { "registers", registers }, { "remapped", remapped },
		{ "discarded", discarded }, { "counter", counter }, { "wander", wander },
		{ "fill", fill }, { "copied", copied }, { "orphan", orphan },
		{ "unseen_jit", unseen_jit }, { "sealed_jit", sealed_jit },
		{ "writable_jit", writable_jit }, { "masked", masked }, { "faults", faults },
		{ "patched", patched },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(oddities) / sizeof(*oddities); i++) {
		if (!strcmp(argv[1], oddities[i].name)) {
			deadline = now(CLOCK_PROCESS_CPUTIME_ID) + atof(argv[2]);
			oddities[i].run();
			return 0;
		}
	}
	return 2;
}
