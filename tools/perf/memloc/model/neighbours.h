/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_NEIGHBOURS_H
#define __PERF_MEMLOC_NEIGHBOURS_H

/* What a mapping's neighbours say about it. These take the mappings in @vmas of struct regions. */

#include "memloc/model/region.h"

/* The nearest region of @binary's code at or below @vma, or NULL. */
const struct region *vma__code_below(const struct mapping *vma, const struct object *binary);

/*
 * If the anonymous code at @vma is a binary's text that was copied to huge pages, a region
 * of that binary's remaining code; or else NULL. @program is the process's main program.
 */
const struct region *vma__replaced_code(const struct mapping *vma, const struct object *program);

#endif /* __PERF_MEMLOC_NEIGHBOURS_H */
