/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LISTEN_SOCKET_H
#define __PERF_MEMLOC_LISTEN_SOCKET_H

#include <stddef.h>
#include "memloc/heap/wire.h"

struct list_head;

/**
 * struct listen_socket - The socket on which processes send their shared memory.
 * @setup: How they find it.
 * @fd: Its descriptor, or -1.
 * @waiting: Connections whose message has not come yet.
 * @nr_waiting: The length of @waiting.
 */
struct listen_socket {
	struct wire_setup	setup;
	int			fd;
	int			waiting[64];
	size_t			nr_waiting;
};

/* Fills in the token and the socket of the setup. Returns 0 or a negative errno. */
int listen_socket__open(struct listen_socket *listening);
void listen_socket__close(struct listen_socket *listening);

/* Appends a struct channel to @channels for each process that is new. */
int listen_socket__accept(struct listen_socket *listening, struct list_head *channels);

#endif /* __PERF_MEMLOC_LISTEN_SOCKET_H */
