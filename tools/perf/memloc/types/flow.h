/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FLOW_H
#define __PERF_MEMLOC_FLOW_H

#include "memloc/types/typed_access.h"

struct body;

/* Follows types through a function. NULL if it is too large. The caller frees the result. */
struct typed_accesses *body__follow_types(const struct body *body);

/*
 * Joins what @caller has in the registers at its calls of @callee into @callee->passed.
 * Returns whether any of those calls passes a struct for a parameter of another, equally large.
 */
bool body__pass_arguments(const struct body *caller, struct body *callee);

#endif /* __PERF_MEMLOC_FLOW_H */
