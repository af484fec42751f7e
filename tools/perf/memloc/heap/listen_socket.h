/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RECEPTION_H
#define __PERF_MEMLOC_RECEPTION_H

#include <stddef.h>
#include "memloc/heap/wire.h"

struct list_head;

/**
 * struct reception - Where processes introduce themselves.
 * @setup: How they find it.
 * @socket: The listening socket, or -1.
 * @waiting: Connections whose message has not come yet.
 * @nr_waiting: The length of @waiting.
 */
struct reception {
	struct wire_setup	setup;
	int			socket;
	int			waiting[64];
	size_t			nr_waiting;
};

/* Fills in the token and the socket of the setup. Returns 0 or a negative errno. */
int reception__open(struct reception *reception);
void reception__close(struct reception *reception);

/* Appends a struct channel to @channels for each process that is new. */
int reception__admit(struct reception *reception, struct list_head *channels);

#endif /* __PERF_MEMLOC_RECEPTION_H */
