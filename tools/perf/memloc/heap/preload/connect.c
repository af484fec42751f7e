// SPDX-License-Identifier: GPL-2.0
/* Connects a process to the recorder. Nothing here waits, and nothing stays open. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/proc_file.h"

static const char hex_digits[] = "0123456789abcdef";

bool wire_setup__read(struct wire_setup *setup, char * const *environment)
{
	for (; *environment; environment++) {
		const char *text = after_prefix(*environment, WIRE_VARIABLE "=");

		if (text) {
			setup->clock = take_number(&text, 16);
			setup->token = take_number(&text, 16);
			setup->socket = take_number(&text, 16);
			setup->seccomp = take_number(&text, 16);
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

bool wire_setup__has_new_filter(const struct wire_setup *setup)
{
	u64 seccomp = 0;

	proc_file__each_line("/proc/thread-self/status", add_up_seccomp, &seccomp);
	return seccomp > setup->seccomp;
}

static int reach_recorder(const struct wire_setup *setup)
{
	struct sockaddr_un address = { AF_UNIX, "\0" WIRE_SOCKET_PREFIX };
	char *end = address.sun_path + sizeof(WIRE_SOCKET_PREFIX);
	int fd = sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	for (int shift = 60; shift >= 0; shift -= 4)
		*end++ = hex_digits[setup->socket >> shift & 15];
	if (fd < 0 || !sys(connect, fd, &address, end - (char *)&address))
		return fd;
	sys(close, fd);
	return -1;
}

static bool is_below_limit(int resource, u64 size)
{
	struct rlimit limit = {};

	return !sys(getrlimit, resource, &limit) && size <= limit.rlim_cur;
}

static int make_memory(void)
{
	int fd;

	/*
	 * Exceeding the first limit raises a signal. Under the second, the program
	 * should not run out of addresses much sooner than it would without us.
	 */
	if (!is_below_limit(RLIMIT_FSIZE, sizeof(struct wire)) ||
	    !is_below_limit(RLIMIT_AS, 16 * sizeof(struct wire)))
		return -1;

	/* With these seals, the recorder cannot lose its pages while it reads them. */
	fd = sys(memfd_create, WIRE_MEMORY, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || (!sys(ftruncate, fd, sizeof(struct wire)) &&
		       !sys(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
		return fd;
	sys(close, fd);
	return -1;
}

static struct wire *map_memory(int fd, struct wire *inherited)
{
	/* This library lies far from where the kernel puts the program's own mappings. */
	long addr = sys(mmap, inherited ?: (void *)(((u64)_end | (PAGE_BYTES - 1)) + 1),
			sizeof(struct wire), PROT_READ | PROT_WRITE,
			MAP_SHARED | (inherited ? MAP_FIXED : 0), fd, 0);

	if (addr < 0)
		return NULL;
	((struct wire *)addr)->magic = WIRE_MAGIC;
	return (struct wire *)addr;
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

struct wire *wire__connect(const struct wire_setup *setup, struct wire_hello *hello,
			   struct wire *inherited)
{
	int socket = reach_recorder(setup), memory = -1;
	struct wire *wire = NULL;

	if (socket < 0)
		return NULL;
	if (hello->obstacle == HEAP_FOLLOWED || hello->obstacle == HEAP_OWN_MALLOC) {
		memory = make_memory();
		wire = memory < 0 ? NULL : map_memory(memory, inherited);
		if (!wire)
			hello->obstacle = HEAP_NO_ROOM;
	}
	hello->token = setup->token;
	if (!send_hello(socket, hello, wire ? memory : -1))
		wire = NULL;

	if (memory >= 0)
		sys(close, memory);
	sys(close, socket);
	return wire;
}
