/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRACEPOINT_H
#define __PERF_MEMLOC_TRACEPOINT_H

#include <stdbool.h>
#include <linux/types.h>

#define TRACEPOINT_FIELDS	8

struct perf_sample;

/**
 * struct tracepoint - A tracepoint, and where some of its numbers are in a sample's raw data.
 * @id: Its number, for perf_event_attr.config.
 * @fields: The offset and size of each number. One that was not asked for has size 0.
 */
struct tracepoint {
	int	id;
	struct {
		u16	offset, size;
	} fields[TRACEPOINT_FIELDS];
};

/* Returns a descriptor for the top of tracefs, mounted or not, or -1. */
int tracefs__open(void);

/*
 * Reads the format of @name, such as "syscalls/sys_enter_munmap". Returns false if it or
 * one of @fields is not there. Those end at a NULL, if there are fewer than the most.
 */
bool tracepoint__find(struct tracepoint *point, int tracefs, const char *name,
		      const char * const fields[TRACEPOINT_FIELDS]);

/* The number in @sample of the field with @index, or 0. */
u64 tracepoint__value(const struct tracepoint *point, const struct perf_sample *sample, int index);

#endif /* __PERF_MEMLOC_TRACEPOINT_H */
