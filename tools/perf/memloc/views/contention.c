// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the cache lines that threads use at overlapping times, and how.
 *
 * A line is contended when a thread comes back to it, and another has been there
 * in between. Data that one thread hands to the next never shows that. To rule out
 * phases, it must come back soon: in time, or on a line that is rarely sampled,
 * within a few samples and without having paused.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/time64.h>
#include "util/env.h"
#include "memloc/views/contention.h"

/* Long enough for threads that take turns on a busy CPU. */
#define WINDOW		(100 * NSEC_PER_MSEC)
#define FEW_SAMPLES	16
#define SAMPLES_PER_USE	4
/* Scattered accesses make a line for each sample. Past this many, idle ones are forgotten. */
#define KEPT_LINES	200000

int lines__start(struct tally *tally)
{
	struct line_state *state = tally->state;
	u32 size = tally->env->caches_cnt ? tally->env->caches[0].line_size : 0;

	state->line_size = is_power_of_2(size) && size >= 16 && size <= MAX_LINE_SIZE ? size : 64;
	state->sweep_at = KEPT_LINES;
	return 0;
}

static bool is_idle(const struct row *row, void *now)
{
	const struct line *line = (const struct line *)row;

	return !line->contended_until && *(u64 *)now - line->last_time > WINDOW;
}

static int forget_idle_lines(struct tally *tally, u64 now)
{
	struct line_state *state = tally->state;
	s64 dropped = tally__drop(tally, is_idle, &now);

	if (dropped < 0)
		return dropped;
	state->forgotten += dropped;
	state->nr_lines -= dropped;
	state->sweep_at = max_t(u64, KEPT_LINES, 2 * state->nr_lines);
	return 0;
}

struct key lines__key(const struct tally *tally, const struct access *access)
{
	const struct line_state *state = tally->state;

	return place__key(&access->place, access->addr, state->line_size);
}

void lines__stop(struct tally *tally)
{
	free(((struct line_state *)tally->state)->threads.slots);
}

/* Whether @thread, which has run since @awake, overlaps with others in coming back @now. */
static bool comes_back(const struct line *line, const struct member *thread, u64 awake, u64 now)
{
	u64 between = line->samples - thread->last - 1;

	if (!thread->last || thread->last < line->fresh_from || !between)
		return false;
	return now - thread->note <= WINDOW || (between <= FEW_SAMPLES && awake <= thread->note);
}

/* The line is contended from its sample number @first, and for @span after @now. */
static void line__contend(struct line *line, u64 first, u64 now, u64 span)
{
	if (now >= line->contended_until) {
		members__for_each(touch, &line->row.sets[LINE_TOUCHES]) {
			if (touch->last >= first)
				touch->ops |= OVERLAPPED;
		}
	}
	span = max_t(u64, span, WINDOW);
	line->contended_until = max(line->contended_until, now + span);
}

int lines__add(struct tally *tally, const struct access *access)
{
	struct line_state *state = tally->state;
	struct key key = lines__key(tally, access);
	u64 task = (uintptr_t)access->task, now = access->time;
	u64 what = touch__what(access, access->addr & (state->line_size - 1));
	struct line *line = (void *)(access->other_type ? tally__findnew(tally, &key) :
							  tally__count(tally, &key, access));
	struct member *running, *thread, *touch;

	if (!line)
		return -ENOMEM;
	running = tally__count_member(tally, &state->threads, MEMBER(task), access);
	thread = tally__count_member(tally, &line->row.sets[LINE_THREADS], MEMBER(task), access);
	touch = tally__count_member(tally, &line->row.sets[LINE_TOUCHES],
				    MEMBER(task, what, access->site.addr), access);
	if (!running || !thread || !touch)
		return -ENOMEM;

	if (now - running->last > WINDOW)
		running->note = now;
	running->last = now;
	state->nr_lines += !line->samples++;

	/* What threads used one after another at this address may have been different memory. */
	if (line->mapped != access->place.mapped) {
		line->mapped = access->place.mapped;
		line->fresh_from = line->samples;
		line->contended_until = min(line->contended_until, now);
	}
	if (comes_back(line, thread, running->note, now))
		line__contend(line, thread->last, now, now - thread->note);
	else if (access->hitm)
		line__contend(line, line->samples - (now - line->last_time <= WINDOW), now, 0);
	if (now < line->contended_until)
		touch->ops |= OVERLAPPED;

	line->hitm |= access->hitm;
	line->hides_stores |= access->place.writable && access->source->kind == SOURCE_TIMER;
	line->last_time = now;
	thread->note = now;
	thread->last = line->samples;
	touch->note = (uintptr_t)access->site.map;
	touch->last = line->samples;
	return state->nr_lines >= state->sweep_at ? forget_idle_lines(tally, now) : 0;
}

/* Samples do not say how wide an access is, so only those that start together overlap. */
static enum sharing line__sharing(struct line *line, bool sees_stores)
{
	struct byte {
		const struct task	*task;
		bool			common, written;
		u64			samples;
	} bytes[MAX_LINE_SIZE] = {};
	u64 all = 0, common = 0, common_written = 0, uses = 0;
	bool untyped = false, settled;

	members__for_each(touch, &line->row.sets[LINE_TOUCHES]) {
		struct byte *byte = &bytes[touch__byte(touch)];

		if (!(touch->ops & OVERLAPPED))
			continue;
		byte->common |= byte->task && byte->task != touch__task(touch);
		byte->written |= !!(touch->ops & ACCESS_STORE);
		byte->task = touch__task(touch);
		byte->samples += touch->samples;
		untyped |= touch->ops == OVERLAPPED;
	}
	for (struct byte *byte = bytes; byte < bytes + MAX_LINE_SIZE; byte++) {
		all += byte->samples;
		uses += !!byte->samples + byte->common;
		common += byte->common ? byte->samples : 0;
		common_written += byte->common && byte->written ? byte->samples : 0;
	}

	if (line->threads < 2)
		return SHARING_UNKNOWN;
	if (line->writers && 2 * common_written >= all)
		return SHARING_TRUE;

	/* With few samples, threads miss each other's bytes by chance. */
	settled = all >= SAMPLES_PER_USE * uses;
	line->apart = settled && !common;
	if (line->writers)
		return settled ? SHARING_FALSE : SHARING_UNKNOWN;
	/* Somebody wrote, but no sample shows where. */
	if (line->hitm)
		return line->apart ? SHARING_FALSE : SHARING_UNKNOWN;
	/* A store seldom stalls, so the timer can miss all of those that follow a load. */
	if (untyped || !sees_stores || (line->apart && line->hides_stores))
		return SHARING_UNKNOWN;
	return SHARING_READ;
}

static int line__count_users(struct line *line)
{
	struct members *threads = &line->row.sets[LINE_THREADS];
	struct member *touches = members__by_arrival(&line->row.sets[LINE_TOUCHES]);
	int err = touches ? 0 : -ENOMEM;

	members__for_each(thread, threads)
		thread->ops = 0;
	for (struct member *touch = touches; !err && touch->samples; touch++) {
		if (!(touch->ops & OVERLAPPED))
			continue;
		members__find(threads, MEMBER(touch->key[0]))->ops |= touch->ops;
		if (!members__count(&line->row.sets[LINE_PROCESSES],
				    MEMBER((uintptr_t)touch__task(touch)->process), touch->samples,
				    touch->ops))
			err = -ENOMEM;
	}
	members__for_each(thread, threads) {
		line->threads += !!thread->ops;
		line->writers += !!(thread->ops & ACCESS_STORE);
	}
	free(touches);
	return err;
}

int lines__classify(struct tally *tally)
{
	tally__for_each_row(row, tally) {
		struct line *line = (struct line *)row;

		if (!line->contended_until)
			continue;
		if (line__count_users(line))
			return -ENOMEM;
		tally->nr_cells += row->sets[LINE_PROCESSES].nr;
		line->sharing = line__sharing(line, tally->sees_stores);
		/* Readers do not slow each other down. */
		row->rank = line->sharing != SHARING_READ;
	}
	return 0;
}
