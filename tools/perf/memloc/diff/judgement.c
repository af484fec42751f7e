// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "memloc/diff/change.h"
#include "memloc/diff/judgement.h"
#include "memloc/diff/trial.h"
#include "memloc/read/filter.h"
#include "memloc/read/heap_reader.h"
#include "memloc/views/describe_alloc.h"

/* The library of --heap takes cache from the program, which costs up to this part of its time. */
#define HEAP_DISTURBS		0.2
/* Busy neighbours can push the data out of L3, and so cause this part of the wait for it. */
#define NEIGHBOURS_DISTURB	0.6

static const char *per_unit_words(double work)
{
	return work ? " for a unit of work" : "";
}

static enum gate_result add_gate(struct report *report, double limit, enum gate_result result,
				 const char *remark)
{
	static const char * const keys[] = { "passed", "unknown", "failed" };

	value__text(report->summary, "gate", limit < 0 ? NULL : keys[result]);
	if (limit < 0)
		return GATE_PASSED;
	if (result == GATE_UNKNOWN)
		value__textf(report->overview, "Gate", "Cannot tell, which is no pass: %s.",
			     remark);
	else
		value__textf(report->overview, "Gate",
			     "%s slower by more than %g%% beyond the noise%s.",
			     result == GATE_FAILED ? "Failed:" : "Passed: not", 100 * limit,
			     remark);
	return result;
}

static void show_verdict(struct report *report)
{
	value__text(report->overview, "Verdict", value__text_at(report->summary, "verdict"));
}

/* Returns whether there is a reason why @run cannot stand for its work, and adds it as verdict. */
static bool refuse_run(struct value *summary, const struct run *run)
{
	const struct run_fact *fact = &run->recording->run;
	bool was_stopped = fact->end == RUN_WINDOW ||
			   (fact->end == RUN_KILLED &&
			    (fact->status == SIGINT || fact->status == SIGTERM));

	if (run->recording->cut_short)
		value__textf(summary, "verdict",
			     "Not comparable: %s was cut short, so part of its run is missing. Record it again.",
			     run->name);
	else if (was_stopped && !run->work)
		value__textf(summary, "verdict",
			     "Not comparable: %s was ended by the clock or by a signal, not by its work. Say how much each run did, such as its requests, with --work OLD,NEW.",
			     run->name);
	else if (time_spans__stop_early(&run->recording->filter->times) && !run->work)
		value__textf(summary, "verdict",
			     "Not comparable: --time ends %s by the clock, not by its work. Leave out the stop, give --phase, or say how much each did in that time with --work OLD,NEW.",
			     run->name);
	else if (fact->end == RUN_KILLED && !was_stopped)
		value__textf(summary, "verdict",
			     "Not comparable: the command of %s was killed by signal %d (%s). Record a run that finishes.",
			     run->name, (int)fact->status, strsignal(fact->status));
	else if (fact->end == RUN_EXITED && fact->status)
		value__textf(summary, "verdict",
			     "Not comparable: the command of %s failed with exit status %d. Record a run that exits with 0.",
			     run->name, (int)fact->status);
	else
		return false;
	return true;
}

/* Filters apply only to samples. Page faults and breakpoints cost much time to record. */
static bool has_real_time(const struct run *run)
{
	const struct recording *recording = run->recording;

	return recording->run.cpu > recording__overhead(recording) &&
	       !value__find(run->summary, "filter") && source__measures_cost(run->source) &&
	       (source__measures_time(run->source) || !recording->heap->was_recorded);
}

static struct cost run__cost(const struct run *run, bool is_real)
{
	const struct recording *recording = run->recording;
	struct cost cost = { .samples = run->source->samples };

	if (is_real) {
		cost.period = recording->run.cpu - recording__overhead(recording);
	} else {
		cost.period = run->source->period;
		cost.sample_period = source__sample_period(run->source);
	}
	return cost__per_unit(cost, run->work);
}

static double run__field(const struct run *run, const char *key)
{
	const struct value *field = value__find(run->summary, key);

	return field ? field->real : 0;
}

static double run__unsampled(const struct run *run)
{
	return run__per_unit(run, run__field(run, "unsampled_seconds") * NSEC_PER_SEC);
}

/**
 * struct doubt - What can have changed the time, other than the program and the usual noise.
 * @size: How much of the change all of it can explain.
 * @largest: The most that one cause can.
 * @cause: That cause.
 */
struct doubt {
	double		size, largest;
	const char	*cause;
};

static void doubt__add(struct doubt *doubt, double size, const char *cause)
{
	doubt->size += fmax(size, 0);
	if (size > doubt->largest) {
		doubt->largest = size;
		doubt->cause = cause;
	}
}

static struct doubt find_doubt(const struct run *slow, const struct run *fast, bool is_real)
{
	const struct run_fact *fact = &slow->recording->run;
	double load = fact->wall ? fmin((double)fact->neighbours / fact->wall, 1) : 0;
	double wait = run__field(slow, "memory_bound_percent") / 100 * slow->source->period;
	struct doubt doubt = {};

	doubt__add(&doubt, NEIGHBOURS_DISTURB * load * run__per_unit(slow, wait),
		   "other programs that kept the machine busy");
	doubt__add(&doubt, HEAP_DISTURBS *
		   (run__per_unit(slow, recording__overhead(slow->recording)) -
		    run__per_unit(fast, recording__overhead(fast->recording))),
		   "what --heap does to the caches");
	if (!is_real)
		doubt__add(&doubt, run__unsampled(fast), "the time that has no samples");
	return doubt;
}

static void add_wall(struct report *report, const struct run runs[NR_SIDES])
{
	struct value *out = report->summary;
	double old = run__per_unit(&runs[OLD], runs[OLD].recording->run.wall);
	double new = run__per_unit(&runs[NEW], runs[NEW].recording->run.wall);
	bool heap = runs[OLD].recording->heap->was_recorded ||
		    runs[NEW].recording->heap->was_recorded;

	value__known_if(value__seconds(out, "old_wall_seconds", old), old);
	value__known_if(value__seconds(out, "new_wall_seconds", new), new);
	value__percent(out, "wall_change_percent", new - old, new ? old : 0);
	if (old && new)
		value__textf(report->overview, "Wall time", "%s -> %s%s%s%s", duration(old).text,
			     duration(new).text, per_unit_words(runs[OLD].work),
			     value__find(runs[OLD].summary, "filter") ? ", of the whole runs" : "",
			     heap ? ", with the cost of --heap" : "");
}

static void add_verdict(struct value *summary, const struct run *new,
			const struct cost cost[NR_SIDES], bool is_real, const struct doubt *doubt)
{
	double size = change__size(cost), percent = 100 * size / cost[OLD].period;
	bool beyond_noise = change__is_significant(cost);
	bool unclear = beyond_noise && fabs(size) <= change__noise(cost) + doubt->size;
	const char *title = !beyond_noise ? "Within noise" : unclear ? "Unclear" : NULL;
	int decimals = new->work ? 3 : 0;

	if (!is_real && !source__measures_time(new->source)) {
		value__textf(summary, "verdict",
			     "%s: %s went from about %.*f to %.*f%s (%+.0f%%). That is no measure of time.",
			     title ?: size < 0 ? "Fewer" : "More", source__event(new->source),
			     decimals, cost[OLD].period, decimals, cost[NEW].period,
			     per_unit_words(new->work), percent);
		return;
	}
	value__textf(summary, "verdict",
		     "%s: %sCPU time went from %s to %s%s (%+.0f%%)%s%s. That is one run each; for proof, use perf mem diff --run OLD --run NEW",
		     title ?: size < 0 ? "Faster" : "Slower", is_real ? "" : "sampled ",
		     duration(cost[OLD].period).text, duration(cost[NEW].period).text,
		     per_unit_words(new->work), percent, unclear ? ", which may be due to " : "",
		     unclear ? doubt->cause : "");
}

/* The length of a run that was ended from outside says nothing of the program. */
static enum gate_result judge_wall(const struct run runs[NR_SIDES], double limit, double doubt)
{
	const struct run *new = &runs[NEW];
	struct cost wall[NR_SIDES] = {};
	double excess;

	for (int side = OLD; side < NR_SIDES; side++) {
		const struct run_fact *fact = &runs[side].recording->run;

		if (fact->end != RUN_EXITED || !fact->wall)
			return GATE_PASSED;
		wall[side].period = run__per_unit(&runs[side], fact->wall);
	}
	excess = change__size(wall) - change__noise(wall) - limit * wall[OLD].period;
	/* It may have waited for a CPU while others ran, and for the library of --heap. */
	doubt += run__per_unit(new, new->recording->run.neighbours +
				    recording__overhead(new->recording));
	return excess > doubt ? GATE_FAILED : excess > 0 ? GATE_UNKNOWN : GATE_PASSED;
}

enum gate_result judge_recordings(struct report *report, const struct run runs[NR_SIDES],
				  double limit)
{
	bool is_real = has_real_time(&runs[OLD]) && has_real_time(&runs[NEW]);
	bool is_time = is_real || source__measures_time(runs[NEW].source);
	const struct cost cost[NR_SIDES] = {
		run__cost(&runs[OLD], is_real), run__cost(&runs[NEW], is_real)
	};
	double size = change__size(cost), excess;
	struct doubt doubt = {};
	enum gate_result wall;
	struct value *summary = report->summary;
	bool refused = refuse_run(summary, &runs[NEW]) || refuse_run(summary, &runs[OLD]);

	if (is_time)
		doubt = find_doubt(&runs[size < 0 ? OLD : NEW], &runs[size < 0 ? NEW : OLD],
				   is_real);
	if (!refused)
		add_verdict(summary, &runs[NEW], cost, is_real, &doubt);
	show_verdict(report);
	change__describe(cost, is_time, runs[NEW].work, summary);
	value__flag(summary, "comparable", !refused);
	value__percent(summary, "change_percent", size, refused ? 0 : cost[OLD].period);
	value__known_if(value__flag(summary, "significant",
				    fabs(size) > change__noise(cost) + doubt.size), !refused);
	add_wall(report, runs);

	if (refused)
		return add_gate(report, limit, GATE_UNKNOWN, "the runs are not comparable");
	if (!is_time)
		return add_gate(report, limit, GATE_UNKNOWN, "the recordings do not measure time");
	if (!runs[OLD].recording->run.end || !runs[NEW].recording->run.end)
		return add_gate(report, limit, GATE_UNKNOWN,
				"a recording does not say how its run ended");
	excess = size - change__noise(cost) - limit * cost[OLD].period;
	if (excess > doubt.size)
		return add_gate(report, limit, GATE_FAILED, "");
	wall = is_real ? judge_wall(runs, limit, doubt.size) : GATE_PASSED;
	if (wall == GATE_FAILED)
		return add_gate(report, limit, wall, ", by the wall clock");
	if (wall == GATE_UNKNOWN)
		return add_gate(report, limit, wall,
				"by the wall clock it is slower by more than the limit, which may be due to other programs or to --heap");
	if (excess + (is_real ? 0 : run__unsampled(&runs[NEW])) > 0)
		return add_gate(report, limit, GATE_UNKNOWN,
				"it may be slower by more than the limit");
	return add_gate(report, limit, GATE_PASSED, "");
}

static struct words went_words(struct contender *new, enum measure measure)
{
	struct words words;

	scnprintf(words.text, sizeof(words.text), "from %s to %s%s, %s",
		  duration(contender__old(new, measure)).text,
		  duration(contender__new(new, measure)).text, per_unit_words(new->work),
		  interval_words(&new->result[measure]).text);
	return words;
}

static const char *trial_title(const struct contender *new)
{
	const struct interval *cpu = &new->result[MEASURE_CPU], *wall = &new->result[MEASURE_WALL];
	bool changed = interval__excludes(cpu, 0);

	if (contender__waits_differently(new) && (!changed || cpu->change * wall->change < 0))
		return wall->change < 0 ? "Faster by the wall clock" : "Slower by the wall clock";
	return !changed ? "Within noise" : cpu->change < 0 ? "Faster" : "Slower";
}

enum gate_result judge_trial(struct report *report, struct contender *new, double limit)
{
	const struct interval *cpu = &new->result[MEASURE_CPU];
	struct value *summary = report->summary;
	bool at_limit = !strcmp(new->stopped_by, "limit");

	value__textf(summary, "verdict", "%s: CPU time went %s, and wall time %s.",
		     trial_title(new), went_words(new, MEASURE_CPU).text,
		     went_words(new, MEASURE_WALL).text);
	show_verdict(report);
	value__flag(summary, "comparable", true);
	contender__describe(new, summary);
	value__textf(report->overview, "Peak memory", "%s -> %s, %s",
		     amount_words(contender__old(new, MEASURE_PEAK), 1024).text,
		     amount_words(contender__new(new, MEASURE_PEAK), 1024).text,
		     interval_words(&new->result[MEASURE_PEAK]).text);
	value__textf(report->overview, "Runs",
		     "%u of each, in turns and with no recorder; the intervals are %.0f%% ones.%s",
		     new->runs, 100 - 100 * FALSE_ALARMS,
		     at_limit ? " That is the limit: for narrower ones, ask for more with -r." : "");

	if (contender__exceeds(new, limit))
		return add_gate(report, limit, GATE_FAILED, "");
	if (fmax(cpu->change, new->result[MEASURE_WALL].change) > limit)
		return add_gate(report, limit, GATE_UNKNOWN,
				"it seems slower by more than the limit, but the runs are too few or too noisy. Ask for more with -r");
	return add_gate(report, limit, GATE_PASSED,
			cpu->high > limit ? ", though the interval does not rule that out" : "");
}
