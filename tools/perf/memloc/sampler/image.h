/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_IMAGE_H
#define __PERF_MEMLOC_IMAGE_H

#include <linux/types.h>

struct backing;
struct image;
struct routine;

/* Opens the ELF file that thread @tid maps with @backing; NULL if that file is not to be had. */
struct image *image__new(const struct backing *backing, u32 tid);
void image__delete(struct image *image);

/* Whether the file was written to since it was opened. */
bool image__changed(const struct image *image);

/*
 * The function around the file offset @offset, which the image keeps. Its own
 * offset goes to @start, and what it newly cost in bytes is added to @memory.
 */
const struct routine *image__routine(struct image *image, u64 offset, u64 *start, size_t *memory);

#endif /* __PERF_MEMLOC_IMAGE_H */
