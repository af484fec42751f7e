/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FOLDED_FUNCTIONS_H
#define __PERF_MEMLOC_FOLDED_FUNCTIONS_H

#include <linux/compiler.h>
#include "memloc/model/place.h"

struct debug_file;
struct symbol;

/* Compilers and linkers keep one copy of functions that have the same code. */
enum folding {
	FOLDING_NONE,
	FOLDING_TEMPLATE,	/* they are instances of one template of the C++ library */
	FOLDING_OTHER,
};

#define RUST_MERGES_FUNCTIONS \
	"Names and fields in Rust code assume that rustc merged no private functions of equal code, unless the types of a caller or a heap block show it."

#ifdef HAVE_LIBDW_SUPPORT
/* Of the function at @address. DWARF describes only one of those that share the code. */
enum folding folded_functions__kind(struct debug_file *file, u64 address);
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
