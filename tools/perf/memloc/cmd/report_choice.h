/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPORT_CHOICE_H
#define __PERF_MEMLOC_REPORT_CHOICE_H

/* What a user meant by a command line that names none of our reports. */

#include <stdbool.h>

/* If an option is close to one of @names, which end in NULL, says so and exits. */
void refuse_misspelled_options(int argc, const char **argv, const char * const *names);

/*
 * Whether someone at a terminal has asked for no particular report of a timer
 * recording. The stock one has no level, weight or snoop to show of that.
 */
bool is_bare_report_of_timer(int argc, const char **argv);

#endif /* __PERF_MEMLOC_REPORT_CHOICE_H */
