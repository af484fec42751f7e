/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MEASURED_H
#define __PERF_MEMLOC_MEASURED_H

#include "memloc/estimate/access_site.h"

/* Where the hardware has sampled a site of the timer's too, its levels replace the estimates. */
void access_sites__adopt_measured(struct access_sites *sites);

#endif /* __PERF_MEMLOC_MEASURED_H */
