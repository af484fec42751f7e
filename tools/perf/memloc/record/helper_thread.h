/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HELPER_THREAD_H
#define __PERF_MEMLOC_HELPER_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* It takes no signals, since perf's handlers count on interrupting its own thread. */
static inline bool helper_thread__start(pthread_t *thread, void *run(void *arg), void *arg)
{
	sigset_t all, mask;
	bool started;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	started = !pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return started;
}

#endif /* __PERF_MEMLOC_HELPER_THREAD_H */
