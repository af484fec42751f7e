// SPDX-License-Identifier: GPL-2.0
/* --time: perf's own forms, and times with a unit, which count from the recording's start. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/strbuf.h"
#include "util/time-utils.h"
#include "memloc/read/time_spans.h"

#define DIGITS		"0123456789."
/* Over 30 years, and far from an overflow. */
#define MAX_TIME	1e18

static const struct {
	const char	*name;
	u64		nanoseconds;
} units[] = {
	{ "ns", 1 }, { "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC }, { "s", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC }, { "min", 60 * NSEC_PER_SEC }, { "h", 3600 * NSEC_PER_SEC },
};

bool time_spans__have_units(const char *text)
{
	return text[strspn(text, DIGITS ", %/-")];
}

/* Reads the time at *@text and moves past it. None at all is 0, which needs no unit either. */
static bool parse_time(const char **text, u64 *time)
{
	size_t digits = strspn(*text, DIGITS), length = strcspn(*text + digits, ", ");
	const char *unit = *text + digits;
	char *end = NULL;
	double number = digits ? strtod(*text, &end) : 0;

	*text = unit + length;
	if (digits ? end != unit : length)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (length == strlen(units[i].name) && strstarts(unit, units[i].name)) {
			number *= units[i].nanoseconds;
			*time = llround(fmin(number, MAX_TIME));
			return true;
		}
	}
	return !length && !number;
}

static int time_spans__refuse(const struct time_spans *spans, const char *why)
{
	pr_err("--time %s: %s\n", spans->typed, why);
	return -EINVAL;
}

static int time_spans__parse(struct time_spans *spans)
{
	const char *text = skip_spaces(spans->typed);

	spans->all = calloc(strlen(text), sizeof(*spans->all));
	if (!spans->all)
		return -ENOMEM;
	for (; *text; text = skip_spaces(text)) {
		struct perf_time_interval *span = &spans->all[spans->nr++];
		bool is_read = parse_time(&text, &span->start), is_open;

		if (is_read && *text++ != ',')
			return time_spans__refuse(spans, "a span is START,STOP, as in 1.5s,3s. Either may be left out, but not the comma.");
		is_open = !*text || *text == ' ';
		if (!is_read || !parse_time(&text, &span->end) || *text == ',')
			return time_spans__refuse(spans, "give two numbers that each have a unit, as in 500ms,3s. The units are ns, us, ms, s, min and h.");
		if (!is_open && span->end <= span->start)
			return time_spans__refuse(spans, "a span must stop after it starts.");
	}
	return 0;
}

int time_spans__init(struct time_spans *spans, const char *text, struct perf_session *session)
{
	int size;

	*spans = (struct time_spans){ .typed = text };
	if (!text)
		return 0;
	spans->have_units = time_spans__have_units(text);
	if (spans->have_units)
		return time_spans__parse(spans);
	if (perf_time__parse_for_ranges(text, session, &spans->all, &size, &spans->nr))
		return time_spans__refuse(spans, "give START,STOP from the start of the recording, as in 1.5s,3s; or on perf's clock, with no units; or a part, as in 25%-100%.");
	return 0;
}

void time_spans__exit(struct time_spans *spans)
{
	free(spans->all);
}

void time_spans__start(struct time_spans *spans, u64 origin)
{
	spans->origin = origin;
	for (int i = 0; spans->have_units && i < spans->nr; i++) {
		spans->all[i].start += origin;
		spans->all[i].end += spans->all[i].end ? origin : 0;
	}
}

bool time_spans__have(const struct time_spans *spans, u64 time)
{
	return !perf_time__ranges_skip_sample(spans->all, spans->nr, time);
}

bool time_spans__keep(struct time_spans *spans, u64 time)
{
	bool keep = time_spans__have(spans, time);

	spans->first = spans->first ?: time;
	spans->last = time;
	spans->matched |= keep;
	return keep;
}

bool time_spans__stop_early(const struct time_spans *spans)
{
	for (int i = 0; i < spans->nr && !strchr(spans->typed, '%'); i++) {
		if (spans->all[i].end && spans->all[i].end < spans->last)
			return true;
	}
	return false;
}

static double seconds(u64 nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_SEC;
}

int time_spans__explain(const struct time_spans *spans, struct strbuf *to)
{
	bool is_bare = !spans->have_units && !strchr(spans->typed, '%');
	u64 origin = is_bare ? 0 : spans->origin, length = spans->last - spans->origin;
	struct perf_time_interval span = *spans->all;
	int err = strbuf_addf(to, "No sample matches --time %s. They span %.3f to %.3f s",
			      spans->typed, seconds(spans->first - origin),
			      seconds(spans->last - origin));

	if (err || !is_bare)
		return err ?: strbuf_addstr(to, " from the start of the recording.");
	if (span.start >= length)
		span = (struct perf_time_interval){ 0, roundup(length + 1, NSEC_PER_MSEC) };
	return strbuf_addf(to, " on perf's clock. To count from the start of the recording, give units: --time %.9gs,",
			   seconds(span.start)) ?:
	       span.end ? strbuf_addf(to, "%.9gs", seconds(span.end)) : 0;
}
