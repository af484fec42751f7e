/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REMEDY_H
#define __PERF_MEMLOC_REMEDY_H

/* A way to run a command that needs no rebuild, and changes nothing on the machine. */

#include "util/strbuf.h"
#include "memloc/diff/trial.h"

struct runtime;

#define MAX_SETTINGS	8

/**
 * struct recipe - What a remedy is made of.
 * @runtime: The allocator or runtime that the command runs with.
 * @preloads: Whether that has to be preloaded.
 * @huge_pages: Whether it is told to use huge pages.
 * @keeps_memory: Whether it is told to keep freed memory.
 * @numa: Options for numactl, or empty strings.
 */
struct recipe {
	const struct runtime	*runtime;
	bool			preloads, huge_pages, keeps_memory;
	char			numa[2][32];
};

/**
 * struct remedy - A recipe, applied to a command.
 * @recipe: What it is made of.
 * @label: A name of at most 12 characters. It is not copied.
 * @contender: Its place in a trial.
 * @name: Its whole name.
 * @shell: Its command, as text for a shell.
 * @dropped: Why it was not measured, or an empty string.
 * @settings: The variables of its environment.
 * @argv: Its program and arguments.
 * @nr_wrapper: How many words of @argv come before the user's command.
 */
struct remedy {
	struct recipe		recipe;
	const char		*label;
	struct contender	contender;
	struct strbuf		name, shell;
	char			dropped[128];
	char			*settings[MAX_SETTINGS + 1];
	const char		**argv;
	size_t			nr_wrapper;
};

/* Returns 0 or -ENOMEM. Call remedy__exit() in either case. */
int remedy__init(struct remedy *remedy, const struct recipe *recipe, const char * const *argv);
void remedy__exit(struct remedy *remedy);

/*
 * Runs it once, and drops it if it is not installed, fails or has no effect. @plain is a run
 * without it. An error is one that ends the trial, and has been printed.
 */
int remedy__check(struct remedy *remedy, const struct trial *trial, const struct usage *plain);
/* Drops it because of how its last run ended. */
void remedy__drop_failed(struct remedy *remedy, const struct usage *usage);

#endif /* __PERF_MEMLOC_REMEDY_H */
