/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_INPUT_H
#define __PERF_MEMLOC_INPUT_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

/* A recording whose bytes nobody has checked yet. */
struct input {
	const char *path;
	int fd;
	u64 size;
	bool swapped;	/* written with the other byte order */
};

/* Between 0 and an error: do without this record. */
#define INPUT_SKIP	1

struct perf_session;

struct input input__of(const struct perf_session *session);
struct input input__of_record(const struct perf_session *session, const char *path, u64 *offset);

u16 input__u16(const struct input *in, const void *field);
u32 input__u32(const struct input *in, const void *field);
u64 input__u64(const struct input *in, const void *field);

bool input__holds(const struct input *in, u64 offset, u64 size);
bool input__read(const struct input *in, u64 offset, void *buf, size_t size);

int input__refuse(const struct input *in, u64 offset, const char *cause, ...) __printf(3, 4);

#endif /* __PERF_MEMLOC_INPUT_H */
