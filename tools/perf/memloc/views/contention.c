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
#include <linux/time64.h>
#include "memloc/estimate/access_site.h"
#include "memloc/views/contention.h"

/* Long enough for threads that take turns on a busy CPU. */
#define WINDOW		(100 * NSEC_PER_MSEC)
#define FEW_SAMPLES	16
#define SAMPLES_PER_USE	4
/* The width of the widest ordinary access. */
#define WORD_SIZE	8
/* Past this many rows, those of idle lines are forgotten. */
#define KEPT_LINES	200000

int lines__start(struct grouping *grouping)
{
	struct line_state *state = grouping->state;

	state->line_size = grouping__line_size(grouping);
	state->sweep_at = KEPT_LINES;
	return sightings__init(&state->firsts);
}

static bool is_idle(const struct row *row, void *now)
{
	const struct line *line = container_of(row, struct line, row);

	return !line->contended_until && *(u64 *)now - line->last_time > WINDOW;
}

static int forget_idle_lines(struct grouping *grouping, u64 now)
{
	struct line_state *state = grouping->state;
	s64 dropped = rows__drop(&grouping->rows, is_idle, &now);

	if (dropped < 0)
		return dropped;
	state->forgotten += dropped;
	state->sweep_at = max_t(u64, KEPT_LINES, 2 * grouping->rows.nr);
	return 0;
}

static struct span_key line_of(const struct line_state *state, const struct access *access)
{
	return place__span(&access->place, access->addr, state->line_size);
}

static struct touch_key touch_of(const struct line_state *state, const struct access *access)
{
	return (struct touch_key){
		.task = access->task,
		.ip = access->code.addr,
		.event = access->source->index,
		.byte = access->addr & (state->line_size - 1),
		.ops = access->ops,
	};
}

static u64 thread_hash(const struct line *line, const struct task *task)
{
	return key__mix(line->row.serial, task->tid);
}

static u64 touch_hash(const struct line *line, struct touch_key use)
{
	return key__mix(key__mix(thread_hash(line, use.task), use.ip), use.byte);
}

u64 lines__hash(const struct grouping *grouping, const struct access *access)
{
	const struct line_state *state = grouping->state;
	struct span_key key = line_of(state, access);

	sightings__prefetch(&state->firsts, span_key__hash_copy(&key));
	return key__hash_of(key);
}

void lines__prefetch(const struct grouping *grouping, const struct row *row,
		     const struct access *access)
{
	const struct line_state *state = grouping->state;
	const struct line *line = (const struct line *)row;
	struct touch_key use = touch_of(state, access);
	struct span_key key = line_of(state, access);

	set__prefetch(&state->threads, use.task);
	if (!line) {
		sightings__prefetch_sample(&state->firsts, span_key__hash_copy(&key));
		return;
	}
	set__prefetch(&line->sets.threads, use.task);
	rows__prefetch_member(&grouping->rows, &line->sets.touches, use, touch_hash(line, use));
}

void lines__stop(struct grouping *grouping)
{
	struct line_state *state = grouping->state;

	set__clear(&state->threads.set);
	sightings__exit(&state->firsts);
}

/* Whether @thread, which has run since @awake, overlaps with others in coming back @now. */
static bool comes_back(const struct line *line, const struct line_thread *thread, u64 awake,
		       u64 now)
{
	u64 between = line->samples - thread->last_sample - 1;

	if (!thread->last_sample || thread->last_sample < line->fresh_from || !between)
		return false;
	return now - thread->last_time <= WINDOW ||
	       (between <= FEW_SAMPLES && awake <= thread->last_time);
}

/* Whether @task is not the thread of @access, and last ran on another CPU. */
static bool runs_beside(const struct line_state *state, const struct task *task,
			const struct access *access)
{
	const struct thread_run *other = task != access->task ? set__find(&state->threads, task) :
								NULL;

	return other && (access->cpu < 0 || other->cpu != access->cpu);
}

/* The line is contended from its sample number @first, and for @span after @now. */
static void line__contend(struct line *line, u64 first, u64 now, u64 span)
{
	if (now >= line->contended_until) {
		set__for_each(touch, &line->sets.touches)
			touch->overlapped |= touch->last_sample >= first;
	}
	span = max_t(u64, span, WINDOW);
	line->contended_until = max(line->contended_until, now + span);
}

/* @awake is the time from which the thread has run with no pause. */
static int add_to_row(struct grouping *grouping, const struct access *access, u64 awake)
{
	struct line_state *state = grouping->state;
	struct rows *rows = &grouping->rows;
	struct span_key key = line_of(state, access);
	struct touch_key use = touch_of(state, access);
	struct line *line;
	struct line_thread *thread;
	struct touch *touch;
	u64 now = access->time;

	if (!rows__admit(rows, struct line, key, span_key__hash(&key)))
		return 0;
	line = access->hidden ? rows__findnew(rows, struct line, key) :
				rows__count(rows, struct line, key, access);
	if (!line)
		return -ENOMEM;
	line->samples++;
	if (!rows__admit_member(rows, &line->sets.threads, use.task, thread_hash(line, use.task)) ||
	    !rows__admit_member(rows, &line->sets.touches, use, touch_hash(line, use)))
		return 0;
	thread = rows__count_member(rows, &line->sets.threads, access->task, access);
	touch = rows__count_member(rows, &line->sets.touches, use, access);
	if (!thread || !touch)
		return -ENOMEM;

	if (!source__measures_time(access->source))
		line->crossings += runs_beside(state, line->last_task, access);
	line->last_task = access->task;

	/* What threads used one after another at this address may have been different memory. */
	if (line->mapped != access->place.mapped) {
		line->mapped = access->place.mapped;
		line->fresh_from = line->samples;
		line->contended_until = min(line->contended_until, now);
	}
	if (comes_back(line, thread, awake, now))
		line__contend(line, thread->last_sample, now, now - thread->last_time);
	else if (access->hitm)
		line__contend(line, line->samples - (now - line->last_time <= WINDOW), now, 0);
	touch->overlapped |= now < line->contended_until;

	line->hitm |= access->hitm;
	if (access->place.writable) {
		line->writable = true;
		line->hides_stores |= access->source->kind == SOURCE_TIMER;
		line->loads_may_store |= access->source->kind == SOURCE_IBS && access->weight;
	}
	line->last_time = now;
	thread->last_time = now;
	thread->last_sample = line->samples;
	touch->map = access->code.map;
	touch->precise = source__is_precise(access->source);
	touch->field = access->field;
	touch->block = access->block;
	touch->block_offset = access->block.site ? access->addr - access->block.start : 0;
	touch->last_sample = line->samples;
	return rows->nr >= state->sweep_at ? forget_idle_lines(grouping, now) : 0;
}

/* The sample that this pushes out gets a row, unless its line has been idle. */
static int add_first(struct grouping *grouping, const struct access *access, u64 hash)
{
	struct line_state *state = grouping->state;
	const struct access *oldest = sightings__oldest(&state->firsts);
	bool was_idle = oldest && access->time - oldest->time > WINDOW;
	struct access kept;

	if (oldest && !was_idle)
		kept = *oldest;
	if (!sightings__add(&state->firsts, hash, access))
		return add_to_row(grouping, access, 0);
	state->forgotten += was_idle;
	return oldest && !was_idle ? add_to_row(grouping, &kept, 0) : 0;
}

struct wanted_line {
	struct span_key	key;
	u64		size;
};

static bool is_on_line(const struct access *access, const void *arg)
{
	const struct wanted_line *wanted = arg;
	struct span_key key = place__span(&access->place, access->addr, wanted->size);

	return key__same_bytes(&key, &wanted->key, sizeof(key));
}

int lines__add(struct grouping *grouping, const struct access *access)
{
	struct line_state *state = grouping->state;
	struct wanted_line line = { line_of(state, access), state->line_size };
	u64 hash = span_key__hash_copy(&line.key);
	struct thread_run *runner;
	struct access first;

	/* The kernel's time in a fault is not spent on this line. */
	if (access->in_fault)
		return 0;
	runner = set__count(&state->threads, access->task, 1, 0);
	if (!runner)
		return -ENOMEM;
	if (access->time - runner->last_time > WINDOW)
		runner->awake_since = access->time;
	runner->last_time = access->time;
	runner->cpu = access->cpu;

	if (sightings__take(&state->firsts, hash, is_on_line, &line, &first))
		return add_to_row(grouping, &first, 0) ?:
		       add_to_row(grouping, access, runner->awake_since);
	if (access->hitm || rows__find(&grouping->rows, struct line, line.key))
		return add_to_row(grouping, access, runner->awake_since);
	return add_first(grouping, access, hash);
}

static enum sharing line__unknown(struct line *line, const char *why)
{
	line->why_unknown = why;
	return SHARING_UNKNOWN;
}

/**
 * struct overlap - How far the threads of a line use the same bytes.
 * @samples: How many samples the contended time has.
 * @common: How many of them access a byte that another thread uses too.
 * @written: How many access such a byte that is also written.
 * @uses: At how many bytes accesses start. Those that several threads use count twice.
 */
struct overlap {
	u64	samples, common, written, uses;
};

/* An access of unknown width is taken to be aligned, and at most @guess bytes wide. */
static unsigned int touch__end(const struct touch *touch, unsigned int guess)
{
	unsigned int width = touch->width ?: 1U << __builtin_ctz(touch->key.byte | guess);

	return min_t(unsigned int, touch->key.byte + width, MAX_LINE_SIZE);
}

static struct overlap line__overlap(const struct line *line, unsigned int guess)
{
	struct byte {
		const struct task	*task;
		bool			common, written, starts;
	} bytes[MAX_LINE_SIZE] = {};
	struct overlap overlap = {};

	set__for_each(touch, &line->sets.touches) {
		if (!touch->overlapped)
			continue;
		for (unsigned int i = touch->key.byte; i < touch__end(touch, guess); i++) {
			bytes[i].common |= bytes[i].task && bytes[i].task != touch->key.task;
			bytes[i].written |= touch->writes;
			bytes[i].task = touch->key.task;
		}
	}
	set__for_each(touch, &line->sets.touches) {
		struct byte *first = &bytes[touch->key.byte];
		bool common = false, written = false;

		if (!touch->overlapped)
			continue;
		for (unsigned int i = touch->key.byte; i < touch__end(touch, guess); i++) {
			common |= bytes[i].common;
			written |= bytes[i].common && bytes[i].written;
		}
		overlap.samples += touch->member.samples;
		overlap.common += common ? touch->member.samples : 0;
		overlap.written += written ? touch->member.samples : 0;
		overlap.uses += first->starts ? 0 : 1 + first->common;
		first->starts = true;
	}
	return overlap;
}

static enum sharing line__sharing(struct line *line, bool sees_stores)
{
	struct overlap least = line__overlap(line, 1), most = line__overlap(line, WORD_SIZE);
	bool untyped = false, settled;

	set__for_each(touch, &line->sets.touches)
		untyped |= touch->overlapped && !touch->key.ops;

	if (line->threads < 2)
		return line__unknown(line, "Only one of the threads that use it was sampled.");
	if (line->writers && 2 * least.written >= least.samples)
		return SHARING_TRUE;

	/* With few samples, threads miss each other's bytes by chance. */
	settled = least.samples >= SAMPLES_PER_USE * least.uses;
	line->apart = settled && !least.common;
	if (line->writers && !settled)
		return line__unknown(line, "There are too few samples to tell the bytes apart.");
	line->may_overlap = line->writers ? 2 * most.written >= most.samples :
					    line->hitm && line->apart && most.common;
	if (line->may_overlap)
		return line__unknown(line, "The accesses may overlap: no binary shows how wide they are.");
	if (line->writers || (line->hitm && line->apart))
		return SHARING_FALSE;
	if (line->hitm)
		return line__unknown(line, "A core wrote to it, but no sample shows where.");
	if (!line->writable)
		return SHARING_READ;
	if (untyped)
		return line__unknown(line, "The event does not tell reads from writes.");
	if (line->loads_may_store)
		return line__unknown(line, "IBS shows an access that reads and writes as a load.");
	if (!sees_stores)
		return line__unknown(line, "Stores were not sampled.");
	if (line->apart && line->hides_stores)
		return line__unknown(line, "A store seldom stalls, so the timer can miss them all.");
	return SHARING_READ;
}

/* In "n++" the load is what waits, and the store after it may never be sampled. */
static int line__find_writes(struct line *line)
{
	set__for_each(touch, &line->sets.touches) {
		struct loop loop = {};

		if (touch->key.ops == ACCESS_LOAD && line->hides_stores && touch->overlapped &&
		    touch->member.samples >= SAMPLES_PER_USE &&
		    loop__read(&loop, (struct instruction){ touch->map, touch->key.ip }))
			return -ENOMEM;
		touch->writes = (touch->key.ops & ACCESS_STORE) || loop.writes_back;
	}
	return 0;
}

/* Samples do not say how wide an access is, but its instruction does. */
static int line__find_widths(struct line *line)
{
	set__for_each(touch, &line->sets.touches) {
		struct instruction code = { touch->map, touch->key.ip };

		if (touch->overlapped && touch->precise &&
		    instruction__read_width(code, &touch->width))
			return -ENOMEM;
	}
	return 0;
}

static int line__count_users(struct line *line)
{
	struct touch *touches = set__by_arrival(&line->sets.touches);
	int err = touches ? 0 : -ENOMEM;

	for (struct touch *touch = touches; !err && touch->member.samples; touch++) {
		struct line_thread *thread = set__find(&line->sets.threads, touch->key.task);

		if (!touch->overlapped)
			continue;
		thread->overlapped = true;
		thread->wrote |= touch->writes;
		if (!set__count(&line->sets.processes, touch->key.task->process,
				touch->member.samples, touch->key.ops))
			err = -ENOMEM;
	}
	set__for_each(thread, &line->sets.threads) {
		line->threads += thread->overlapped;
		line->writers += thread->wrote;
	}
	free(touches);
	return err;
}

static void line__find_loss(struct line *line, const struct access_sites *sites, u64 size)
{
	for (u64 offset = 0; offset < size; offset += LINE_BYTES) {
		u64 id = line_id(area_of(line->key.object, line->key.owner),
				 line->key.position + offset);
		const struct contended_line *found = set__find(&sites->contended, id);

		line->lost += found ? found->member.samples : 0;
	}
}

int lines__classify(struct grouping *grouping)
{
	struct line_state *state = grouping->state;

	sightings__exit(&state->firsts);
	rows__for_each(struct line, line, &grouping->rows) {
		if (!line->contended_until)
			continue;
		if (line__find_writes(line) || line__find_widths(line) || line__count_users(line))
			return -ENOMEM;
		line__find_loss(line, grouping->sites, state->line_size);
		grouping->rows.nr_cells += line->sets.processes.set.nr;
		line->sharing = line__sharing(line, grouping->sees_stores);
		/* Readers do not slow each other down. */
		line->row.rank = line->sharing != SHARING_READ;
	}
	return 0;
}
