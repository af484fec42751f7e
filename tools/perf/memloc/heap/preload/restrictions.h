/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_RESTRICTIONS_H
#define __PERF_MEMLOC_PRELOAD_RESTRICTIONS_H

/*
 * Gives @pid, or this process for 0, the limits on memory that were asked for. It writes
 * no variable, so it may follow vfork().
 */
void limits__unpad(int pid);

#define ULIMIT		"ulimit -Sv                    0; "
#define ULIMITS_SIZE	(4 * sizeof(ULIMIT))

/* Writes the commands with which a shell takes the padding off, and returns their end. */
char *limits__unpad_in_shell(char *text);

#endif /* __PERF_MEMLOC_PRELOAD_RESTRICTIONS_H */
