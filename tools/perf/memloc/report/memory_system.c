// SPDX-License-Identifier: GPL-2.0
/* What a verdict rests on: the caches of the recorded machine, and the speed of its memory. */
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/estimate/access_site.h"
#include "memloc/read/recording.h"
#include "memloc/report/memory_system.h"
#include "memloc/views/describe_alloc.h"

#define GB	1e9

static const char * const level_names[NR_LEVELS] = { "l1", "l2", "l3", "dram" };

static const struct {
	const char *name, *words;
} origins[] = {
	[CACHE_REPORTED] = { "reported", "" },
	[CACHE_UNCHECKED] = { "unchecked", " (unchecked)" },
	[CACHE_CONFIRMED] = { "confirmed", "" },
	[CACHE_MEASURED] = { "measured", " (measured)" },
	[CACHE_GIVEN] = { "given", " (given)" },
};

static int describe_cache(const struct caches *caches, enum memory_level level, struct value *out,
			  struct strbuf *words)
{
	u64 smallest = caches__of(caches, 0, level).size, largest = smallest;
	int nr = caches__count(caches, level);

	for (int cpu = 1; cpu < caches->nr_cpus; cpu++) {
		smallest = min(smallest, caches__of(caches, cpu, level).size);
		largest = max(largest, caches__of(caches, cpu, level).size);
	}
	value__size(out, "size", largest);
	value__known_if(value__bytes(out, "smallest_size", smallest), largest);
	value__known_if(value__count(out, "count", nr), nr);
	value__text(out, "origin", largest ? origins[caches->origin[level]].name : NULL);
	if (!largest)
		return 0;
	return strbuf_addf(words, "%sL%d %s%s%s%s", words->len ? ", " : "", level + 1,
			   smallest < largest ? amount_words(smallest, 1024).text : "",
			   smallest < largest ? " to " : "", amount_words(largest, 1024).text,
			   origins[caches->origin[level]].words);
}

static void describe_speed(const struct memory_speed *speed, struct value *out)
{
	for (int level = 0; level < NR_LEVELS; level++) {
		struct value *each = value__record(out, level_names[level]);

		value__ratio(each, "latency_ns", speed->latency[level], 1000);
		value__bytes(each, "bytes_per_second", speed->bandwidth[level]);
		value__known_if(each, speed->latency[level]);
	}
	value__size(out, "all_threads_bytes_per_second", speed->all_threads);
}

static int compare_sweep(const struct access_site *sweep, const struct memory_speed *speed,
			 struct strbuf *words)
{
	enum memory_level level = sweep->level == COST_L3 ? LEVEL_L3 : LEVEL_DRAM;
	int err;

	if (sweep->copies)
		err = strbuf_addstr(words, "The kernel's copying cannot be timed.");
	else if (!sweep->bytes_per_second)
		err = strbuf_addstr(words, "The main sweep goes round its data too fast to be timed.");
	else if (sweep->streams > 1)
		err = strbuf_addf(words, "The main sweep moves %.1f GB/s, as one of %u streams in its loop.",
				  sweep->bytes_per_second / GB, sweep->streams);
	else
		err = strbuf_addf(words, "The main sweep moves %.1f GB/s.",
				  sweep->bytes_per_second / GB);

	if (err || !speed->bandwidth[level])
		return err;
	err = strbuf_addf(words, " One thread can read %.0f GB/s from %s",
			  speed->bandwidth[level] / GB, level == LEVEL_L3 ? "L3" : "DRAM");
	if (!speed->all_threads)
		return err ?: strbuf_addstr(words, "; 'perf mem probe --bandwidth' measures all threads.");
	return err ?: strbuf_addf(words, ", and all threads %.0f GB/s from DRAM.",
				  speed->all_threads / GB);
}

void report__add_memory_system(struct report *report, const struct recording *recording,
			       const struct access_site *sweep, bool shown)
{
	struct value *caches = value__record(report->summary, "caches");
	struct strbuf words = STRBUF_INIT;
	int err = 0;

	if (sweep && shown) {
		err = compare_sweep(sweep, &recording->hardware.speed, &words);
		value__text(report->overview, "Bandwidth", words.buf);
		strbuf_release(&words);
	}
	for (int level = 0; !err && level < NR_CACHE_LEVELS; level++)
		err = describe_cache(&recording->caches, level,
				     value__record(caches, level_names[level]), &words);
	if (value__require(caches, !err) && shown)
		value__text(report->overview, "Caches", words.buf);
	strbuf_release(&words);
	describe_speed(&recording->hardware.speed, value__record(report->summary, "memory_speed"));
}
