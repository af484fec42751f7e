/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_CODE_H
#define __PERF_MEMLOC_DESCRIBE_CODE_H

/* What the views of functions, lines and stacks have in common. */

#include "memloc/aggregate/rows.h"
#include "memloc/views/value.h"

struct frame;
struct strbuf;

/* Appends "function", "source", "inlined", "binary", "ip" and "code" to @out. */
void describe_code(struct value *out, struct instruction code);
/* Appends a record with "function" and "source" to @list. */
void describe_frame(struct value *list, const struct frame *frame);

/* Appends @function without what the compiler added to name a part or a copy of it. */
int add_lasting_function(struct strbuf *name, const char *function);

/* A timer sample is time in its code, also if it has no address. Any other needs one. */
static inline bool access__counts_for_code(const struct access *access)
{
	return access->addr || source__measures_time(access->source);
}

#endif /* __PERF_MEMLOC_DESCRIBE_CODE_H */
