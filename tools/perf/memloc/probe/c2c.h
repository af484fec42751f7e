/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_C2C_H
#define __PERF_MEMLOC_C2C_H

struct perf_session;

/* Follows the error of a machine without a memory PMU. Returns -1. */
int c2c__point_to_mem_record(void);

/* Fails, and names the report that works, if @session has only timer samples. */
int c2c__check_input(struct perf_session *session);

#endif /* __PERF_MEMLOC_C2C_H */
