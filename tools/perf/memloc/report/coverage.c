// SPDX-License-Identifier: GPL-2.0
/* The run's real time, and how much of it the samples do not cover, by cause. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/strbuf.h"
#include "memloc/read/heap_reader.h"
#include "memloc/read/recording.h"
#include "memloc/report/coverage.h"
#include "memloc/views/value.h"

/* Text mentions a time from this share of the run on. Any run misses a few milliseconds. */
#define NOTABLE_SHARE	0.1
#define NOTABLE_NS	(10 * NSEC_PER_MSEC)
#define CAUSE_SHARE	0.02

enum gap { GAP_LOST, GAP_KERNEL, GAP_SHORT_THREADS, GAP_OTHER, NR_GAPS };

static const char * const gap_keys[NR_GAPS] = { "lost", "kernel", "short_threads", "other" };

static void add_run(const struct recording *recording, struct value *summary,
		    struct value *overview)
{
	static const char * const ends[] = { NULL, "exit", "signal", "window" };
	const struct run_fact *run = &recording->run;
	struct value *out = value__record(summary, "run");

	value__text(out, "ended_by", run->end < ARRAY_SIZE(ends) ? ends[run->end] : NULL);
	value__known_if(value__count(out, "exit_status", run->status), run->end == RUN_EXITED);
	value__known_if(value__count(out, "signal", run->status), run->end == RUN_KILLED);
	value__known_if(value__seconds(out, "wall_seconds", run->wall), run->wall);
	value__known_if(value__seconds(out, "cpu_seconds", run->cpu), run->cpu);
	value__known_if(value__seconds(out, "user_seconds", run->cpu - run->system), run->cpu);
	value__known_if(value__seconds(out, "system_seconds", run->system), run->cpu);
	value__known_if(value__seconds(out, "neighbour_seconds", run->neighbours), run->cpu);

	if (run->end == RUN_KILLED)
		value__textf(overview, "Run", "The command was killed by signal %d (%s).",
			     (int)run->status, strsignal(run->status));
	else if (run->end == RUN_EXITED && run->status)
		value__textf(overview, "Run", "The command exited with status %d.",
			     (int)run->status);
}

/* Each cause takes what it can explain, the surest first. */
static void share_out(const struct recording *recording, u64 unsampled, u64 gaps[NR_GAPS])
{
	const struct run_fact *run = &recording->run;
	const u64 most[NR_GAPS] = {
		[GAP_LOST] = recording->lost * run->period,
		[GAP_KERNEL] = run->user_only ? run->system : run->cpu - run->timed,
		/* A thread's timer starts from a full period. */
		[GAP_SHORT_THREADS] = run->ended_threads * run->period,
		[GAP_OTHER] = unsampled,
	};

	for (int gap = 0; gap < NR_GAPS; gap++) {
		gaps[gap] = min(most[gap], unsampled);
		unsampled -= gaps[gap];
	}
}

static const char *gap__words(enum gap gap, const struct recording *recording)
{
	const struct source *source = recording->sources;

	if (gap == GAP_LOST)
		return "in samples that were lost";
	if (gap == GAP_KERNEL)
		return recording->run.user_only ? "in the kernel, which root can sample" :
						  "in the kernel, as threads and processes ended";
	if (gap == GAP_SHORT_THREADS)
		return "in short threads, which end between two samples (try a higher -F)";
	if (source && source->sampled_ops &&
	    source->sampled_ops != (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		return "in the accesses that -t left out";
	return recording->detached ? "in setuid programs" :
	       recording->throttled ? "while the kernel throttled the timer" :
				      "with the timer held up, as by a hypervisor";
}

static void add_unsampled(const struct recording *recording, u64 sampled, struct value *summary,
			  struct value *overview)
{
	const struct run_fact *run = &recording->run;
	u64 unsampled = run->cpu - min(sampled, run->cpu), gaps[NR_GAPS];
	u64 whole = run->cpu - min(recording__overhead(recording), sampled);
	bool known = run->cpu && run->period;
	struct strbuf words = STRBUF_INIT;
	const char *separator = ":";
	struct value *causes;

	value__known_if(value__seconds(summary, "unsampled_seconds", unsampled), known);
	causes = value__record(summary, "unsampled");
	value__known_if(causes, known);
	share_out(recording, unsampled, gaps);
	for (int gap = 0; gap < NR_GAPS; gap++)
		value__seconds(causes, gap_keys[gap], gaps[gap]);
	if (!known || unsampled < NOTABLE_NS || unsampled < NOTABLE_SHARE * whole)
		return;

	strbuf_addf(&words, "%.0f%% of the run's %s of CPU time is in no share",
		    100.0 * unsampled / whole, duration(whole).text);
	for (int gap = 0; gap < NR_GAPS; gap++) {
		if (gaps[gap] < CAUSE_SHARE * whole)
			continue;
		strbuf_addf(&words, "%s %s %s", separator, duration(gaps[gap]).text,
			    gap__words(gap, recording));
		separator = ";";
	}
	value__textf(overview, "Unsampled", "%s.", words.buf);
	strbuf_release(&words);
}

void describe_coverage(const struct recording *recording, struct value *summary,
		       struct value *overview)
{
	u64 overhead = recording__overhead(recording), sampled = overhead;

	recording__for_each_source(source, recording)
		sampled += source__measures_time(source) ? source->unfiltered_period : 0;
	add_run(recording, summary, overview);
	add_unsampled(recording, sampled, summary, overview);

	value__known_if(value__seconds(summary, "overhead_seconds", overhead),
			recording->heap->was_recorded && sampled);
	if (overhead && overhead >= CAUSE_SHARE * sampled)
		value__textf(overview, "Overhead", "--heap took another %s, which is in no figure.",
			     duration(overhead).text);
}
