/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BINARY_H
#define __PERF_MEMLOC_BINARY_H

/* A binary is what perf calls a dso: a program, a library, the kernel, or a JIT's code. */

#include <stdlib.h>
#include <time.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/path.h"
#include "memloc/model/number_map.h"
#include "memloc/model/place.h"

/**
 * struct binary_names - What has been looked up in one binary.
 * @frames: The frames of its instructions, by address.
 * @labels: The short names of its functions, by the pointer to their whole name.
 * @merged: The symbols of the functions that have turned out to stand for several.
 * @saved_code: What the recording has of generated instructions, by address.
 * @saved_lines: Likewise, their source lines.
 * @file: Its debug info, once that has been looked for.
 * @segments: Its layout, if that is unusual.
 * @segments_read: Whether @segments has been looked for.
 * @recorded: For a JIT's code, which has no file of that time to date it, when it was recorded.
 *
 * It hangs on the dso, so two recordings that are open at once share none of it.
 */
struct binary_names {
	struct hashmap		frames, labels, merged;
	struct hashmap		saved_code, saved_lines;
	struct debug_file	*file;
	struct segments		*segments;
	bool			segments_read;
	struct timespec		recorded;
};

/* They live until binary__forget_names(). Returns NULL if memory runs out. */
static inline struct binary_names *binary__names(struct dso *dso)
{
	struct binary_names *names = RC_CHK_ACCESS(dso)->priv;

	if (names)
		return names;
	names = calloc(1, sizeof(*names));
	if (names) {
		number_map__init(&names->frames);
		number_map__init(&names->labels);
		number_map__init(&names->merged);
		number_map__init(&names->saved_code);
		number_map__init(&names->saved_lines);
	}
	RC_CHK_ACCESS(dso)->priv = names;
	return names;
}

/* For keys: a token that is the same for all instructions of one binary, or NULL. */
static inline const void *instruction__binary(struct instruction code)
{
	return code.map ? RC_CHK_ACCESS(map__dso(code.map)) : NULL;
}

/* The path that it ran under. Its long name is where perf reads it, which may be a copy. */
static inline const char *binary__name(const struct dso *dso)
{
	return dso__kernel(dso) ? dso__long_name(dso) : dso__name(dso);
}

static inline bool binary__is_generated(const struct dso *dso)
{
	return is_perf_pid_map_name(dso__name(dso));
}

/* 'perf inject --jit' makes such a file of each function in a jitdump. */
static inline bool binary__is_jitted(const struct dso *dso)
{
	return strstarts(dso__short_name(dso), "jitted-");
}

/* Whether a JIT compiler made it, be there a file or not. */
static inline bool binary__is_jit(const struct dso *dso)
{
	return binary__is_generated(dso) || binary__is_jitted(dso);
}

/* Whether perf has looked for the file that ran, and not found it. */
static inline bool binary__is_missing(const struct dso *dso)
{
	return dso__loaded(dso) && dso__symtab_type(dso) == DSO_BINARY_TYPE__NOT_FOUND;
}

/* Each view that misses the file says so in these words, so that a summary has them once. */
#define MISSING_BINARY_NOTE \
	"%s has no names: %s, and there is no copy of it. Put that build back, or bring it along from the recorded machine with 'perf mem archive'."

static inline const char *binary__why_missing(const char *path)
{
	return is_regular_file(path) ? "the file there is not the one that ran" :
				       "the file that ran is not there";
}

#endif /* __PERF_MEMLOC_BINARY_H */
