// SPDX-License-Identifier: GPL-2.0
/*
 * The socket is abstract, so a process reaches it after chroot() or setuid(), and a
 * killed recorder leaves nothing behind. Anyone can connect to such a socket: only
 * a message with the token from the command's environment counts.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <linux/kernel.h>
#include "memloc/heap/channel.h"
#include "memloc/heap/listen_socket.h"

/* As many processes can start while the recorder is stopped. */
#define BACKLOG		4096

int reception__open(struct reception *reception)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	u64 random[2];
	int length;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return -errno;
	reception->setup.token = random[0];
	reception->setup.socket = random[1];
	length = sprintf(address.sun_path + 1, WIRE_SOCKET_PREFIX "%016" PRIx64, random[1]);

	reception->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (reception->socket < 0 ||
	    bind(reception->socket, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    listen(reception->socket, BACKLOG))
		return -errno;
	return 0;
}

void reception__close(struct reception *reception)
{
	while (reception->nr_waiting)
		close(reception->waiting[--reception->nr_waiting]);
	if (reception->socket >= 0)
		close(reception->socket);
	reception->socket = -1;
}

/* Returns -EAGAIN if the message is still to come. */
static int receive(const struct reception *reception, int connection, struct list_head *channels)
{
	/* There is room for exactly one descriptor. The kernel closes any others. */
	char control[CMSG_LEN(sizeof(int))] __aligned(8) = {};
	struct wire_hello hello;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &hello, sizeof(hello) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = (const void *)control;
	socklen_t peer_size = sizeof(struct ucred);
	int memory = -1, err = 0;
	struct ucred peer;

	if (size < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof(control))
		memcpy(&memory, CMSG_DATA(header), sizeof(memory));

	if (size == sizeof(hello) && hello.token == reception->setup.token &&
	    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size)) {
		struct channel *channel = channel__new(peer.pid, &hello, memory);

		if (channel)
			list_add_tail(&channel->node, channels);
		else
			err = -ENOMEM;
	}
	if (memory >= 0)
		close(memory);
	return err;
}

static int serve(struct reception *reception, int connection, struct list_head *channels)
{
	int err = receive(reception, connection, channels);

	if (err == -EAGAIN && reception->nr_waiting < ARRAY_SIZE(reception->waiting))
		reception->waiting[reception->nr_waiting++] = connection;
	else
		close(connection);
	return err == -EAGAIN ? 0 : err;
}

int reception__admit(struct reception *reception, struct list_head *channels)
{
	size_t nr_waiting = reception->nr_waiting;
	int err = 0;

	reception->nr_waiting = 0;
	for (size_t i = 0; i < nr_waiting; i++)
		err = serve(reception, reception->waiting[i], channels) ?: err;

	for (int i = 0; i < BACKLOG && !err && reception->socket >= 0; i++) {
		int connection = accept4(reception->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			break;
		err = serve(reception, connection, channels);
	}
	return err;
}
