/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROTATION_H
#define __PERF_MEMLOC_ROTATION_H

#include <pthread.h>
#include <stdbool.h>
#include "memloc/perfdata/replace.h"

/**
 * struct rotation - Decides whether the output of 'perf record' replaces the previous one.
 * @file: The replacement.
 * @exec_pipe: Its writing end closes when the command has been executed, or has failed to be.
 * @started: The recording has started, so the new file stays.
 * @removing: @remover has been created.
 * @remover: The thread that deletes the previous perf.data.old.
 */
struct rotation {
	struct replacement	file;
	int			exec_pipe[2];
	bool			started;
	bool			removing;
	pthread_t		remover;
};

/* Call before the output is opened and the command is forked. A NULL @path is the default. */
int rotation__begin(struct rotation *rotation, const char *path);
/* Call once the command, if any, was let go. A failed exec has been signalled on return. */
void rotation__await_exec(struct rotation *rotation);
void rotation__decide(struct rotation *rotation, bool started);
/* Puts everything back, unless the recording has started. */
void rotation__end(struct rotation *rotation);

#endif /* __PERF_MEMLOC_ROTATION_H */
