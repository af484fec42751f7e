/* SPDX-License-Identifier: GPL-2.0 */
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/*
 * Starts a thread, and gives it and the caller a CPU each, if there are two to use.
 * On a busy machine they might otherwise take turns on one, and so never contend.
 * Where it is permitted, they also get more of their CPUs than other programs do, or
 * each might run just while the other waits.
 */
static inline pthread_t start_beside(void *(*run)(void *arg), void *arg)
{
	pthread_t threads[2] = { pthread_self() };
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	setpriority(PRIO_PROCESS, 0, -10);
	pthread_create(&threads[1], NULL, run, arg);
	for (int cpu = 0, nr = 0; cpu < CPU_SETSIZE && nr < 2; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_setaffinity_np(threads[nr++], sizeof(one), &one);
	}
	return threads[1];
}
