// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel takes its events away from a process that executes a setuid, setgid or
 * unreadable program, or one with file capabilities. All that shows is an EXIT
 * record of a process that lives on.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <internal/xyarray.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/time-utils.h"
#include "memloc/perfdata/fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"
#include "memloc/record/setuid.h"

/* Time for the exec to name the process, and for records that show it to be sampled still. */
#define SETTLE_MS	20
#define MAX_WARNINGS	3

/**
 * struct survivor - A process that outlived its EXIT record.
 * @node: Its place among the survivors.
 * @pid: The process.
 * @status: What /proc last said of it.
 * @time: The time of the record.
 * @settled: When to believe that it is no longer sampled, by rdclock().
 */
struct survivor {
	struct list_head	node;
	u32			pid;
	struct proc_status	status;
	u64			time, settled;
};

/**
 * struct setuid_notes - Watches for survivors.
 * @listener: Its place in the recording.
 * @survivors: Those that have not settled yet.
 * @last_round: When the previous round ended, by rdclock().
 * @noted: How many survivors have settled.
 * @lost_command: The command that perf started is among them.
 */
struct setuid_notes {
	struct listener		listener;
	struct list_head	survivors;
	u64			last_round;
	unsigned int		noted;
	bool			lost_command;
};

static int setuid_notes__record(struct listener *listener, struct recorder *recorder __maybe_unused,
				const union perf_event *event, u64 time)
{
	struct setuid_notes *notes = container_of(listener, struct setuid_notes, listener);
	struct survivor *survivor, *next;
	struct proc_status status;

	/* A thread that executes takes the first one's place. Events of whole CPUs go on too. */
	list_for_each_entry_safe(survivor, next, &notes->survivors, node) {
		if (event->header.type == PERF_RECORD_COMM && event->comm.pid == survivor->pid) {
			list_del(&survivor->node);
			free(survivor);
		}
	}
	if (event->header.type != PERF_RECORD_EXIT || event->fork.pid != event->fork.tid ||
	    !proc_status__read(&status, event->fork.pid) || status.exiting)
		return 0;

	survivor = malloc(sizeof(*survivor));
	if (!survivor)
		return -ENOMEM;
	*survivor = (struct survivor){
		.pid = event->fork.pid,
		.status = status,
		.time = time,
		.settled = rdclock() + SETTLE_MS * NSEC_PER_MSEC,
	};
	list_add_tail(&survivor->node, &notes->survivors);
	return 0;
}

static int setuid_notes__note(struct setuid_notes *notes, struct recorder *recorder,
			      struct survivor *survivor)
{
	struct fact fact = { .kind = FACT_DETACHED, .pid = survivor->pid, .time = survivor->time };

	proc_status__read(&survivor->status, survivor->pid);
	if (notes->noted++ < MAX_WARNINGS)
		pr_warning("The kernel stopped sampling %s (pid %u): the program is setuid, setgid, unreadable or has capabilities. To sample it, record as root with -a.\n",
			   survivor->status.comm, survivor->pid);
	notes->lost_command |= (pid_t)survivor->pid == recorder->evlist->workload.pid;
	return fact__write(&fact, &recorder->out);
}

static bool has_hung_up(struct evlist *evlist)
{
	const int *fd = xyarray__entry(evlist__first(evlist)->core.fd, 0, 0);
	struct pollfd event = { .fd = *fd };

	return poll(&event, 1, 0) > 0 && (event.revents & POLLHUP);
}

/* With no event left, perf takes the command to have ended, and would send it SIGTERM. */
static void await_command(pid_t pid)
{
	siginfo_t info = {};

	/* Any signal ends the wait, as it ends a recording. */
	while (!waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid &&
	       !poll(NULL, 0, MSEC_PER_SEC))
		;
}

static int setuid_notes__end_round(struct listener *listener, struct recorder *recorder, bool last)
{
	struct setuid_notes *notes = container_of(listener, struct setuid_notes, listener);
	struct survivor *survivor, *next;
	int err = 0;

	if (last && !list_empty(&notes->survivors))
		usleep(SETTLE_MS * USEC_PER_MSEC);
	list_for_each_entry_safe(survivor, next, &notes->survivors, node) {
		/* All that happened before this round has been heard by now. */
		if (!last && notes->last_round < survivor->settled)
			continue;
		err = err ?: setuid_notes__note(notes, recorder, survivor);
		list_del(&survivor->node);
		free(survivor);
	}
	notes->last_round = rdclock();
	if (last && notes->lost_command && has_hung_up(recorder->evlist))
		await_command(recorder->evlist->workload.pid);
	return err;
}

static void setuid_notes__delete(struct listener *listener)
{
	struct setuid_notes *notes = container_of(listener, struct setuid_notes, listener);
	struct survivor *survivor, *next;

	list_for_each_entry_safe(survivor, next, &notes->survivors, node)
		free(survivor);
	free(notes);
}

struct listener *setuid_notes__new(void)
{
	struct setuid_notes *notes = calloc(1, sizeof(*notes));

	if (!notes)
		return NULL;
	notes->listener = (struct listener){
		.record = setuid_notes__record,
		.end_round = setuid_notes__end_round,
		.delete = setuid_notes__delete,
	};
	INIT_LIST_HEAD(&notes->survivors);
	return &notes->listener;
}
