/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FOLDED_FUNCTIONS_H
#define __PERF_MEMLOC_FOLDED_FUNCTIONS_H

#include <linux/compiler.h>
#include "memloc/model/place.h"

struct symbol;

#define RUST_MERGES_FUNCTIONS \
	"Names and fields in Rust code assume that rustc merged no private functions of equal code, unless the types of a caller or a heap block show it."

#ifdef HAVE_LIBDW_SUPPORT
/*
 * If other functions than @symbol have the code at @code, returns what to call them:
 * a short name, or "others". Otherwise NULL.
 */
const char *folded_functions__name(struct instruction code, const struct symbol *symbol);
#else
static inline const char *folded_functions__name(struct instruction code __maybe_unused,
						 const struct symbol *symbol __maybe_unused)
{
	return NULL;
}
#endif

#endif /* __PERF_MEMLOC_FOLDED_FUNCTIONS_H */
