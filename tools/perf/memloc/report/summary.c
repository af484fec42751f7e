// SPDX-License-Identifier: GPL-2.0
/* What the samples measure, how many could be used, and why the others could not. */
#include <inttypes.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/aggregate/rows.h"
#include "memloc/read/binaries.h"
#include "memloc/read/filter.h"
#include "memloc/report/coverage.h"
#include "memloc/report/summary.h"
#include "memloc/report/verdict.h"

struct reason {
	const char *key, *words;
};

static const struct reason addr_reasons[TIMER_ADDR_MAX] = {
	[TIMER_ADDR_STALLED]		= { "stalled", "stalled on" },
	[TIMER_ADDR_CHASED]		= { "chased", "inferred as next in a pointer chase" },
	[TIMER_ADDR_UPCOMING]		= { "upcoming", "about to be accessed" },
	[TIMER_ADDR_KERNEL]		= { "fault", "in a page fault" },
	[TIMER_ADDR_RELOADED]		= { "reloaded", "inferred from a pointer read again" },
};

static const struct reason no_addr_reasons[TIMER_ADDR_MAX] = {
	[TIMER_ADDR_NO_OPERAND]		= { "no_operand", "no memory operand" },
	[TIMER_ADDR_KERNEL]		= { "kernel", "in the kernel" },
	[TIMER_ADDR_SEGMENT]		= { "segment", "thread-local (fs/gs)" },
	[TIMER_ADDR_GATHER]		= { "gather", "gather or scatter" },
	[TIMER_ADDR_32BIT]		= { "32bit", "32-bit code" },
	[TIMER_ADDR_OVERWRITTEN]	= { "overwritten", "register overwritten" },
	[TIMER_ADDR_BRANCHED]		= { "branched", "after a branch" },
	[TIMER_ADDR_NO_CODE]		= { "no_code", "code unreadable" },
	[TIMER_ADDR_CODE_CHANGED]	= { "code_changed", "code changing" },
	[TIMER_ADDR_UNDECODABLE]	= { "undecodable", "instruction uncertain" },
	[TIMER_ADDR_UNMAPPED]		= { "no_mapping", "in no mapping" },
	[TIMER_ADDR_COPIED]		= { "copied", "copied by the kernel" },
};

static const struct reason phys_reasons[TIMER_PHYS_MAX] = {
	[TIMER_PHYS_ABSENT]	= { "absent", "page not in memory" },
	[TIMER_PHYS_CHANGED]	= { "changed", "mapping changed" },
	[TIMER_PHYS_EXITED]	= { "exited", "process ended" },
	[TIMER_PHYS_LATE]	= { "late", "looked up too late" },
	[TIMER_PHYS_FAULTING]	= { "faulting", "too many page faults to watch" },
	[TIMER_PHYS_DENIED]	= { "denied", "pagemap denied" },
};

static const struct reason not_given = { "not_given", "not given by the event" };

/* Samples that are counted by reason, as fields and as one sentence. */
struct breakdown {
	const char		*key, *label;
	const struct reason	*reasons;
	const u64		*counts;
	size_t			nr_reasons;
	u64			total;
};

static void add_breakdown(const struct breakdown *of, struct value *out, struct value *overview)
{
	struct value *fields = value__record(out, of->key);
	struct strbuf words = STRBUF_INIT;
	u64 rest = of->total;
	u32 done = 0;

	while (rest) {
		const struct reason *reason = &not_given;
		size_t largest = 0;
		u64 count = 0;

		for (size_t i = 0; i < of->nr_reasons; i++) {
			if (of->reasons[i].key && !(done & 1 << i) && of->counts[i] > count) {
				largest = i;
				count = of->counts[i];
				reason = &of->reasons[i];
			}
		}
		done |= 1 << largest;
		count = min(count ?: rest, rest);
		rest -= count;
		value__count(fields, reason->key, count);
		strbuf_addf(&words, "%" PRIu64 " %s%s", count, reason->words, rest ? ", " : "");
	}
	if (words.len)
		value__text(overview, of->label, words.buf);
	strbuf_release(&words);
}

static void add_reasons(const struct source *source, struct value *out, struct value *overview)
{
	bool asked_phys = source->sample_type & PERF_SAMPLE_PHYS_ADDR;
	u64 with[TIMER_ADDR_MAX], without[TIMER_ADDR_MAX];

	/* Of the samples in the kernel, those in a page fault can have an address. */
	memcpy(with, source->by_addr_reason, sizeof(with));
	memcpy(without, source->by_addr_reason, sizeof(without));
	with[TIMER_ADDR_KERNEL] = source->kind == SOURCE_TIMER ? source->with_address : 0;
	for (int how = 0; source->kind == SOURCE_TIMER && how < TIMER_ADDR_MAX; how++) {
		if (timer_addr__has_address(how))
			with[TIMER_ADDR_KERNEL] -= min(with[how], with[TIMER_ADDR_KERNEL]);
	}
	without[TIMER_ADDR_KERNEL] -= min(with[TIMER_ADDR_KERNEL], without[TIMER_ADDR_KERNEL]);

	add_breakdown(&(struct breakdown){
		"addresses", "Addresses", addr_reasons, with, TIMER_ADDR_MAX,
		source->kind == SOURCE_TIMER ? source->with_address : 0 }, out, overview);
	add_breakdown(&(struct breakdown){
		"without_address", "No address", no_addr_reasons, without,
		TIMER_ADDR_MAX, source->samples - source->with_address },
		out, overview);
	add_breakdown(&(struct breakdown){
		"without_phys", "No physical", phys_reasons, source->by_phys_reason,
		TIMER_PHYS_MAX, asked_phys ? source->with_address - source->with_phys : 0 },
		out, overview);
}

static void add_counts(const struct source *source, struct value *out, struct value *overview)
{
	struct strbuf words = STRBUF_INIT;

	value__count(out, "samples", source->samples);
	value__count(out, "with_address", source->with_address);
	value__count(out, "assumed", source->assumed);
	value__count(out, "with_phys", source->with_phys);
	value__count(out, "unmapped", source->unmapped);
	value__known_if(value__count(out, "weight", source->weight), source->weight);

	strbuf_addf(&words, "%" PRIu64, source->samples);
	if (source->samples)
		strbuf_addf(&words, ", of which %" PRIu64 " (%.1f%%) have a data address",
			    source->with_address, 100.0 * source->with_address / source->samples);
	if (source->samples && (source->sample_type & PERF_SAMPLE_PHYS_ADDR))
		strbuf_addf(&words, " and %" PRIu64 " a physical one", source->with_phys);
	if (source->weight)
		strbuf_addf(&words, "; total weight %" PRIu64, source->weight);
	value__text(overview, "Samples", words.buf);
	strbuf_release(&words);
}

static void add_seconds(const struct source *source, struct value *out)
{
	value__known_if(value__seconds(out, "seconds", source ? source->period : 0),
			source && source__measures_time(source));
}

static void add_source(const struct source *source, struct value *out, struct value *overview)
{
	value__text(out, "event", source__event(source));
	value__text(out, "source", source__kind_name(source));
	value__text(out, "measures", source__measures(source));
	add_seconds(source, out);
	if (source->gives_addresses)
		value__textf(overview, "Source", "%s (%s): %s", source__kind_name(source),
			     source__event(source), source__measures(source));
	else
		value__text(overview, "Source", source__event(source));
	add_counts(source, out, overview);
	add_reasons(source, out, overview);
}

/* Counts of records over all events. Weights are measures, so they are not added. */
static void add_totals(const struct recording *recording, struct value *summary)
{
	const struct source *main = recording->main_source;
	struct source all = {};
	int weighted = 0;

	recording__for_each_source(source, recording) {
		all.samples += source->samples;
		all.with_address += source->with_address;
		all.assumed += source->assumed;
		all.with_phys += source->with_phys;
		all.unmapped += source->unmapped;
		all.weight += source->weight;
		weighted += !!source->weight;
	}
	if (weighted > 1)
		all.weight = 0;
	value__text(summary, "source", main ? source__kind_name(main) : NULL);
	value__text(summary, "measures", main ? source__measures(main) : NULL);
	add_seconds(main, summary);
	add_counts(&all, summary, NULL);
}

static void assume(struct value *fields, struct strbuf *words, const char *key,
		   const char *sentence)
{
	value__text(fields, key, sentence);
	strbuf_addf(words, "%s%s", words->len ? " " : "", sentence);
}

/* What a report takes for granted, because its recording cannot show it. */
static void add_assumptions(const struct recording *recording, struct value *summary,
			    struct value *overview)
{
	struct value *fields = value__record(summary, "assumptions");
	struct strbuf words = STRBUF_INIT;
	u64 addresses = 0, assumed = 0;
	char sentence[256];

	recording__for_each_source(source, recording) {
		addresses += source->with_address;
		assumed += source->assumed;
	}
	if (assumed) {
		snprintf(sentence, sizeof(sentence),
			 "For %" PRIu64 " address%s (%.1f%%), that a loop went on, or that a pointer or the code had not changed when it was read.",
			 assumed, assumed > 1 ? "es" : "", 100.0 * assumed / addresses);
		assume(fields, &words, "addresses", sentence);
	}
	if (addresses && !recording->sees_moves)
		assume(fields, &words, "mappings",
		       "That mremap() put no memory in the place of other memory; only root's 'perf mem record' traces it.");
	if (recording->sources && !recording->binaries->identified)
		assume(fields, &words, "binaries",
		       "That no binary was replaced before perf read it; --buildid-mmap rules that out.");
	if (words.len)
		value__text(overview, "Assumed", words.buf);
	strbuf_release(&words);
}

static void add_losses(const struct recording *recording, struct value *summary,
		       struct value *overview)
{
	u64 lost = recording->lost;

	value__count(summary, "lost", lost);
	value__count(summary, "throttled", recording->throttled);
	value__count(summary, "filtered", recording->filtered);
	value__flag(summary, "cut_short", recording->cut_short);
	value__count(summary, "skipped_records", recording->skipped_records);
	if (recording->throttled > 1)
		value__textf(overview, "Lost", "%" PRIu64 " samples; throttled %" PRIu64 " times",
			     lost, recording->throttled);
	else
		value__textf(overview, "Lost", "%" PRIu64 " samples; %s", lost,
			     recording->throttled ? "throttled once" : "never throttled");
}

static void add_filter(const struct recording *recording, struct value *summary,
		       struct value *overview, struct value *notes)
{
	struct strbuf options = STRBUF_INIT, why = STRBUF_INIT;
	bool any_passed = false;

	recording__for_each_source(source, recording)
		any_passed |= source->samples > 0;
	filter__describe(recording->filter, &options);
	value__text(summary, "filter", options.len ? options.buf : NULL);
	if (options.len)
		value__textf(overview, "Filtered", "%" PRIu64 " samples are left out by %s",
			     recording->filtered, options.buf);
	if (recording->filtered && !any_passed && !filter__explain(recording->filter, &why))
		value__text(notes, NULL, why.buf);
	strbuf_release(&options);
	strbuf_release(&why);
}

static void add_notes(const struct recording *recording, struct value *notes)
{
	if (recording->cut_short)
		value__text(notes, NULL, "The recording was cut short. This is the part that is left.");
	recording__for_each_source(source, recording) {
		if (recording->hardware.emulated && source__measures_time(source))
			value__text(notes, NULL,
				    "The CPU was emulated, so samples land at the start of a translated block. Their addresses are real, but shares, levels and findings mean little.");
	}
	if (recording->detached)
		value__textf(notes, NULL,
			     "%" PRIu64 " process%s ran a setuid, setgid or unreadable program, from when on the kernel gave no samples. To sample such programs, record as root with -a.",
			     recording->detached, recording->detached > 1 ? "es" : "");
	if (recording->weakly_identified)
		value__textf(notes, NULL,
			     "Identity is weaker for %" PRIu64 " samples: their mappings have no inode, so files are told apart by path and build id. perf record --mmap3 or --no-buildid-mmap records the inode.",
			     recording->weakly_identified);
	if (recording->uncertain)
		value__textf(notes, NULL,
			     "Identity is uncertain for %" PRIu64 " samples: as on overlayfs, their objects have an inode number that different memory can share.",
			     recording->uncertain);
}

void describe_bounds(struct value *partial, struct value *notes, const char *name,
		     const struct rows *rows)
{
	const struct sketch *of_rows = &rows->row_sketch, *of_members = &rows->member_sketch;
	struct value *fields;

	if (!of_rows->rejected && !of_members->rejected)
		return;
	fields = value__record(partial, name);
	value__count(fields, "row_error", of_rows->rejected ? of_rows->threshold : 0);
	value__count(fields, "list_error", of_members->rejected ? of_members->threshold : 0);

	if (of_rows->rejected)
		value__textf(notes, NULL,
			     "By %s, there were too many rows to keep, so counts are estimates. A row can lack as many samples as Uncounted says, and rows of up to %llu samples may be missing. --by %s --top 0 keeps all.",
			     name, (unsigned long long)of_rows->threshold, name);
	if (of_members->rejected)
		value__textf(notes, NULL,
			     "By %s, the lists of a row's users and objects are estimates: each entry can lack up to %llu samples, and smaller ones may be missing.",
			     name, (unsigned long long)of_members->threshold);
}

void report__summarize(struct report *report, const struct recording *recording,
		       const struct access_sites *sites, struct value **notes)
{
	struct value *events;

	report->summary = value__new();
	report->overview = value__new();
	report__add_verdict(report, sites);
	describe_coverage(recording, report->summary, report->overview);
	add_totals(recording, report->summary);
	events = value__list(report->summary, "events");
	recording__for_each_source(source, recording)
		add_source(source, value__record(events, NULL), report->overview);
	if (!recording->sources)
		value__text(report->overview, "Samples", "0");
	add_assumptions(recording, report->summary, report->overview);
	add_losses(recording, report->summary, report->overview);

	*notes = value__list(report->summary, "notes");
	add_filter(recording, report->summary, report->overview, *notes);
	add_notes(recording, *notes);
}

static bool has_switches(const struct value *findings)
{
	value__for_each(finding, findings) {
		value__for_each(remedy, value__find(finding, "remedies")) {
			if (strcasestr(value__text_at(remedy, "text"), "run with ") ||
			    !strcmp(value__text_at(remedy, "kind"), "allocator"))
				return true;
		}
	}
	return false;
}

void report__make_brief(struct report *report)
{
	const struct value *findings = value__find(report->summary, "finding_details");
	const struct value *lines = value__find(findings ? findings->first : NULL, "lines");
	const struct value *line = lines ? lines->first : NULL;

	if (!findings || !value__complete(report->summary))
		return;
	/* With neither a figure nor a finding, the tables are all that there is to say. */
	if (!lines && !value__find(report->summary, "memory_bound_percent"))
		return;
	/* A line with no share only allocates, so its listing would show next to nothing. */
	while (line && !(value__find(line, "text") && value__find(line, "share")))
		line = line->next;
	report->is_brief = true;
	report->closing = value__require(report->summary, value__new());
	if (line)
		value__textf(report->closing, "Next",
			     "--source %s shows the code, and --details the tables.",
			     value__text_at(line, "source"));
	else
		value__text(report->closing, "Next", "--details shows the tables.");
	if (has_switches(findings))
		value__text(report->closing, "",
			    "'perf mem try -- COMMAND' measures what the allocator's switches gain.");
}
