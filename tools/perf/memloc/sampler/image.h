/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_IMAGE_H
#define __PERF_MEMLOC_IMAGE_H

#include <stdbool.h>
#include <linux/types.h>

struct backing;
struct image;
struct planner;

/*
 * For the ELF file that thread @tid maps with @backing; NULL if that file is not to
 * be had. The sum at @memory has the bytes that the image's code takes.
 */
struct image *image__new(const struct backing *backing, u32 tid, size_t *memory);
void image__delete(struct image *image);

/* Whether the thread's file is seen to be the image's, and not written to since. */
bool image__is_current(struct image *image, const struct backing *backing, u32 tid);

/*
 * The function around the file offset @offset, which the image keeps; or NULL. The
 * place of @offset in the function goes to @place.
 */
struct planner *image__function(struct image *image, const struct backing *backing, u32 tid,
				u64 offset, u32 *place);

#endif /* __PERF_MEMLOC_IMAGE_H */
