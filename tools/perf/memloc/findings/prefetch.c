// SPDX-License-Identifier: GPL-2.0
/*
 * Prefetching as a remedy: whether it would help, in which loops, and how far ahead.
 *
 * The distance is Mowry's: the latency of a miss, over the time of an iteration that does
 * not wait. Too short a distance loses most of the gain, and twice too long a one hardly any.
 */
#include <math.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "memloc/estimate/wait.h"
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/names/binary.h"
#include "memloc/types/pointer_name.h"
#include "memloc/views/data_name.h"

#define MIN_DISTANCE	4
#define MAX_DISTANCE	128
/* As struct timer_facts counts them: a loop with fewer than 16 iterations to go. */
#define FEW_LEFT	5
/* Nobody edits more loops than this on one piece of advice. */
#define MAX_LOOPS	4
/* They must have this part of the misses. */
#define MIN_REACH	0.67
/* A further loop, or the indexes, need this part of the first one's time. */
#define MINOR_PART	0.25

/**
 * struct hot_loop - The misses that one edit would prefetch.
 * @member: The periods that they lose.
 * @key: The name of the line that reads their index, or else of their own.
 * @main: The busiest of their sites in the data that the advice is for, or NULL.
 * @other: The busiest in other data, or NULL.
 * @own: The periods that they lose in the data that the advice is for.
 * @presence: The share of the loop's time that they take.
 */
struct hot_loop {
	struct member			member;
	const char			*key;
	const struct access_site	*main, *other;
	double				own, presence;
};

DECLARE_SET(hot_loops, struct hot_loop);

static const struct memory_speed *speed_of(const struct inquiry *inquiry)
{
	return &inquiry->recording->hardware.speed;
}

static enum cost far_level(const struct access_site *site)
{
	return site->cost[COST_L3] > 2 * site->cost[COST_DRAM] ? COST_L3 : COST_DRAM;
}

/* The nanoseconds from one line to the next, with as many misses in flight as the CPU can have. */
static double line_time(const struct inquiry *inquiry, const struct access_site *site)
{
	return LINE_BYTES / level__bandwidth(speed_of(inquiry), far_level(site));
}

double access_site__iteration_time(const struct access_site *site)
{
	if (!site->pace || !source__measures_time(site->key.source))
		return 0;
	return counts__mean_period(&site->row.counts) / site->pace;
}

/* Data in L3 and still quicker loops have hits among the misses, so the time of one is unknown. */
bool access_site__overlaps(const struct access_site *site, const struct inquiry *inquiry)
{
	double time = access_site__iteration_time(site);

	return far_level(site) == COST_DRAM && time >= line_time(inquiry, site) &&
	       time <= 2 * line_time(inquiry, site);
}

static bool ends_soon(const struct access_site *site)
{
	size_t nr = 0;

	for (size_t i = 0; i < site->nr_kept; i++)
		nr += site->kept[i].progress && site->kept[i].iterations &&
		      site->kept[i].iterations <= FEW_LEFT;
	return 2 * nr > site->nr_kept;
}

/* A short loop keeps a pace if each run goes on where the last one ended, as in a sparse matrix. */
bool access_site__is_known_early(const struct access_site *site)
{
	return site->loop.index_copies && (site->pace || !ends_soon(site));
}

/* An iteration that was not timed may be as quick as lines can arrive. */
static int distance(const struct inquiry *inquiry, const struct hot_loop *loop)
{
	const struct access_site *farthest =
		loop->other && far_level(loop->other) == COST_DRAM ? loop->other : loop->main;
	double time = access_site__iteration_time(loop->main) * (1 - loop->presence);
	double ahead = level__latency(speed_of(inquiry), far_level(farthest)) /
		       fmax(time, line_time(inquiry, farthest));

	return fmin(fmax(exp2(ceil(log2(ahead))), MIN_DISTANCE), MAX_DISTANCE);
}

static const struct access_site *busier(const struct access_site *a, const struct access_site *b)
{
	return a && cost__lost(a->cost) >= cost__lost(b->cost) ? a : b;
}

/* Prefetching one array gains little while the same index still misses in another. */
static struct hot_loop *find_loops(struct inquiry *inquiry, const struct cause *cause)
{
	struct hot_loops loops = {};
	struct hot_loop *sorted;

	inquiry__for_each_site(site, inquiry) {
		const struct site_part *own = set__find(&cause->counts.sites, site);
		bool is_early = access_site__is_known_early(site);
		struct instruction code = access_site__index_load(site);
		const struct frame *line;
		struct hot_loop *loop;

		if (site->key.source != cause->counts.source || site->loop.prefetches ||
		    !(own || (is_early && cost__lost(site->cost) >= 1)) ||
		    access_site__overlaps(site, inquiry) || !access_site__is_editable(site))
			continue;
		line = is_early ? frames__own(instruction__frames(code)) :
				  access_site__line(site, &code);
		loop = set__count(&loops, line->source ?: line->label,
				  own ? own->member.samples : cost__lost(site->cost), 0);
		inquiry->failed |= !loop;
		if (!loop)
			break;
		if (own)
			loop->main = busier(loop->main, site);
		else
			loop->other = busier(loop->other, site);
		loop->own += own ? own->member.samples : 0;
		loop->presence += site->pace ? site->presence : 0;
	}
	sorted = set__by_samples(&loops);
	inquiry->failed |= !sorted;
	set__clear(&loops.set);
	return sorted;
}

const char *access_site__prefetch_call(const struct access_site *site)
{
	struct instruction code;
	const struct frame *line = access_site__line(site, &code);
	const char *suffix = frame__suffix(line);

	if (!strcmp(suffix, ".go") || frame__is_fortran(line) ||
	    binary__is_jit(map__dso(code.map)))
		return NULL;
	return strcmp(suffix, ".rs") ? "__builtin_prefetch()" : "_mm_prefetch()";
}

/* Reading ahead only moves the wait, if the CPU's prefetcher does not keep up with the indexes. */
static bool waits_for_index(const struct inquiry *inquiry, const struct access_site *site)
{
	double lost = 0;

	inquiry__for_each_site(other, inquiry) {
		if (other->key.source == site->key.source &&
		    other->key.binary == site->key.binary &&
		    other->key.ip == site->loop.index_load && access_site__sweeps(other))
			lost += cost__lost(other->cost);
	}
	return lost >= MINOR_PART * cost__lost(site->cost);
}

/* The @nr @loops are the hottest, and the first stands for all. */
static int advise_reading_ahead(struct inquiry *inquiry, struct cause *cause,
				const struct hot_loop *loops, int nr)
{
	const struct access_site *site = loops->main, *other = loops->other;
	struct strbuf more = STRBUF_INIT;
	const char *name = NULL;
	int err = 0;

	/* A second miss hides behind the first, so its own time says little about it. */
	if (other && inquiry__data_of(inquiry, other) != inquiry__data_of(inquiry, site))
		name = pointer_name__text(access_site__pointer(other, inquiry->recording));
	/* Only a loop that keeps a pace is known to go far. */
	if (!site->pace)
		err = strbuf_addstr(&more, " If the loop is shorter, prefetch all before it starts.");
	if (!err && name)
		err = strbuf_addf(&more, " Prefetch that of %s too.", name);
	if (!err && waits_for_index(inquiry, site))
		err = strbuf_addstr(&more, " Prefetch the indexes too, 2K ahead.");
	for (int i = 1; i < nr && !err; i++)
		err = strbuf_addf(&more, "%s %s%s", i == 1 ? " Likewise at" : i < nr - 1 ? "," : " and",
				  loops[i].key, i < nr - 1 ? "" : ".");
	cause__advise(cause, "prefetch",
		      "At %s, read the index %d iterations ahead%s, and prefetch its element with %s.%s",
		      loops->key, distance(inquiry, loops),
		      ends_soon(site) ? ", past the inner loop's end" : "",
		      access_site__prefetch_call(site), more.buf);
	strbuf_release(&more);
	return err;
}

static void advise(struct inquiry *inquiry, struct cause *cause, const struct hot_loop *loops,
		   int nr)
{
	const char *call = access_site__prefetch_call(loops->main);
	const char *how = call ?: "loads that only go into a dummy sum";

	if (loops->main->pattern == PATTERN_SKIPPING)
		cause__advise(cause, "prefetch",
			      "In the outer loop, prefetch the start of the piece that is %d iterations ahead, with %s.",
			      distance(inquiry, loops), how);
	else if (call && access_site__is_known_early(loops->main))
		inquiry->failed |= !!advise_reading_ahead(inquiry, cause, loops, nr);
	else	/* A plain load holds up all that follows it, so those need a loop of their own. */
		cause__advise(cause, "prefetch",
			      "If the next keys are known, do up to %d lookups at a time: first prefetch them all with %s, then use them.",
			      distance(inquiry, loops), how);
}

bool cause__advise_prefetch(struct inquiry *inquiry, struct cause *cause)
{
	struct hot_loop *loops = find_loops(inquiry, cause);
	double reach = 0, own = 0;
	int nr = 0;
	bool pays;

	for (struct hot_loop *loop = loops; loop && loop->member.samples && nr < MAX_LOOPS;
	     loop++) {
		if (!loop->main ||
		    (nr && loop->member.samples < MINOR_PART * loops->member.samples))
			continue;
		reach += loop->member.samples;
		own += loop->own;
		loops[nr++] = *loop;
	}
	pays = nr && 100 * reach >= WORTHY_PERCENT * cause->counts.source->period &&
	       own >= MIN_REACH * cause->counts.period;
	if (pays)
		advise(inquiry, cause, loops, nr);
	free(loops);
	return pays;
}
