/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TWINS_H
#define __PERF_MEMLOC_TWINS_H

#include <linux/compiler.h>
#include "memloc/model/place.h"

struct symbol;

#define RUST_MERGES_FUNCTIONS \
	"Names and fields in Rust code assume that rustc merged no private functions of equal code, which leaves no trace."

#ifdef HAVE_DWARF_SUPPORT
/*
 * If other functions than @symbol have the code at @code, returns what to call them, to
 * be freed: a short name, or "others". Otherwise NULL.
 */
char *twins__name(struct instruction code, const struct symbol *symbol);
void twins__exit(void);
#else
static inline char *twins__name(struct instruction code __maybe_unused,
				const struct symbol *symbol __maybe_unused)
{
	return NULL;
}

static inline void twins__exit(void)
{
}
#endif

#endif /* __PERF_MEMLOC_TWINS_H */
