// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel takes its events away from a process that executes a setuid, setgid or
 * unreadable program, or one with file capabilities. All that shows is an EXIT
 * record of a process that lives on.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/time-utils.h"
#include "memloc/perfdata/fact.h"
#include "memloc/record/listener.h"
#include "memloc/record/proc.h"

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
 * @survivors: Those that have not settled yet.
 * @last_round: When the previous round ended, by rdclock().
 * @noted: How many survivors have settled.
 */
struct setuid_notes {
	struct list_head	survivors;
	u64			last_round;
	unsigned int		noted;
};

static int setuid_notes__record(void *state, struct recorder *recorder __maybe_unused,
				const union perf_event *event, u64 time)
{
	struct setuid_notes *notes = state;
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
	return fact__write(&fact, &recorder->out);
}

static int setuid_notes__end_round(void *state, struct recorder *recorder, bool last)
{
	struct setuid_notes *notes = state;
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
	return err;
}

static void setuid_notes__set_up(void *state)
{
	struct setuid_notes *notes = state;

	INIT_LIST_HEAD(&notes->survivors);
}

static void setuid_notes__tear_down(void *state)
{
	struct setuid_notes *notes = state;
	struct survivor *survivor, *next;

	list_for_each_entry_safe(survivor, next, &notes->survivors, node)
		free(survivor);
}

const struct listener setuid_listener = {
	.size = sizeof(struct setuid_notes),
	.init = setuid_notes__set_up,
	.record = setuid_notes__record,
	.end_round = setuid_notes__end_round,
	.exit = setuid_notes__tear_down,
};
