/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DATA_H
#define __PERF_MEMLOC_DATA_H

#include "memloc/output/output.h"

/* Writes the report as JSON that is safe inside a <script>. Returns 0 or -ENOMEM. */
int html__write_data(FILE *out, const struct report *report, size_t top);

#endif /* __PERF_MEMLOC_DATA_H */
