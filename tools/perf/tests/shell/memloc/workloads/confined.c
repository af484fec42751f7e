// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that could notice the library of --heap.
 *
 * usage: confined lock			locks all memory, and prints what became of that
 *        confined lock-late		the same, while perf is stopped for 2^31 ticks and a little
 *        confined lock-nothing		the same, but is killed if the kernel is asked to
 *        confined prctl|syscall|raw	forbids socket() in that way, and starts children
 *        confined no-new-privs		forks after that prctl(), and only the child adds a filter
 *        confined allow HOW STACK	allocates under an allowlist, and stops perf
 *        confined sudden WHAT [PROGRAM]	does that right after a raw call for an allowlist
 *        confined limit [by-pid]	prints how much it gets under limits on its memory
 *        confined shells COMMAND		runs it under limits, also with no environment
 *        confined descriptors		stops perf, starts children, and sends a descriptor
 *        confined exec PROGRAM		starts it in each way
 *        confined strict			allocates in seccomp's strict mode
 *        confined weak			uses jemalloc's interface if that is there; needs -DWEAK
 *        confined syscall6		passes six arguments through syscall()
 *        confined find NAME...		prints the symbols that dlsym() finds
 *        confined remap		two mappings survive an mremap(), and one is unmapped
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SIZE	(1024 * 1024)
#define MAP()	mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

long *block;

/* A program that refers to it keeps the hook, which dlsym() then finds too. */
#ifdef WEAK
#pragma weak sdallocx
void sdallocx(void *block, size_t size, int flags);
#else
static void (*sdallocx)(void *block, size_t size, int flags);
#endif

/* madvise() refuses to discard locked pages. */
static int is_locked(void *addr)
{
	return addr != MAP_FAILED && madvise(addr, SIZE, MADV_DONTNEED);
}

static void lock(void)
{
	void *before = MAP();
	int later = 0;

	errno = 0;
	mlockall(MCL_CURRENT | MCL_FUTURE);
	printf("%m\n");
	while (later < 100 && is_locked(MAP()))
		later++;
	printf("%d locked before, %d later\n", is_locked(before), later);
}

static __attribute__((noipa)) void use(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
		for (int i = 0; i < 100000; i++)
			__atomic_fetch_add(block, 1, __ATOMIC_RELAXED);
	}
}

static long raw_call(long nr, long a, long b, void *c)
{
	asm volatile("xor %%r10, %%r10; xor %%r8, %%r8; syscall" : "+a"(nr) : "D"(a), "S"(b), "d"(c)
		     : "rcx", "r8", "r10", "r11", "memory");
	return nr;
}

static void add_filter(struct sock_fprog filter, const char *how)
{
	long result;

	if (strcmp(how, "raw"))
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (!strcmp(how, "prctl"))
		result = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
	else if (!strcmp(how, "syscall"))
		result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
	else
		result = raw_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, NULL) ?:
			 raw_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
	if (result)
		errx(1, "no filter");
}

static void forbid(int call, const char *how)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	add_filter((struct sock_fprog){ 4, code }, how);
}

/* That is as long as a real-time thread can keep perf from its CPU. The child has a filter. */
static void lock_late(void)
{
	unsigned long long until = __builtin_ia32_rdtsc() + 0x90000000;
	pid_t perf = getppid(), child;

	kill(perf, SIGSTOP);
	child = fork();
	if (!child) {
		forbid(SYS_socket, "raw");
		while (__builtin_ia32_rdtsc() < until)
			usleep(1000);
		kill(perf, SIGCONT);
		pause();
	}
	lock();
	kill(child, SIGKILL);
}

/* The parent only waits, and prints the child's status. */
static int is_child(void)
{
	int status;

	fflush(stdout);
	if (!fork())
		return 1;
	wait(&status);
	printf("%d\n", status);
	return 0;
}

static __attribute__((noipa)) void make_filtered(void)
{
	block = malloc(64);
}

static void sandbox(const char *how)
{
	if (!is_child())
		return;
	forbid(SYS_socket, how);
	make_filtered();
	if (is_child()) {
		free(block);
		block = malloc(64);
		use();
	} else if (is_child()) {
		execlp("true", "true", NULL);
	} else {
		use();
	}
}

/* A walk of its stack has to cross pages that it has not seen before. */
static __attribute__((noipa)) void in_large_frame(void)
{
	char line[20000];

	make_filtered();
	asm volatile("" : "=m"(line));
}

/* Besides @call, it allows what the program and its allocator need. */
static void allow(int call, const char *how)
{
	const int calls[] = {
		SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_getrandom, SYS_clock_gettime,
		SYS_kill, SYS_clone, SYS_set_robust_list, SYS_wait4, SYS_exit_group, call,
	};
	struct sock_filter code[15] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		[13] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	for (int i = 0; i < 12; i++)
		code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], 12 - i, 0);
	add_filter((struct sock_fprog){ 15, code }, how);
}

static void fill_shared_memory(void)
{
	for (int i = 0; i < 3000000; i++) {
		make_filtered();
		free(block);
	}
}

static void *run_allowed(void *how)
{
	pid_t perf = getppid();
	int status;

	allow(SYS_exit_group, how);
	in_large_frame();
	use();
	if (!fork()) {
		in_large_frame();
		_exit(0);
	}
	wait(&status);

	kill(perf, SIGSTOP);
	fill_shared_memory();
	kill(perf, SIGCONT);
	_exit(!!status);
}

static void run_as_coroutine(void (*function)(void), char *arg)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = MAP(), .ss_size = SIZE };
	makecontext(&context, function, 1, arg);
	setcontext(&context);
}

static void allow_little(char *how, const char *stack)
{
	pthread_t thread;

	if (!strcmp(stack, "thread")) {
		pthread_create(&thread, NULL, run_allowed, how);
		pthread_join(thread, NULL);
	} else if (!strcmp(stack, "coroutine")) {
		run_as_coroutine((void (*)(void))run_allowed, how);
	}
	run_allowed(how);
}

static void allocate_suddenly(void)
{
	allow(SYS_exit_group, "raw");
	in_large_frame();
	_exit(0);
}

static void act_suddenly(const char *what, char **program)
{
	pid_t perf = getppid();

	/* This fails, but has the library find out that there is no filter so far. */
	mlockall(0);
	if (!strcmp(what, "wait")) {
		kill(perf, SIGSTOP);
		allow(SYS_exit_group, "raw");
		fill_shared_memory();
		_exit(kill(perf, SIGCONT));
	}
	if (!strcmp(what, "walk"))
		run_as_coroutine(allocate_suddenly, NULL);
	if (!strcmp(what, "lock")) {
		allow(SYS_mlockall, "raw");
		_exit(mlockall(MCL_FUTURE | MCL_ONFAULT));
	}
	if (!strcmp(what, "limited-exec"))
		setrlimit(RLIMIT_AS, &(struct rlimit){ 1000 * SIZE, 1000 * SIZE });
	allow(SYS_execve, "raw");
	_exit(execv(*program, program));
}

#ifdef CONSTRUCTOR
static __attribute__((constructor)) void start_confined(void)
{
	allow(SYS_exit_group, "raw");
}
#endif

static void show_room(int resource)
{
	void *maps[100];
	struct rlimit limit;
	int nr = 0;

	getrlimit(resource, &limit);
	while (nr < 100 && (maps[nr] = MAP()) != MAP_FAILED)
		nr++;
	printf("%dM under %lu and %lu\n", nr, limit.rlim_cur, limit.rlim_max);
	while (nr--)
		munmap(maps[nr], SIZE);
}

static void lower_limits(pid_t self)
{
	show_room(RLIMIT_AS);
	setrlimit(RLIMIT_AS, &(struct rlimit){ 40000001, 48 * SIZE });
	show_room(RLIMIT_AS);
	prlimit(self, RLIMIT_DATA, &(struct rlimit){ 20 * SIZE, RLIM_INFINITY }, NULL);
	show_room(RLIMIT_DATA);
	prlimit(self, RLIMIT_AS, &(struct rlimit){ 16 * SIZE, 48 * SIZE }, NULL);
	show_room(RLIMIT_AS);
	printf("%d\n", setrlimit(RLIMIT_AS, &(struct rlimit){ 48 * SIZE, 49 * SIZE }));
	make_filtered();
	use();
}

static void run_shells(const char *command)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 500000000, 1000000000 });
	setrlimit(RLIMIT_DATA, &(struct rlimit){ 200 * SIZE, RLIM_INFINITY });
	for (int i = 0; i < 2; i++, clearenv()) {
		if (system(command) || pclose(popen(command, "w")))
			errx(1, "it failed");
	}
	fexecve(open("/bin/sh", O_RDONLY), (char *[]){ "sh", "-c", (char *)command, NULL },
		(char *[]){ NULL });
}

static void send_descriptor(void)
{
	struct {
		struct cmsghdr	header;
		int		fd, padding;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, 0, 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 }, .msg_iovlen = 1,
				  .msg_control = &control, .msg_controllen = sizeof(control) };
	int pair[2];

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 });
	kill(getppid(), SIGSTOP);
	for (int i = 0; i < 200; i++) {
		if (!fork()) {
			make_filtered();
			_exit(0);
		}
		wait(NULL);
	}
	socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
	puts(sendmsg(pair[0], &message, 0) == 1 ? "sent" : strerror(errno));
	kill(getppid(), SIGCONT);
}

static void start_in_each_way(char *path)
{
	char *name = strrchr(path, '/') + 1, *argv[] = { "a", "b", NULL };
	pid_t pid;

	for (int i = 0; i < 7; i++) {
		if (is_child())
			_exit(i == 0 ? execv(path, argv) : i == 1 ? execve(path, argv, environ) :
			      i == 2 ? execvp(name, argv) : i == 3 ? execvpe(name, argv, environ) :
			      i == 4 ? execl(path, "a", "b", NULL) :
			      i == 5 ? execlp(name, "a", "b", NULL) :
			      execle(path, "a", "b", NULL, environ));
	}
	fflush(stdout);
	posix_spawn(&pid, path, NULL, NULL, argv, environ);
	wait(NULL);
	posix_spawnp(&pid, name, NULL, NULL, argv, environ);
	wait(NULL);
}

static void fail_to_grow(char *start, size_t size)
{
	if (mremap(start, size, 1UL << 62, 0) != MAP_FAILED)
		errx(1, "it grew");
}

static __attribute__((noipa)) void make_kept(void)
{
	block = MAP();
	fail_to_grow((char *)block, SIZE);
	use();
}

static __attribute__((noipa)) void make_unmapped(void)
{
	block = MAP();
	fail_to_grow((char *)block + 4096, 4096);
	use();
	munmap(block, SIZE);
	block = NULL;
}

static void be_strict(void)
{
	block = malloc(64);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		err(1, "prctl");
	free(block);
	block = malloc(64);
	syscall(SYS_exit, !block);
}

/* The last argument of mmap() is the offset, which must be a multiple of the page size. */
static int maps_at(long offset)
{
	return syscall(SYS_mmap, 0L, (long)SIZE, (long)PROT_READ, (long)MAP_PRIVATE | MAP_ANONYMOUS,
		       -1L, offset) != -1;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "lock")) {
		lock();
	} else if (!strcmp(argv[1], "lock-late")) {
		lock_late();
	} else if (!strcmp(argv[1], "lock-nothing")) {
		forbid(SYS_mlockall, "raw");
		lock();
	} else if (!strcmp(argv[1], "no-new-privs")) {
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		if (is_child()) {
			forbid(SYS_socket, "raw");
			make_filtered();
			use();
		}
	} else if (!strcmp(argv[1], "allow")) {
		allow_little(argv[2], argv[3]);
	} else if (!strcmp(argv[1], "sudden")) {
		act_suddenly(argv[2], argv + 3);
	} else if (!strcmp(argv[1], "limit")) {
		lower_limits(argc > 2 ? getpid() : 0);
	} else if (!strcmp(argv[1], "shells")) {
		run_shells(argv[2]);
	} else if (!strcmp(argv[1], "descriptors")) {
		send_descriptor();
	} else if (!strcmp(argv[1], "exec")) {
		start_in_each_way(argv[2]);
	} else if (!strcmp(argv[1], "strict")) {
		be_strict();
	} else if (!strcmp(argv[1], "weak")) {
		if (sdallocx)
			sdallocx(malloc(64), 64, 0);
	} else if (!strcmp(argv[1], "syscall6")) {
		return !maps_at(0) || maps_at(1);
	} else if (!strcmp(argv[1], "find")) {
		for (int i = 2; i < argc; i++) {
			if (dlsym(RTLD_DEFAULT, argv[i]))
				puts(argv[i]);
		}
	} else if (!strcmp(argv[1], "remap")) {
		make_kept();
		make_unmapped();
	} else {
		sandbox(argv[1]);
	}
	return 0;
}
