/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CONTENTION_H
#define __PERF_MEMLOC_CONTENTION_H

#include "memloc/views/view.h"

#define MAX_LINE_SIZE	256

enum {
	LINE_PROCESSES,	/* filled at the end, with those that overlapped */
	/* In these two, last is the number of the member's last sample on the line. */
	LINE_THREADS,	/* the note is the time of that sample */
	LINE_TOUCHES,	/* by task, touch__what() and instruction; the note is its map */
};

/* In a member's ops: it happened while another thread was using the line. */
#define OVERLAPPED	0x80

enum sharing { SHARING_UNKNOWN, SHARING_FALSE, SHARING_TRUE, SHARING_READ };

struct line {
	struct row	row;
	u64		samples;
	u64		last_time;
	u64		mapped, fresh_from;	/* the mapping's time, and its first sample */
	u64		contended_until;	/* 0 if it never was */
	bool		hitm;
	bool		hides_stores;		/* it is writable, and the timer sampled it */

	/* Set at the end: */
	enum sharing	sharing;
	u32		threads, writers;
	bool		apart;			/* the threads keep to their own bytes */
};

struct line_state {
	u64		line_size;
	u64		nr_lines;
	u64		sweep_at;
	u64		forgotten;
	struct members	threads;	/* each has run with no pause from note to last */
};

static inline const struct task *touch__task(const struct member *touch)
{
	return (void *)(uintptr_t)touch->key[0];
}

static inline u64 touch__what(const struct access *access, u32 byte)
{
	return (u64)access->source->index << 32 | access->ops * MAX_LINE_SIZE | byte;
}

static inline u32 touch__byte(const struct member *touch)
{
	return touch->key[1] % MAX_LINE_SIZE;
}

static inline u32 touch__event(const struct member *touch)
{
	return touch->key[1] >> 32;
}

/* contention.c */
int lines__start(struct tally *tally);
struct key lines__key(const struct tally *tally, const struct access *access);
int lines__add(struct tally *tally, const struct access *access);
int lines__classify(struct tally *tally);
void lines__stop(struct tally *tally);

#endif /* __PERF_MEMLOC_CONTENTION_H */
