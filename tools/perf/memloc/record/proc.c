// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/event.h"
#include "util/machine.h"
#include "util/synthetic-events.h"
#include "util/tool.h"
#include "memloc/code/mapped_file.h"
#include "memloc/model/space.h"
#include "memloc/record/proc.h"

/* From the kernel's sched.h. */
#define PF_EXITING	4

/* Leads from the callback of perf's parser to the spaces that it fills. */
struct proc_scan {
	struct perf_tool	tool;
	struct spaces		*spaces;
};

static int proc_scan__add(const struct perf_tool *tool, union perf_event *event,
			  struct perf_sample *sample __maybe_unused,
			  struct machine *machine __maybe_unused)
{
	if (event->header.misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
		return -1;
	return spaces__update(container_of(tool, struct proc_scan, tool)->spaces, event, 0);
}

bool spaces__read_proc(struct spaces *spaces, struct machine *machine, u32 pid, u32 tid)
{
	union perf_event *event = calloc(1, sizeof(*event) + machine->id_hdr_size);
	struct proc_scan scan = { .spaces = spaces };
	bool whole = event && !perf_event__synthesize_mmap_events(&scan.tool, event, tid, pid,
								  proc_scan__add, machine,
								  /*mmap_data=*/true);

	free(event);
	return whole && spaces__find(spaces, pid);
}

int mapping__open(const struct mapping *mapping, u32 tid)
{
	struct perf_record_mmap2 record;

	backing__to_record(mapping->backing, tid, mapping->start, mapping->end, &record);
	return mapped_file__open(&record, /*spare_mounts=*/false);
}

bool proc_status__read(struct proc_status *status, u32 pid)
{
	char text[512], *name, *rest;
	unsigned int flags, threads;
	unsigned long minor, major, user[2], system[2], start, pages;
	struct timespec uptime;
	u64 tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	int fd, parent;
	ssize_t size;

	snprintf(text, sizeof(text), "/proc/%u/stat", pid);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[max_t(ssize_t, size, 0)] = '\0';

	/* The name can have parentheses of its own. */
	name = strchr(text, '(');
	rest = strrchr(text, ')');
	if (!name || !rest ||
	    sscanf(rest, ") %*c %d %*d %*d %*d %*d %u %lu %*s %lu %*s %lu %lu %lu %lu %*s %*s %u %*s %lu %*s %lu",
		   &parent, &flags, &minor, &major, &user[0], &system[0], &user[1], &system[1],
		   &threads, &start, &pages) != 11)
		return false;
	clock_gettime(CLOCK_BOOTTIME, &uptime);

	*status = (struct proc_status){
		.parent = parent,
		.faults = (u64)minor + major,
		.cpu = tick * (user[0] + user[1] + system[0] + system[1]),
		.system = tick * (system[0] + system[1]),
		.resident = (u64)pages * sysconf(_SC_PAGESIZE),
		.started = time(NULL) - uptime.tv_sec + tick * start / NSEC_PER_SEC - 1,
		.exiting = flags & PF_EXITING,
		.ended = (flags & PF_EXITING) && threads <= 1,
	};
	for (size_t i = 0; ++name < rest && i < sizeof(status->comm) - 1; i++)
		status->comm[i] = iscntrl(*name) ? '?' : *name;
	return true;
}

struct busy_time proc_busy_time(void)
{
	unsigned long long user, nice, system, irq, softirq, steal;
	FILE *file = fopen("/proc/stat", "re");
	u64 tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	struct busy_time time = {};

	if (!file)
		return time;
	if (fscanf(file, "cpu %llu %llu %llu %*u %*u %llu %llu %llu", &user, &nice, &system, &irq,
		   &softirq, &steal) == 6)
		time = (struct busy_time){ tick * (user + nice + system + irq + softirq + steal),
					   tick * steal };
	fclose(file);
	return time;
}

u64 own_cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && atoi(self) == getpid();
}
