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

/* Each has a descriptor in flight, and a user commonly may have 1,024 of those. */
#define BACKLOG		128

int listen_socket__open(struct listen_socket *listening)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	u64 random[2];
	int length;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return -errno;
	listening->setup.token = random[0];
	listening->setup.socket = random[1];
	length = sprintf(address.sun_path + 1, WIRE_SOCKET_PREFIX "%016" PRIx64, random[1]);

	listening->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listening->fd < 0 ||
	    bind(listening->fd, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    listen(listening->fd, BACKLOG))
		return -errno;
	return 0;
}

void listen_socket__close(struct listen_socket *listening)
{
	while (listening->nr_waiting)
		close(listening->waiting[--listening->nr_waiting]);
	if (listening->fd >= 0)
		close(listening->fd);
	listening->fd = -1;
}

/* Returns -EAGAIN if the message is still to come. */
static int receive(const struct listen_socket *listening, int connection,
		   struct list_head *channels)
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

	if (size == sizeof(hello) && hello.token == listening->setup.token &&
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

static int serve(struct listen_socket *listening, int connection, struct list_head *channels)
{
	int err = receive(listening, connection, channels);

	if (err == -EAGAIN && listening->nr_waiting < ARRAY_SIZE(listening->waiting))
		listening->waiting[listening->nr_waiting++] = connection;
	else
		close(connection);
	return err == -EAGAIN ? 0 : err;
}

int listen_socket__accept(struct listen_socket *listening, struct list_head *channels)
{
	size_t nr_waiting = listening->nr_waiting;
	int err = 0;

	listening->nr_waiting = 0;
	for (size_t i = 0; i < nr_waiting; i++)
		err = serve(listening, listening->waiting[i], channels) ?: err;

	for (int i = 0; i < 8 * BACKLOG && !err && listening->fd >= 0; i++) {
		int connection = accept4(listening->fd, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			break;
		err = serve(listening, connection, channels);
	}
	return err;
}
