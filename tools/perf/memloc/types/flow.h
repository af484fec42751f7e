/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FLOW_H
#define __PERF_MEMLOC_FLOW_H

#include "memloc/types/body.h"
#include "memloc/types/typed_access.h"

struct body;

/* Follows types through a function. NULL if it is too large. The caller frees the result. */
struct typed_accesses *body__follow_types(const struct body *body);

/* What the registers hold at each of a function's direct calls and tail calls. */
struct call_states {
	size_t			nr;
	struct {
		u64		target;
		struct absval	regs[NR_GPRS];
	}			at[];
};

/* The result is to be freed. It is NULL if the function cannot be followed. */
struct call_states *body__follow_to_calls(const struct body *body);
/*
 * Merges what @calls pass to @callee into its @passed; NULL passes anything. Returns whether
 * any of those calls passes a struct for a parameter of another, equally large.
 */
bool call_states__pass(const struct call_states *calls, struct body *callee);

#endif /* __PERF_MEMLOC_FLOW_H */
