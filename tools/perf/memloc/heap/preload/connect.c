// SPDX-License-Identifier: GPL-2.0
/* Connects a process to the recorder. Nothing stays open. */
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <linux/time64.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/proc_file.h"

/* No process waits for the recorder for longer than this many sleeps of a quarter of a ms. */
#define MAX_SLEEPS	800
#define SLEEP_NS	250000
/* A recorder that sleeps for long is blocked on its output, and not worth waiting for. */
#define IDLE_WEIGHT	16

bool wire_setup__read(struct wire_setup *setup, char * const *environment)
{
	for (; *environment; environment++) {
		const char *text = after_prefix(*environment, WIRE_VARIABLE "=");

		if (text) {
			setup->clock = take_number(&text, 16);
			setup->token = take_number(&text, 16);
			setup->socket = take_number(&text, 16);
			setup->seccomp = take_number(&text, 16);
			setup->pid = take_number(&text, 16);
			return true;
		}
	}
	return false;
}

static void add_up_seccomp(const char *line, void *sum)
{
	const char *number = after_prefix(line, "Seccomp:\t") ?:
			     after_prefix(line, "Seccomp_filters:\t");

	if (number)
		*(u64 *)sum += take_number(&number, 10);
}

bool wire_setup__may_have_new_filter(const struct wire_setup *setup)
{
	u64 seccomp = 0;

	return !proc_file__each_line("/proc/thread-self/status", add_up_seccomp, &seccomp) ||
	       seccomp > setup->seccomp;
}

/* The lines are "monotonic SECONDS NANOSECONDS", and then the same for "boottime". */
static void read_offset(const char *line, void *offsets)
{
	s64 *offset = (s64 *)offsets + (*line == 'b'), sign = 1;

	for (; *line && (*line < '0' || *line > '9'); line++)
		sign = *line == '-' ? -1 : sign;
	*offset = sign * take_number(&line, 10) * NSEC_PER_SEC;
	while (*line == ' ')
		line++;
	*offset += take_number(&line, 10);
}

s64 wire_setup__clock_offset(const struct wire_setup *setup)
{
	s64 offsets[2] = {};

	if (setup->clock == CLOCK_MONOTONIC || setup->clock == CLOCK_MONOTONIC_RAW ||
	    setup->clock == CLOCK_BOOTTIME)
		proc_file__each_line("/proc/self/timens_offsets", read_offset, offsets);
	return offsets[setup->clock == CLOCK_BOOTTIME];
}

static void read_state(const char *line, void *state)
{
	const char *letter = after_prefix(line, "State:\t");

	if (letter)
		*(char *)state = *letter;
}

/* The letter by which /proc tells whether the recorder runs, or 0. */
static char recorder_state(const struct wire_setup *setup)
{
	char path[] = "/proc///////////////////////status", state = 0;

	put_number(path + sizeof(path) - sizeof("/status"), setup->pid, 10);
	proc_file__each_line(path, read_state, &state);
	return state;
}

/*
 * Until the recorder takes it, our descriptor counts against those that this user may
 * have in flight. So none is sent to a stopped recorder, and its queue is short.
 */
static int reach_recorder(const struct wire_setup *setup)
{
	struct sockaddr_un address = { AF_UNIX, "\0" WIRE_SOCKET_PREFIX "0000000000000000" };
	char *end = address.sun_path + sizeof(WIRE_SOCKET_PREFIX) + 16;
	int fd = sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	put_number(end, setup->socket, 16);
	for (int sleeps = 0; sleeps < MAX_SLEEPS;) {
		char state = recorder_state(setup);
		int err = state == 'T' ? -EINTR :
					 sys(connect, fd, &address, end - (char *)&address);

		if (!err)
			return fd;
		if (err != -EAGAIN)
			break;
		sleeps += state == 'R' || state == 'D' ? 1 : IDLE_WEIGHT;
		sys(nanosleep, &(struct timespec){ .tv_nsec = SLEEP_NS });
	}
	sys(close, fd);
	return -1;
}

static struct rlimit get_limit(int resource)
{
	struct rlimit limit = {};

	sys(getrlimit, resource, &limit);
	return limit;
}

bool limit__is_padded(int resource)
{
	struct rlimit limit = get_limit(resource);

	return (limit.rlim_cur & PADDED_MASK) == PADDED_MARK ||
	       (limit.rlim_max & PADDED_MASK) == PADDED_MARK;
}

static int make_memory(const struct wire_hello *hello)
{
	/* The first fields of struct wire. No two processes start from one epoch. */
	const u64 header[] = { WIRE_MAGIC, 1, hello->time };
	int fd;

	/*
	 * Exceeding the first limit raises a signal. Under the second, the program
	 * should not run out of addresses much sooner than it would without us.
	 */
	if (get_limit(RLIMIT_FSIZE).rlim_cur < sizeof(struct wire) ||
	    (get_limit(RLIMIT_AS).rlim_cur < 16 * sizeof(struct wire) &&
	     !limit__is_padded(RLIMIT_AS)))
		return -1;

	/* With these seals, the recorder cannot lose its pages while it reads them. */
	fd = sys(memfd_create, WIRE_MEMORY, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || (!sys(ftruncate, fd, sizeof(struct wire)) &&
		       sys(write, fd, header, sizeof(header)) == sizeof(header) &&
		       !sys(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
		return fd;
	sys(close, fd);
	return -1;
}

static struct wire *map_memory(int fd)
{
	/* This library lies far from where the kernel puts the program's own mappings. */
	long addr = sys(mmap, whole_pages((u64)_end), sizeof(struct wire),
			PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (addr >= 0)
		return (struct wire *)addr;
	sys(pwrite64, fd, &(u64){ WIRE_MAGIC + HEAP_NO_ROOM }, sizeof(u64), 0);
	return NULL;
}

/* @memory is a descriptor, or -1. */
static bool send_hello(int socket, struct wire_hello *hello, int memory)
{
	struct {
		struct cmsghdr	header;
		int		fd, padding;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, memory, 0 };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ hello, sizeof(*hello) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = memory < 0 ? 0 : sizeof(control),
	};

	return sys(sendmsg, socket, &message, MSG_NOSIGNAL) > 0;
}

struct wire *wire__connect(const struct wire_setup *setup, struct wire_hello *hello)
{
	int socket = reach_recorder(setup), memory = -1;
	struct wire *wire = NULL;

	if (socket < 0)
		return NULL;
	if (hello->obstacle == HEAP_FOLLOWED || hello->obstacle == HEAP_OWN_MALLOC) {
		memory = make_memory(hello);
		if (memory < 0)
			hello->obstacle = HEAP_NO_ROOM;
	}
	hello->token = setup->token;
	if (send_hello(socket, hello, memory) && memory >= 0)
		wire = map_memory(memory);

	if (memory >= 0)
		sys(close, memory);
	sys(close, socket);
	return wire;
}
