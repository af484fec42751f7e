/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPLACE_H
#define __PERF_MEMLOC_REPLACE_H

/*
 * Every command replaces its output by these rules:
 *
 * - While one perf writes to a name, another is refused it, unless it is a device or a pipe.
 * - A device, a pipe or an empty file has nothing to lose. It is written directly
 *   and keeps its inode. After a failure, an empty file is empty again.
 * - Anything else is as it was after a failure, and so is PATH.old.
 * - A recording keeps what was at its name as PATH.old, as in every perf. A report
 *   keeps nothing, and takes the place and the mode of the file that its name leads to.
 */

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/**
 * struct replacement - An output that is taking the place of whatever was at its path.
 * @path: Where it ends up, or NULL if that is the standard output.
 * @lock: The open folder, through which the name is reserved, or -1.
 * @old: PATH.old for a recording, and NULL for a report.
 * @existed: Something was at @path.
 * @before: Its lstat().
 * @direct: It has nothing to lose.
 * @aside: Where the previous PATH.old waits until the outcome is known, or NULL.
 * @draft_dir: A temporary folder beside @path, or NULL. A recording can be a folder too.
 * @draft: The name in it under which the output is written until it is whole.
 * @stream: The open file of replacement__open().
 */
struct replacement {
	char		*path;
	int		lock;
	char		*old;
	bool		existed;
	struct stat	before;
	bool		direct;
	char		*aside;
	char		*draft_dir;
	char		*draft;
	FILE		*stream;
};

/*
 * These return 0 or a negative errno, and leave it in errno too. A @path of NULL or
 * "-" is the standard output. Call replacement__end() even after a failure.
 */
int replacement__begin(struct replacement *file, const char *path, bool is_recording);
/* One way: clear the path now, for an output that is of use before it is whole. */
int replacement__make_room(struct replacement *file);
/* The other: write to the name that this returns (NULL on failure), and then publish it. */
const char *replacement__draft(struct replacement *file);
int replacement__publish(struct replacement *file);
/* Deletes the previous PATH.old, after which there is no way back. It can take seconds. */
void replacement__drop_oldest(struct replacement *file);
/* Unless @keep is set, puts everything back. */
void replacement__end(struct replacement *file, bool keep);

/* All of that for a report, which is written to file->stream. These print their errors. */
int replacement__open(struct replacement *file, const char *path);
int replacement__close(struct replacement *file, bool keep);

#endif /* __PERF_MEMLOC_REPLACE_H */
