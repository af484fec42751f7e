// SPDX-License-Identifier: GPL-2.0
/*
 * Records how long the target really ran, and how it ended.
 *
 * The timer's own count has the time of all threads and children, ended or not, in
 * user mode and in the kernel, whichever of those it may sample. It stops a little
 * before each thread does. The scheduler's accounting goes on to the end and tells
 * user from system time, but knows only the children that were waited for.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <internal/xyarray.h>
#include <perf/evsel.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/record.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/compat.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/run_fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"

/* On x86, perf's own short list hides the system's. */
#if !defined(__NR_waitid) && defined(__x86_64__)
#define __NR_waitid	247
#elif !defined(__NR_waitid) && defined(__i386__)
#define __NR_waitid	284
#endif

/* An attached process can be gone by the end, so /proc is read this often before. */
#define READING_NS	(100 * NSEC_PER_MSEC)
/* With many processes, that takes at most one part in this many of the time. */
#define READING_SHARE	200
#define AWAIT_MS	10

/**
 * struct attached - A process that was running when the file began.
 * @pid: The process.
 * @first: What /proc said of it then.
 * @last: What it said last.
 */
struct attached {
	u32			pid;
	struct proc_status	first, last;
};

/**
 * struct accounting - The account of the present file.
 * @attached: The processes that were running already.
 * @nr_attached: How many those are.
 * @allocated: The room in @attached.
 * @next_reading: When to read /proc again, by rdclock().
 * @began: When the file began, by rdclock().
 * @count_before: The timer's count then.
 * @busy_before: What busy_time() was then.
 * @executed: When the command started, by the samples' clock, or 0.
 * @last_exit: When a thread last ended, by that clock.
 * @ended_threads: How many have.
 */
struct accounting {
	struct attached	*attached;
	size_t		nr_attached, allocated;
	u64		next_reading, began, count_before;
	struct busy_time busy_before;
	u64		executed, last_exit, ended_threads;
};

static struct evsel *find_timer(const struct recorder *recorder)
{
	struct evsel *evsel = evlist__first(recorder->evlist);

	return evsel__is_clock(evsel) ? evsel : NULL;
}

static u64 read_timer(const struct recorder *recorder)
{
	struct evsel *timer = find_timer(recorder);
	struct perf_counts_values count;
	u64 sum = 0;

	for (int cpu = 0; timer && cpu < xyarray__max_x(timer->core.fd); cpu++) {
		for (int thread = 0; thread < xyarray__max_y(timer->core.fd); thread++)
			sum += perf_evsel__read(&timer->core, cpu, thread, &count) ? 0 : count.val;
	}
	return sum;
}

/* Without our own. */
static struct busy_time busy_time(void)
{
	struct busy_time busy = proc_busy_time();
	struct timespec own;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	busy.all -= own.tv_sec * NSEC_PER_SEC + own.tv_nsec;
	return busy;
}

static int write_fact(struct recorder *recorder, const struct run_fact *run)
{
	return fact__write(&(struct fact){ .kind = FACT_RUN, .numbers = run,
					   .numbers_size = sizeof(*run) }, &recorder->out);
}

static int accounting__begin_file(void *state, struct recorder *recorder)
{
	struct accounting *account = state;

	account->began = rdclock();
	account->busy_before = busy_time();
	account->ended_threads = 0;
	if (recorder->files_before || !target__none(&recorder->opts->target))
		account->count_before = read_timer(recorder);
	for (size_t i = 0; i < account->nr_attached; i++)
		account->attached[i].first = account->attached[i].last;
	return write_fact(recorder, &(struct run_fact){ .end = RUN_WINDOW });
}

static int accounting__attach(struct accounting *account, u32 pid)
{
	struct proc_status status;

	if (!proc_status__read(&status, pid))
		return 0;
	if (realloc_array_as_needed(account->attached, account->allocated, account->nr_attached,
				    NULL))
		return -ENOMEM;
	account->attached[account->nr_attached++] = (struct attached){ pid, status, status };
	return 0;
}

static int accounting__record(void *state, struct recorder *recorder,
			      const union perf_event *event, u64 time)
{
	struct accounting *account = state;
	bool is_command;

	if (event->header.type == PERF_RECORD_EXIT) {
		account->ended_threads++;
		account->last_exit = time;
	}
	if (event->header.type != PERF_RECORD_COMM || event->comm.pid != event->comm.tid)
		return 0;

	is_command = (pid_t)event->comm.pid == evlist__workload_pid(recorder->evlist);
	if (is_command && !account->executed)
		account->executed = time;
	if (is_command || time || recorder->files_before ||
	    !target__has_task(&recorder->opts->target))
		return 0;
	return accounting__attach(account, event->comm.pid);
}

static void accounting__read_proc(struct accounting *account)
{
	u64 start = rdclock();

	for (size_t i = 0; i < account->nr_attached; i++)
		proc_status__read(&account->attached[i].last, account->attached[i].pid);
	account->next_reading = start + max_t(u64, READING_NS, (rdclock() - start) * READING_SHARE);
}

static void account_attached(const struct accounting *account, struct run_fact *run)
{
	for (size_t i = 0; i < account->nr_attached; i++) {
		const struct attached *process = &account->attached[i];

		/* Its pid has gone to another. */
		if (process->last.cpu < process->first.cpu ||
		    process->last.system < process->first.system)
			continue;
		run->cpu += process->last.cpu - process->first.cpu;
		run->system += process->last.system - process->first.system;
	}
}

static u64 timeval__ns(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

/*
 * Leaves the command for perf to reap. Its events hang up before it has ended, and
 * long before if it executed a setuid program: perf would then send it SIGTERM.
 */
static void account_command(const struct recorder *recorder, struct run_fact *run)
{
	struct rusage usage;
	siginfo_t info = {};
	bool gives_up = recorder->stopped;

	/* libc's waitid() has no place for the usage. Any signal ends the wait. */
	while (!syscall(__NR_waitid, P_PID, evlist__workload_pid(recorder->evlist), &info,
			WEXITED | WNOHANG | WNOWAIT, &usage) && !info.si_pid && !gives_up)
		gives_up = poll(NULL, 0, AWAIT_MS);
	if (!info.si_pid)
		return;

	run->system = timeval__ns(usage.ru_stime);
	run->cpu = timeval__ns(usage.ru_utime) + run->system;
	if (recorder->stopped || recorder->files_before > 1 ||
	    recorder->opts->target.initial_delay > 0 || recorder->evlist->eet)
		return;
	run->end = info.si_code == CLD_EXITED ? RUN_EXITED : RUN_KILLED;
	run->status = info.si_status;
}

static int accounting__finish(struct accounting *account, struct recorder *recorder)
{
	struct target *target = &recorder->opts->target;
	const struct evsel *timer = find_timer(recorder);
	bool pauses = target->initial_delay || recorder->opts->ctl_fd >= 0;
	struct run_fact run = {
		.end = RUN_WINDOW,
		.wall = rdclock() - account->began,
		.ended_threads = account->ended_threads,
	};
	struct busy_time busy;
	u64 accounted;

	if (target__has_cpu(target))
		return write_fact(recorder, &run);
	if (target__none(target))
		account_command(recorder, &run);
	else
		account_attached(account, &run);
	if (run.end != RUN_WINDOW && account->executed && account->last_exit > account->executed)
		run.wall = account->last_exit - account->executed;

	accounted = run.cpu;
	busy = busy_time();
	if (timer) {
		const struct perf_event_attr *attr = &timer->core.attr;

		run.period = attr->freq ? NSEC_PER_SEC / attr->sample_freq : attr->sample_period;
		run.user_only = attr->exclude_kernel;
		run.timed = read_timer(recorder) - account->count_before;
	}
	/* Only the timer's count is sure to begin and end with the samples. */
	if (pauses || (run.end == RUN_WINDOW && (timer || target__none(target))))
		run.cpu = 0;
	/* Unlike the scheduler, the timer counts the time that a hypervisor steals. */
	if (run.cpu && run.timed > run.cpu)
		run.timed -= min(run.timed - run.cpu, busy.stolen - account->busy_before.stolen);
	run.cpu = max(run.cpu, run.timed);
	run.system = accounted ? (double)run.system / accounted * run.cpu : 0;
	if (run.cpu)
		run.neighbours = max_t(s64, (busy.all - account->busy_before.all - run.cpu), 0);
	return write_fact(recorder, &run);
}

static int accounting__end_round(void *state, struct recorder *recorder, bool last)
{
	struct accounting *account = state;

	if (account->nr_attached && (last || rdclock() >= account->next_reading))
		accounting__read_proc(account);
	return last && recorder->files_before ? accounting__finish(account, recorder) : 0;
}

static void accounting__tear_down(void *state)
{
	struct accounting *account = state;

	free(account->attached);
}

const struct listener accounting_listener = {
	.size = sizeof(struct accounting),
	.begin_file = accounting__begin_file,
	.record = accounting__record,
	.end_round = accounting__end_round,
	.exit = accounting__tear_down,
};
