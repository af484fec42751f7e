// SPDX-License-Identifier: GPL-2.0
/* Chooses the remedies that fit a command, measures each, and then the winners together. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/diff/diagnosis.h"
#include "memloc/diff/remedy.h"
#include "memloc/diff/remedy_search.h"
#include "memloc/runtime/runtime.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/table.h"

#define MAX_REMEDIES	16

/**
 * struct remedy_search - The work of perf mem try.
 * @argv: The user's command.
 * @trial: The trial that is running.
 * @contenders: Its commands.
 * @diagnosis: What the recording of the plain command says.
 * @plain: That command, as a remedy made of nothing.
 * @remedies: Those that fit it.
 * @nr_remedies: How many they are.
 * @ranking: Those that were measured, the best first.
 * @section: How many those are.
 * @table: Their rows.
 * @tables: The list that has just @table.
 * @report: The result.
 */
struct remedy_search {
	const char * const	*argv;
	struct trial		trial;
	struct contender	*contenders[1 + MAX_REMEDIES];
	struct diagnosis	diagnosis;
	struct remedy		plain, remedies[MAX_REMEDIES];
	size_t			nr_remedies;
	struct remedy		*ranking[MAX_REMEDIES];
	struct section		section;
	struct table		table;
	const struct table	*tables[1];
	struct report		report;
};

#define search__for_each(pos, search, first)				\
	for (struct remedy *pos = (search)->remedies + (first);		\
	     pos < (search)->remedies + (search)->nr_remedies; pos++)

static int search__add(struct remedy_search *search, const struct recipe *recipe)
{
	if (search->nr_remedies == MAX_REMEDIES)
		return -ENOMEM;
	return remedy__init(&search->remedies[search->nr_remedies++], recipe, search->argv);
}

static int search__choose(struct remedy_search *search)
{
	const struct diagnosis *found = &search->diagnosis;
	const struct runtime *runtime = found->runtime;
	struct recipe binding = { .runtime = runtime };
	int err = 0;

	if (runtime && runtime->huge_pages && !found->has_huge_pages &&
	    (found->waits || found->in_kernel))
		err = search__add(search, &(struct recipe){ runtime, .huge_pages = true });
	if (runtime && runtime->keep_memory && !found->keeps_memory &&
	    (found->in_kernel || runtime->collects))
		err = err ?: search__add(search, &(struct recipe){ runtime, .keeps_memory = true });

	/* An allocator also decides where data lies, and when it goes back to the kernel. */
	for (const struct runtime *const *other = runtimes; *other && !err; other++) {
		if ((*other)->preload && runtime && runtime->is_default &&
		    (found->in_allocator || found->in_kernel || found->waits))
			err = search__add(search, &(struct recipe){ *other, .preloads = true });
	}
	if (err || found->nr_nodes < 2 || !found->waits)
		return err;

	/* With --membind, a program that does not fit the node would be killed. */
	snprintf(binding.numa[0], sizeof(binding.numa[0]), "--cpunodebind=%u", found->node);
	snprintf(binding.numa[1], sizeof(binding.numa[1]), "--preferred=%u", found->node);
	return search__add(search, &(struct recipe){ runtime, .numa = { "--interleave=all" } }) ?:
	       search__add(search, &binding);
}

/* Measures the remedies from @first on. */
static int search__measure(struct remedy_search *search, size_t first)
{
	struct trial *trial = &search->trial;
	int err;

	trial->nr_contenders = 1;
	search__for_each(remedy, search, first) {
		if (!*remedy->dropped)
			search->contenders[trial->nr_contenders++] = &remedy->contender;
	}
	if (trial->nr_contenders == 1)
		return 0;

	trial__announce(trial, search->plain.contender.last.of[MEASURE_WALL]);
	err = trial__run(trial);
	search__for_each(remedy, search, first) {
		if (!*remedy->dropped && remedy->contender.last.status)
			remedy__drop_failed(remedy, &remedy->contender.last);
	}
	return err;
}

/* The wall time has the last word where it tells another story than the CPU time. */
static const struct interval *remedy__change(const struct remedy *remedy)
{
	const struct contender *contender = &remedy->contender;

	return &contender->result[contender__waits_differently(contender) ? MEASURE_WALL :
									    MEASURE_CPU];
}

static bool remedy__helps(const struct remedy *remedy)
{
	return !*remedy->dropped && remedy__change(remedy)->high < 0 &&
	       remedy__change(remedy)->change < -NEGLIGIBLE / 2;
}

static void keep_better(const struct remedy **best, const struct remedy *remedy)
{
	if (!*best || remedy__change(remedy)->change < remedy__change(*best)->change)
		*best = remedy;
}

/* Another allocator takes those of the winning switches that it has too. */
static int search__add_together(struct remedy_search *search, struct recipe recipe)
{
	recipe.huge_pages = recipe.huge_pages && recipe.runtime->huge_pages;
	recipe.keeps_memory = recipe.keeps_memory && recipe.runtime->keep_memory;
	if (recipe.preloads + recipe.huge_pages + recipe.keeps_memory + !!*recipe.numa[0] < 2)
		return 0;
	return search__add(search, &recipe);
}

static int search__combine(struct remedy_search *search)
{
	const struct remedy *allocator = NULL, *placement = NULL;
	struct recipe all = { .runtime = search->diagnosis.runtime };
	size_t first = search->nr_remedies;
	int err;

	search__for_each(remedy, search, 0) {
		if (!remedy__helps(remedy))
			continue;
		all.huge_pages |= remedy->recipe.huge_pages;
		all.keeps_memory |= remedy->recipe.keeps_memory;
		if (remedy->recipe.preloads)
			keep_better(&allocator, remedy);
		if (remedy->nr_wrapper)
			keep_better(&placement, remedy);
	}
	if (placement)
		memcpy(all.numa, placement->recipe.numa, sizeof(all.numa));
	err = search__add_together(search, all);
	if (!err && allocator) {
		all.runtime = allocator->recipe.runtime;
		all.preloads = true;
		err = search__add_together(search, all);
	}
	return err ?: search__measure(search, first);
}

static int search__try(struct remedy_search *search)
{
	struct contender *plain = &search->plain.contender;
	struct trial *trial = &search->trial;
	int err;

	pr_info("The command will run many times, with its output discarded and %s.\n",
		trial->runner->input_start < 0 ? "an empty input" : "the same input");
	err = trial__warm_up(trial, plain);
	if (err)
		return err;
	pr_info("A run takes %s. Recording one, and checking the remedies that fit with one each.\n",
		duration(plain->last.of[MEASURE_WALL]).text);
	err = diagnose(trial->runner, &plain->command, &search->diagnosis);
	if (err)
		return err;
	if (search->diagnosis.usage.status)
		return runner__blame(trial->runner, plain->name, &search->diagnosis.usage);

	err = search__choose(search);
	search__for_each(remedy, search, 0)
		err = err ?: remedy__check(remedy, trial, &plain->last);
	return err ?: search__measure(search, 0) ?: search__combine(search);
}

static bool remedy__is_unclear(const struct remedy *remedy)
{
	return !*remedy->dropped && !remedy__helps(remedy) && remedy__change(remedy)->low < -FUTILE;
}

static const char *remedy__result(const struct remedy *remedy)
{
	if (remedy__helps(remedy))
		return "helps";
	if (remedy__is_unclear(remedy))
		return "unclear";
	return remedy__change(remedy)->low > 0 ? "hurts" : "no gain";
}

static struct value *search__row(const struct table *table, size_t index)
{
	const struct remedy_search *search = table->priv;
	struct remedy *remedy = search->ranking[index];
	struct value *out = value__new();

	value__text(out, "remedy", remedy->name.buf);
	value__text(out, "command", remedy->shell.buf);
	value__text(out, "result", remedy__result(remedy));
	contender__describe(&remedy->contender, out);
	if (value__complete(out))
		return out;
	value__delete(out);
	return NULL;
}

static int remedy__cmp(const void *first, const void *second)
{
	const struct remedy *a = *(const struct remedy * const *)first;
	const struct remedy *b = *(const struct remedy * const *)second;
	double x = remedy__change(a)->change, y = remedy__change(b)->change;

	return remedy__helps(b) - remedy__helps(a) ?: (x > y) - (x < y);
}

static void add_command(struct value *paragraphs, const char *label, const struct remedy *remedy)
{
	struct value *line = value__text(paragraphs, label, remedy->shell.buf);

	if (line)
		line->is_command = true;
}

static void search__add_verdict(struct remedy_search *search)
{
	const struct remedy *best = search->section.nr_rows ? search->ranking[0] : NULL;
	const struct runtime *runtime = search->diagnosis.runtime;
	struct report *report = &search->report;
	bool helps = best && remedy__helps(best), unclear = false;

	search__for_each(remedy, search, 0)
		unclear |= remedy__is_unclear(remedy);
	if (helps)
		value__textf(report->summary, "verdict", "Faster with %s: %s time changes by %s.",
			     best->name.buf,
			     contender__waits_differently(&best->contender) ? "wall" : "CPU",
			     interval_words(remedy__change(best)).text);
	else if (unclear)
		value__text(report->summary, "verdict",
			    "Nothing helped, but the runs were too few or too noisy to rule out a gain. Ask for more with -r.");
	else
		value__textf(report->summary, "verdict", "Nothing helped: %s.",
			     best ? "no remedy gained beyond the noise" :
			     search->nr_remedies ? "no remedy could be measured" :
			     runtime ? "no remedy of this kind fits what the recording shows" :
				       "the program's allocator is none that has known switches");
	value__text(report->overview, "Verdict", value__text_at(report->summary, "verdict"));
	value__text(report->summary, "best", helps ? best->shell.buf : NULL);
	if (helps)
		add_command(report->overview, "Run", best);
}

static void search__describe(struct remedy_search *search)
{
	const struct usage *plain = &search->plain.contender.last;
	const struct runtime *runtime = search->diagnosis.runtime;
	struct report *report = &search->report;
	struct value *dropped;

	search__add_verdict(search);
	value__text(report->summary, "command", search->plain.shell.buf);
	value__text(report->summary, "runtime", runtime ? runtime->name : NULL);
	value__text(report->summary, "recorded", search->diagnosis.verdict);
	value__textf(report->overview, "Plain", "%s of CPU time, %s of wall time, a peak of %s. %s",
		     duration(plain->of[MEASURE_CPU]).text, duration(plain->of[MEASURE_WALL]).text,
		     amount_words(plain->of[MEASURE_PEAK], 1024).text, search->diagnosis.verdict);

	for (size_t i = 0; i < search->section.nr_rows; i++) {
		const struct remedy *remedy = search->ranking[i];
		const struct interval *result = remedy->contender.result;

		value__textf(report->closing, remedy->label,
			     "%s in %u runs: CPU time %s,  wall time %s,  peak memory %s",
			     remedy__result(remedy), remedy->contender.runs,
			     interval_words(&result[MEASURE_CPU]).text,
			     interval_words(&result[MEASURE_WALL]).text,
			     interval_words(&result[MEASURE_PEAK]).text);
		add_command(report->closing, "", remedy);
	}
	dropped = value__list(report->summary, "dropped");
	search__for_each(remedy, search, 0) {
		struct value *item = *remedy->dropped ? value__record(dropped, NULL) : NULL;

		value__text(item, "remedy", remedy->name.buf);
		value__text(item, "reason", remedy->dropped);
		if (item)
			value__textf(report->closing, remedy->label, "dropped: %s",
				     remedy->dropped);
	}
}

static int search__make_report(struct remedy_search *search)
{
	static const struct column columns[] = {
		{ .path = "remedy" }, { .path = "command" }, { .path = "change_percent" },
		{ .path = "interval" }, { .path = "significant" }, {}
	};
	struct report *report = &search->report;
	size_t nr = 0;

	search__for_each(remedy, search, 0) {
		if (!*remedy->dropped)
			search->ranking[nr++] = remedy;
	}
	qsort(search->ranking, nr, sizeof(*search->ranking), remedy__cmp);
	search->section.nr_rows = nr;
	search->table = (struct table){
		.name = "remedy",
		.columns = columns,
		.sections = &search->section,
		.nr_sections = 1,
		.nr_rows = nr,
		.row = search__row,
		.priv = search,
	};
	search->tables[0] = &search->table;
	*report = (struct report){
		.name = "try", .tables = search->tables, .nr_tables = 1,
		.summary = value__new(), .overview = value__new(), .closing = value__new(),
	};
	search__describe(search);
	return value__complete(report->summary) && value__complete(report->overview) &&
	       value__complete(report->closing) ? 0 : -ENOMEM;
}

struct remedy_search *remedy_search__run(struct runner *runner, const char * const *argv,
					 unsigned int count)
{
	struct remedy_search *search = calloc(1, sizeof(*search));
	int err = -ENOMEM;

	if (search) {
		search->argv = argv;
		search->contenders[0] = &search->plain.contender;
		search->trial = (struct trial){
			.runner = runner, .question = ASK_GAIN, .count = count,
			.contenders = search->contenders,
		};
		err = remedy__init(&search->plain, &(struct recipe){}, argv) ?:
		      search__try(search) ?: search__make_report(search);
	}
	if (!err)
		return search;
	if (err == -ENOMEM)
		pr_err("Not enough memory for the trial.\n");
	remedy_search__delete(search);
	return NULL;
}

const struct report *remedy_search__report(const struct remedy_search *search)
{
	return &search->report;
}

void remedy_search__delete(struct remedy_search *search)
{
	if (!search)
		return;
	value__delete(search->report.summary);
	value__delete(search->report.overview);
	value__delete(search->report.closing);
	search__for_each(remedy, search, 0)
		remedy__exit(remedy);
	remedy__exit(&search->plain);
	free(search);
}
