/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PHASE_CHOICE_H
#define __PERF_MEMLOC_PHASE_CHOICE_H

#include "memloc/read/reader.h"

/**
 * struct phase_choice - What --phase has chosen in one recording.
 * @nr_phases: How many phases that has.
 * @label: The busiest function of the chosen one.
 */
struct phase_choice {
	size_t	nr_phases;
	char	label[128];
};

/* Reads a number of a phase, and returns what follows it; or NULL if there is none. */
const char *parse_phase(const char *text, u32 *phase);

/*
 * If the filter of @read has a phase, reads the recording to give it that phase's span.
 * This prints its errors.
 */
int read_options__choose_phase(struct read_options *read, struct phase_choice *choice);

#endif /* __PERF_MEMLOC_PHASE_CHOICE_H */
