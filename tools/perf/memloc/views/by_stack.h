/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BY_STACK_H
#define __PERF_MEMLOC_BY_STACK_H

#include "memloc/names/call_stack.h"
#include "memloc/names/frames.h"
#include "memloc/views/view.h"

/* Whether a stack shows @frame, which is a copy of one of @code's. Makes it fit to be shown. */
bool frame__tells_stack(struct frame *frame, struct instruction code);

/* Says so if many of the rows' stacks are not whole. @stack_in may return NULL. */
void note_short_stacks(struct value *notes, const struct grouping *grouping,
		       const struct call_stack *stack_in(const struct row *row));

#endif /* __PERF_MEMLOC_BY_STACK_H */
