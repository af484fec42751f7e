// SPDX-License-Identifier: GPL-2.0
/* Which samples a report is about. */
#include <errno.h>
#include <stdlib.h>
#include <perf/cpumap.h>
#include "util/debug.h"
#include "util/intlist.h"
#include "util/strlist.h"
#include "util/time-utils.h"
#include "memloc/read/filter.h"

static int bad_list(const char *option, const char *text)
{
	pr_err("%s: cannot read the list '%s'.\n", option, text);
	return -EINVAL;
}

static int parse_ids(struct intlist **list, const char *option, const char *text)
{
	if (!text)
		return 0;
	if (*text && !text[strspn(text, "0123456789,")])
		*list = intlist__new(text);
	return *list ? 0 : bad_list(option, text);
}

static int parse_names(struct strlist **list, const char *option, const char *text)
{
	if (!text)
		return 0;
	*list = strlist__new(text, NULL);
	return *list ? 0 : bad_list(option, text);
}

int filter__init(struct filter *filter, const struct filter_options *options,
		 struct perf_session *session)
{
	int size;

	filter->ops = options->ops;
	if (options->cpus) {
		filter->cpus = perf_cpu_map__new(options->cpus);
		if (!filter->cpus || !*options->cpus)
			return bad_list("--cpu", options->cpus);
	}
	if (options->time && perf_time__parse_for_ranges(options->time, session, &filter->times,
							 &size, &filter->nr_times))
		return -EINVAL;
	return parse_ids(&filter->pids, "--pid", options->pids) ?:
	       parse_ids(&filter->tids, "--tid", options->tids) ?:
	       parse_names(&filter->comms, "--comms", options->comms) ?:
	       parse_names(&filter->objects, "--object", options->objects);
}

void filter__exit(struct filter *filter)
{
	intlist__delete(filter->pids);
	intlist__delete(filter->tids);
	strlist__delete(filter->comms);
	strlist__delete(filter->objects);
	perf_cpu_map__put(filter->cpus);
	free(filter->times);
}

static bool object_is_listed(struct strlist *list, const struct object *object)
{
	if (!object)
		return strlist__has_entry(list, "[unknown]");

	for (const struct object_name *name = object->names; name; name = name->next) {
		const char *slash = strrchr(name->text, '/');

		if (strlist__has_entry(list, name->text) ||
		    (slash && strlist__has_entry(list, slash + 1)))
			return true;
	}
	return strlist__has_entry(list, object__kind_name(object));
}

static int cannot_filter(const struct source *source, const char *option, const char *remedy)
{
	pr_err("%s cannot be applied to the samples of %s. Record with: %s\n",
	       option, source__event(source), remedy);
	return -EINVAL;
}

int filter__judge(const struct filter *filter, const struct access *access)
{
	const struct source *source = access->source;
	const struct task *task = access->task;

	if (filter->cpus && !(source->sample_type & PERF_SAMPLE_CPU))
		return cannot_filter(source, "--cpu", "perf record --sample-cpu");
	if (filter->times && !(source->sample_type & PERF_SAMPLE_TIME))
		return cannot_filter(source, "--time", "perf record --timestamp");
	if (filter->ops && access->addr && !access->ops &&
	    (source->kind == SOURCE_FAULTS || source->kind == SOURCE_BREAKPOINT))
		return cannot_filter(source, "--type", "perf mem record");

	if (filter->pids && !intlist__has_entry(filter->pids, task->process->pid))
		return FILTER_DROP;
	if (filter->tids && !intlist__has_entry(filter->tids, task->tid))
		return FILTER_DROP;
	if (filter->comms && !strlist__has_entry(filter->comms, task->comm))
		return FILTER_DROP;
	if (filter->cpus && !perf_cpu_map__has(filter->cpus, (struct perf_cpu){ access->cpu }))
		return FILTER_DROP;
	if (filter->times &&
	    perf_time__ranges_skip_sample(filter->times, filter->nr_times, access->time))
		return FILTER_DROP;
	if ((filter->ops || filter->objects) && !access->addr)
		return FILTER_DROP;
	if (filter->objects && !object_is_listed(filter->objects, access->place.object))
		return FILTER_DROP;
	return filter->ops && !(access->ops & filter->ops) ? FILTER_HIDE : FILTER_KEEP;
}
