/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CUBE_H
#define __PERF_MEMLOC_CUBE_H

/*
 * The HTML page narrows to any data structure and span of time with no help from us. So it
 * gets a data cube, as a star schema: each fact is the time that one data structure has in
 * one line and field, or in one call stack, column by column. It refers to the names by their
 * index in a dimension. Rare names are left out as far as needed, so the size is bounded.
 */

struct grouping;
struct inquiry;
struct report;
struct value;

/* For after findings__publish(). @uses is the finished grouping of view_uses. */
void report__add_cube(struct report *report, struct inquiry *inquiry, const struct grouping *uses,
		      struct value *notes);

#endif /* __PERF_MEMLOC_CUBE_H */
