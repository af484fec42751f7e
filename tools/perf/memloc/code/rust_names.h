/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUST_NAMES_H
#define __PERF_MEMLOC_RUST_NAMES_H

/* libiberty's. Distributions disagree on where its header lies. */
char *rust_demangle(const char *mangled, int options);

/* The name in either of rustc's schemes, without its hash, to be freed; or NULL if it is none. */
char *rust_name__demangle(const char *mangled);

#endif /* __PERF_MEMLOC_RUST_NAMES_H */
