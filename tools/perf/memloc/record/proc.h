/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PROC_H
#define __PERF_MEMLOC_PROC_H

#include <stdbool.h>
#include <time.h>
#include <linux/types.h>

struct machine;
struct mapping;
struct spaces;

/* Adds what /proc shows of a process now. Returns whether that is the whole of it. */
bool spaces__read_proc(struct spaces *spaces, struct machine *machine, u32 pid, u32 tid);

/* As mapped_file__open(), for a mapping of the thread @tid. */
int mapping__open(const struct mapping *mapping, u32 tid);

/**
 * struct proc_status - What /proc/PID/stat says of a process.
 * @comm: Its name, with '?' for each character that a terminal would act on.
 * @parent: The pid of its parent.
 * @faults: How many page faults its threads have had, the ended ones too.
 * @cpu: Their CPU time in nanoseconds, with that of the children that it has waited for.
 * @system: The part of that in the kernel.
 * @resident: The bytes of its resident set.
 * @started: When it was forked, by the wall clock. It may be two seconds early.
 * @exiting: Its first thread is ending or has ended.
 * @ended: All its threads have.
 */
struct proc_status {
	char	comm[16];
	int	parent;
	u64	faults, cpu, system, resident;
	time_t	started;
	bool	exiting, ended;
};

/* Returns false, and leaves @status alone, if the process is gone. */
bool proc_status__read(struct proc_status *status, u32 pid);

/**
 * struct busy_time - What /proc/stat says of all CPUs together, in nanoseconds.
 * @all: The time that they were not idle.
 * @stolen: The part of that which a hypervisor took.
 */
struct busy_time {
	u64	all, stolen;
};

struct busy_time proc_busy_time(void);

/* Of this thread. Unlike the wall clock, it lets no preemption put off periodic work for long. */
u64 own_cpu_time(void);

/* Whether the pids in /proc are those of our samples, and not another namespace's. */
bool proc_is_ours(void);

#endif /* __PERF_MEMLOC_PROC_H */
