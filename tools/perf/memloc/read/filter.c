// SPDX-License-Identifier: GPL-2.0
/* Which samples a report is about. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include "util/debug.h"
#include "util/intlist.h"
#include "util/strbuf.h"
#include "util/strlist.h"
#include "memloc/names/alloc_site.h"
#include "memloc/read/filter.h"
#include "memloc/types/field.h"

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

/* Recordings have absolute paths, with no links. The file may be gone by now. */
static int add_real_path(struct strlist *list, const char *path)
{
	char real[PATH_MAX], folder[PATH_MAX];

	if (!realpath(path, real)) {
		strlcpy(folder, path, sizeof(folder));
		if (!realpath(dirname(folder), real))
			return 0;
		strlcpy(strchr(real, 0), strrchr(path, '/'), sizeof(real) - strlen(real));
	}
	return strlist__add(list, real) == -ENOMEM ? -ENOMEM : 0;
}

static int parse_objects(struct strlist **list, const char *text)
{
	struct strlist *typed = NULL;
	struct str_node *name;
	int err = parse_names(list, "--object", text) ?: parse_names(&typed, "--object", text);

	if (!typed)
		return err;
	strlist__for_each_entry(name, typed) {
		if (!err && strchr(name->s, '/'))
			err = add_real_path(*list, name->s);
	}
	strlist__delete(typed);
	return err;
}

/* A comma between a template's arguments does not end a name. */
static int parse_types(struct strlist **list, const char *text)
{
	char *names = text ? strdup(text) : NULL, *name = names;
	int depth = 0, err;

	if (!text)
		return 0;
	*list = strlist__new(NULL, NULL);
	err = *list && names ? 0 : -ENOMEM;
	for (size_t i = 0; !err && i <= strlen(text); i++) {
		depth += (text[i] == '<' || text[i] == '(') - (text[i] == '>' || text[i] == ')');
		if (text[i] && (text[i] != ',' || depth > 0))
			continue;
		names[i] = 0;
		name = strim(name);
		if (!*name)
			err = bad_list("--data-type", text);
		else if (strlist__add(*list, name) == -ENOMEM)
			err = -ENOMEM;
		name = names + i + 1;
	}
	free(names);
	return err;
}

int filter__init(struct filter *filter, const struct filter_options *options,
		 struct perf_session *session)
{
	filter->typed = *options;
	for (int i = 0; i < FILTER_LISTS; i++)
		census__init(&filter->seen[i]);
	if (options->cpus) {
		filter->cpus = perf_cpu_map__new(options->cpus);
		if (!filter->cpus || !*options->cpus)
			return bad_list("--cpu", options->cpus);
	}
	return time_spans__init(&filter->times, options->time, session) ?:
	       parse_ids(&filter->pids, "--pid", options->pids) ?:
	       parse_ids(&filter->tids, "--tid", options->tids) ?:
	       parse_names(&filter->comms, "--comms", options->comms) ?:
	       parse_types(&filter->types, options->types) ?:
	       parse_names(&filter->sites, "--site", options->sites) ?:
	       parse_objects(&filter->objects, options->objects);
}

void filter__exit(struct filter *filter)
{
	for (int i = 0; i < FILTER_LISTS; i++)
		census__exit(&filter->seen[i]);
	intlist__delete(filter->pids);
	intlist__delete(filter->tids);
	strlist__delete(filter->comms);
	strlist__delete(filter->objects);
	strlist__delete(filter->sites);
	strlist__delete(filter->types);
	perf_cpu_map__put(filter->cpus);
	time_spans__exit(&filter->times);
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
	return strlist__has_entry(list, object__kind_name(object)) ||
	       strlist__has_entry(list, object__label(object));
}

static bool type_is_listed(struct strlist *list, const struct field *field)
{
	struct str_node *name;

	strlist__for_each_entry(name, list) {
		if (field__lies_in(field, name->s))
			return true;
	}
	return false;
}

static bool site_is_listed(const struct filter *filter, const struct alloc_site *site)
{
	struct str_node *name;

	strlist__for_each_entry(name, filter->sites) {
		if (alloc_site__is_called(site, name->s))
			return true;
	}
	/* A whole label can have commas of its own. */
	return alloc_site__is_called(site, filter->typed.sites);
}

static int cannot_filter(const struct source *source, const char *option, const char *remedy)
{
	pr_err("%s cannot be applied to the samples of %s. Record with: %s\n",
	       option, source__event(source), remedy);
	return -EINVAL;
}

static bool filter__in_phase(const struct filter *filter, u64 time)
{
	return !filter->typed.phase ||
	       (time >= filter->typed.phase_start && time < filter->typed.phase_end);
}

bool filter__covers(const struct filter *filter, u32 pid, u64 time)
{
	return (!filter->pids || intlist__has_entry(filter->pids, pid)) &&
	       time_spans__have(&filter->times, time) && filter__in_phase(filter, time);
}

/* Each option sees every sample, so that it can tell whether it matches any. */
static bool filter__passes_thread_and_time(struct filter *filter, const struct access *access)
{
	const struct task *task = access->task;
	struct perf_cpu cpu = { access->cpu };
	struct census *seen = filter->seen;
	bool passes = true;

	if (filter->pids)
		passes &= census__count(&seen[FILTER_PIDS],
					intlist__has_entry(filter->pids, task->process->pid),
					(long)task->process);
	if (filter->tids)
		passes &= census__count(&seen[FILTER_TIDS],
					intlist__has_entry(filter->tids, task->tid), (long)task);
	if (filter->comms)
		passes &= census__count(&seen[FILTER_COMMS],
					strlist__has_entry(filter->comms, task->comm), (long)task);
	if (filter->cpus)
		passes &= census__count(&seen[FILTER_CPUS], perf_cpu_map__has(filter->cpus, cpu),
					cpu.cpu);
	if (filter->times.nr)
		passes &= time_spans__keep(&filter->times, access->time);
	return passes && filter__in_phase(filter, access->time);
}

int filter__judge(struct filter *filter, const struct access *access)
{
	const struct object *object = access->place.object;
	const struct source *source = access->source;
	u8 ops = filter->typed.ops;
	bool shown = !ops || (access->addr && (access->ops & ops));

	if (filter->cpus && !(source->sample_type & PERF_SAMPLE_CPU))
		return cannot_filter(source, "--cpu", "perf record --sample-cpu");
	if (filter->times.nr && !(source->sample_type & PERF_SAMPLE_TIME))
		return cannot_filter(source, "--time", "perf record --timestamp");
	if (ops && access->addr && !access->ops &&
	    (source->kind == SOURCE_FAULTS || source->kind == SOURCE_BREAKPOINT))
		return cannot_filter(source, "--type", "perf mem record");

	/* When a thread ran shows in all its samples, so those on other data remain as context. */
	if (filter->objects)
		shown &= access__data(access) &&
			 census__count(&filter->seen[FILTER_OBJECTS],
				       object_is_listed(filter->objects, object), (long)object);
	if (filter->types)
		shown &= access->field &&
			 census__count(&filter->seen[FILTER_TYPES],
				       type_is_listed(filter->types, access->field),
				       (long)access->field->type);
	if (filter->sites)
		shown &= access->block.site &&
			 census__count(&filter->seen[FILTER_SITES],
				       site_is_listed(filter, access->block.site),
				       (long)access->block.site);
	if (!filter__passes_thread_and_time(filter, access))
		return FILTER_DROP;
	access->source->whole_period += access->period;
	access->source->accesses_period += access->addr ? access->period : 0;
	return shown ? FILTER_KEEP : FILTER_HIDE;
}

static int name_process(long item, struct strbuf *to)
{
	const struct process *process = (void *)item;

	return strbuf_addf(to, "%d (%s)", process->pid, *process->comm ? process->comm : "?");
}

static int name_thread(long item, struct strbuf *to)
{
	const struct task *task = (void *)item;

	return strbuf_addf(to, "%d (%s)", task->tid, *task->comm ? task->comm : "?");
}

static int name_comm(long item, struct strbuf *to)
{
	const struct task *task = (void *)item;

	return strbuf_addstr(to, *task->comm ? task->comm : "?");
}

static int name_cpu(long item, struct strbuf *to)
{
	return strbuf_addf(to, "%ld", item);
}

static int name_object(long item, struct strbuf *to)
{
	return strbuf_addstr(to, item ? object__label((void *)item) : "[unknown]");
}

static int name_type(long item, struct strbuf *to)
{
	return strbuf_addstr(to, item ? type__name((void *)item) : "[unknown]");
}

static int name_site(long item, struct strbuf *to)
{
	const struct alloc_site *site = (void *)item;

	return strbuf_addstr(to, site->own->source ?: site->own->label);
}

static const struct {
	const char	*option;
	size_t		typed;
	int		(*name)(long item, struct strbuf *to);
} lists[FILTER_LISTS] = {
	[FILTER_PIDS]	 = { "--pid", offsetof(struct filter_options, pids), name_process },
	[FILTER_TIDS]	 = { "--tid", offsetof(struct filter_options, tids), name_thread },
	[FILTER_COMMS]	 = { "--comms", offsetof(struct filter_options, comms), name_comm },
	[FILTER_CPUS]	 = { "--cpu", offsetof(struct filter_options, cpus), name_cpu },
	[FILTER_OBJECTS] = { "--object", offsetof(struct filter_options, objects), name_object },
	[FILTER_TYPES]	 = { "--data-type", offsetof(struct filter_options, types), name_type },
	[FILTER_SITES]	 = { "--site", offsetof(struct filter_options, sites), name_site },
};

static const char *filter__typed_list(const struct filter *filter, enum filter_list list)
{
	return *(const char * const *)((const void *)&filter->typed + lists[list].typed);
}

static int add_option(struct strbuf *to, const char *option, const char *value)
{
	return value ? strbuf_addf(to, "%s%s %s", to->len ? " " : "", option, value) : 0;
}

int filter__describe(const struct filter *filter, struct strbuf *to)
{
	char phase[16];
	int err = 0;

	for (int i = 0; i < FILTER_LISTS; i++)
		err = err ?: add_option(to, lists[i].option, filter__typed_list(filter, i));
	snprintf(phase, sizeof(phase), "%u", filter->typed.phase);
	return err ?: add_option(to, "--time", filter->typed.time) ?:
	       add_option(to, "--phase", filter->typed.phase ? phase : NULL) ?:
	       add_option(to, "--type", access_ops__name(filter->typed.ops));
}

int filter__explain(const struct filter *filter, struct strbuf *to)
{
	for (int i = 0; i < FILTER_LISTS; i++) {
		const struct census *seen = &filter->seen[i];

		if (!seen->matched && seen->samples.sz)
			return strbuf_addf(to, "No sample matches %s %s. The recording has: ",
					   lists[i].option, filter__typed_list(filter, i)) ?:
			       census__list(seen, lists[i].name, to);
	}
	if (filter->times.nr && !filter->times.matched)
		return time_spans__explain(&filter->times, to);
	return strbuf_addstr(to, "No sample matches") ?: filter__describe(filter, to) ?:
	       strbuf_addch(to, '.');
}
