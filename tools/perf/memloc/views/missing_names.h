/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MISSING_NAMES_H
#define __PERF_MEMLOC_MISSING_NAMES_H

#include "memloc/views/view.h"

/* What a view wants of a binary. Each includes those before it. */
enum names_needed {
	NEEDS_FILE,
	NEEDS_FUNCTIONS,
	NEEDS_LINES,
};

/* Several views meet the same binary. If one note contains another, only the longer stays. */
void note_once(struct value *notes, const char *text);

/*
 * Adds a note for each binary that has a fair share of the rows' samples and lacks
 * @needed. @code_of gives a row's instruction; for NEEDS_FILE, only its map counts.
 */
void note_missing_names(struct value *notes, const struct grouping *grouping,
			enum names_needed needed,
			struct instruction code_of(const struct row *row));

#endif /* __PERF_MEMLOC_MISSING_NAMES_H */
