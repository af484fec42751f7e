/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_OBSTACLE_H
#define __PERF_MEMLOC_HEAP_OBSTACLE_H

/* Why the allocations of a program are not followed. Recordings hold these numbers. */
enum heap_obstacle {
	HEAP_FOLLOWED,
	HEAP_STATIC,
	HEAP_SETUID,
	HEAP_SANITIZER,
	HEAP_OTHER_LIBC,
	HEAP_OTHER_MACHINE,
	HEAP_OWN_MALLOC,
	HEAP_NO_ROOM,
	HEAP_NOT_LOADED,
	HEAP_OVERWRITTEN,
	HEAP_ALREADY_RUNNING,
	HEAP_NO_LIBRARY,
	HEAP_DEEP_BINDING,
	HEAP_NO_CLOCK,
	NR_HEAP_OBSTACLES
};

/* The end of a sentence that starts "No allocation sites for PROGRAM: ", and what to do. */
const char *heap_obstacle__explain(unsigned long obstacle);

#endif /* __PERF_MEMLOC_HEAP_OBSTACLE_H */
