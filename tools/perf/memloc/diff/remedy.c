// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/diff/diagnosis.h"
#include "memloc/diff/remedy.h"
#include "memloc/runtime/runtime.h"
#include "memloc/runtime/shell.h"

/* The page faults of two like runs differ by less than this. One huge page saves 511. */
#define FAULTS_NOISE		200
#define FAULTS_NOISE_SHARE	0.01

/* These variables are lists, so what the user has in them stays. */
static const char *separator_of(const char *name)
{
	if (!strcmp(name, "LD_PRELOAD") || !strcmp(name, "GLIBC_TUNABLES"))
		return ":";
	if (!strcmp(name, "MALLOC_CONF"))
		return ",";
	return !strcmp(name, "JAVA_TOOL_OPTIONS") || !strcmp(name, "NODE_OPTIONS") ? " " : NULL;
}

static int remedy__set(struct remedy *remedy, const char *name, const char *value)
{
	const char *separator = separator_of(name), *before = getenv(name);
	char **slot = remedy->settings, *setting;
	size_t length = strlen(name);

	while (*slot && (strncmp(*slot, name, length) || (*slot)[length] != '='))
		slot++;
	if (*slot)
		before = *slot + length + 1;
	if (!before || !*before || !separator)
		before = NULL;
	if (slot == remedy->settings + MAX_SETTINGS ||
	    asprintf(&setting, "%s=%s%s%s", name, before ?: "", before ? separator : "",
		     value) < 0)
		return -ENOMEM;
	free(*slot);
	*slot = setting;
	return 0;
}

/* @settings is as in struct runtime. */
static int remedy__set_all(struct remedy *remedy, const char *settings)
{
	char *words = strdup(settings), *rest = words;
	int err = words ? 0 : -ENOMEM;

	while (rest && !err) {
		const char *name = strsep(&rest, "=");

		err = remedy__set(remedy, name, strsep(&rest, " "));
	}
	free(words);
	return err;
}

static int remedy__add_name(struct remedy *remedy, const char *label, const char *name)
{
	remedy->label = remedy->name.len ? "together" : label;
	return strbuf_addf(&remedy->name, "%s%s", remedy->name.len ? " + " : "", name);
}

static int remedy__apply(struct remedy *remedy, const struct recipe *recipe)
{
	const struct runtime *runtime = recipe->runtime;
	const char *placement = *recipe->numa[1] ? "binding" : "interleaving";
	int err = 0;

	if (recipe->preloads)
		err = remedy__add_name(remedy, runtime->name, runtime->name) ?:
		      remedy__set(remedy, "LD_PRELOAD", runtime->preload);
	if (recipe->huge_pages)
		err = err ?: remedy__add_name(remedy, "huge pages", "huge pages") ?:
		      remedy__set_all(remedy, runtime->huge_pages);
	if (recipe->keeps_memory && runtime->collects)
		err = err ?: remedy__add_name(remedy, "larger heap", "a larger heap") ?:
		      remedy__set_all(remedy, runtime->keep_memory);
	else if (recipe->keeps_memory)
		err = err ?: remedy__add_name(remedy, "keep memory", !runtime->is_default ?
					      "keeping freed memory" :
					      "malloc's trim and mmap thresholds") ?:
		      remedy__set_all(remedy, runtime->keep_memory);
	if (!*recipe->numa[0])
		return err;

	remedy->argv[remedy->nr_wrapper++] = "numactl";
	for (size_t i = 0; i < ARRAY_SIZE(recipe->numa) && *recipe->numa[i]; i++)
		remedy->argv[remedy->nr_wrapper++] = recipe->numa[i];
	return err ?: remedy__add_name(remedy, placement, placement);
}

static int remedy__write_shell(struct remedy *remedy)
{
	struct strbuf *shell = &remedy->shell;
	int err = 0;

	for (char **setting = remedy->settings; *setting && !err; setting++) {
		const char *value = strchr(*setting, '=') + 1;

		err = strbuf_add(shell, *setting, value - *setting) ?: shell__quote(shell, value) ?:
		      strbuf_addch(shell, ' ');
	}
	for (const char **word = remedy->argv; *word && !err; word++)
		err = shell__quote(shell, *word) ?: word[1] ? strbuf_addch(shell, ' ') : 0;
	return err;
}

int remedy__init(struct remedy *remedy, const struct recipe *recipe, const char * const *argv)
{
	size_t nr = 0;
	int err;

	while (argv[nr++])
		;
	*remedy = (struct remedy){
		.recipe = *recipe,
		.name = STRBUF_INIT,
		.shell = STRBUF_INIT,
		.argv = calloc(1 + ARRAY_SIZE(recipe->numa) + nr, sizeof(*argv)),
	};
	err = remedy->argv ? remedy__apply(remedy, &remedy->recipe) : -ENOMEM;
	if (err)
		return err;
	memcpy(remedy->argv + remedy->nr_wrapper, argv, nr * sizeof(*argv));
	remedy->contender.command = (struct command){ remedy->argv, (void *)remedy->settings };
	err = remedy__write_shell(remedy);
	remedy->contender.name = remedy->name.len ? remedy->name.buf : remedy->shell.buf;
	return err;
}

void remedy__exit(struct remedy *remedy)
{
	for (char **setting = remedy->settings; *setting; setting++)
		free(*setting);
	strbuf_release(&remedy->name);
	strbuf_release(&remedy->shell);
	free(remedy->argv);
}

static int remedy__drop(struct remedy *remedy, const char *why)
{
	strlcpy(remedy->dropped, why, sizeof(remedy->dropped));
	return 0;
}

void remedy__drop_failed(struct remedy *remedy, const struct usage *usage)
{
	scnprintf(remedy->dropped, sizeof(remedy->dropped), "with it, the command %s",
		  usage__ending(usage));
}

/* Tries it on true(1). The loader goes on without a library that it lacks, but complains. */
static int remedy__check_installed(struct remedy *remedy, struct runner *runner)
{
	const char *argv[ARRAY_SIZE(remedy->recipe.numa) + 3] = {};
	struct usage usage;
	int err;

	memcpy(argv, remedy->argv, remedy->nr_wrapper * sizeof(*argv));
	argv[remedy->nr_wrapper] = "true";
	err = runner__run(runner, &(struct command){ argv, (void *)remedy->settings }, &usage);
	if (err || (!usage.status && !runner__has_errors(runner)))
		return err;
	return remedy__drop(remedy, remedy->nr_wrapper ?
			    "numactl is not installed, or may not set that policy" :
			    "it is not installed");
}

static int remedy__check_preload(struct remedy *remedy, struct runner *runner)
{
	struct diagnosis diagnosis;
	int err = diagnose(runner, &remedy->contender.command, &diagnosis);

	if (err)
		return err;
	if (diagnosis.usage.status)
		remedy__drop_failed(remedy, &diagnosis.usage);
	else if (diagnosis.runtime != remedy->recipe.runtime)
		remedy__drop(remedy, "it had no effect: the program did not load it");
	return 0;
}

int remedy__check(struct remedy *remedy, const struct trial *trial, const struct usage *plain)
{
	const struct recipe *recipe = &remedy->recipe;
	const struct usage *last = &remedy->contender.last;
	double saved;
	int err = 0;

	if (recipe->preloads || remedy->nr_wrapper)
		err = remedy__check_installed(remedy, trial->runner);
	if (err || *remedy->dropped)
		return err;
	if (recipe->preloads)
		return remedy__check_preload(remedy, trial->runner);

	err = trial__warm_up(trial, &remedy->contender);
	if (err)
		return err;
	/* A collector that keeps more memory has more faults, and all else has fewer. */
	saved = (double)plain->faults - last->faults;
	if (recipe->keeps_memory && recipe->runtime->collects)
		saved = fabs(saved);
	if (last->status)
		remedy__drop_failed(remedy, last);
	else if (!remedy->nr_wrapper && saved < FAULTS_NOISE + FAULTS_NOISE_SHARE * plain->faults)
		remedy__drop(remedy, "it had no effect: the program had as many page faults");
	return 0;
}
