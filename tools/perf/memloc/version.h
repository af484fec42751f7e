/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VERSION_H
#define __PERF_MEMLOC_VERSION_H

#define MEMLOC_VERSION	"0.1"

#endif /* __PERF_MEMLOC_VERSION_H */
