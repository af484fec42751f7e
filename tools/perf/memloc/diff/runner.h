/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNNER_H
#define __PERF_MEMLOC_RUNNER_H

/* Runs commands again and again under the same conditions. These functions print their errors. */

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

struct intlist;

enum measure { MEASURE_CPU, MEASURE_WALL, MEASURE_PEAK, NR_MEASURES };

/**
 * struct command - What to run. Both lists end in NULL.
 * @argv: The program and its arguments.
 * @settings: NAME=VALUE for its environment, or NULL.
 */
struct command {
	const char * const	*argv, * const *settings;
};

/**
 * struct usage - What one run took.
 * @of: Its CPU time with all children and its wall time, in nanoseconds, and the
 *	most bytes that one of its processes had resident.
 * @faults: Its page faults.
 * @status: How it ended, as wait() gives that. It is not 0 if its work had to be cut off.
 */
struct usage {
	double	of[NR_MEASURES];
	u64	faults;
	int	status;
};

/**
 * struct runner - What all runs have in common. A process has one at a time.
 * @folder: A temporary folder for recordings.
 * @input_start: Where the standard input stood, or -1 if runs get an empty one.
 * @errors: A file with what the last run wrote to its standard error.
 * @proc: The folder /proc.
 * @inherited: The children that we had before any run, as after a shell's 2> >(tee log).
 * @say: Prints text that comes from a command, or from the user.
 */
struct runner {
	char		folder[PATH_MAX / 2];
	off_t		input_start;
	int		errors;
	DIR		*proc;
	struct intlist	*inherited;
	void		(*say)(const char *text);
};

int runner__init(struct runner *runner, void say(const char *text));
/* Removes the folder. If a signal has interrupted the runs, the process then dies of it. */
void runner__exit(struct runner *runner);
bool runner__is_interrupted(void);

/* Returns 0 if @command was tried, however that ended, and -EINTR after a signal. */
int runner__run(struct runner *runner, const struct command *command, struct usage *usage);
/* The same under 'perf mem record', whose output @name in the folder becomes @path. */
int runner__record(struct runner *runner, const struct command *command, bool heap,
		   const char *name, char path[PATH_MAX], struct usage *usage);

/* Whether the last run wrote to its standard error. */
bool runner__has_errors(const struct runner *runner);
/* Such as "exited with status 1". The text lasts until the next call. */
const char *usage__ending(const struct usage *usage);
/* Says that the last run, of @command, has failed, and repeats what it wrote. Returns an error. */
int runner__blame(struct runner *runner, const char *command, const struct usage *usage);

#endif /* __PERF_MEMLOC_RUNNER_H */
