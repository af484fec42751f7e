/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BTF_TYPES_H
#define __PERF_MEMLOC_BTF_TYPES_H

#include "memloc/model/place.h"
#include "memloc/types/typed_access.h"

struct btf_types;
struct debug_file;
struct machine;

#if defined(HAVE_LIBBPF_SUPPORT) && defined(HAVE_ZYDIS_SUPPORT)
/* The BTF in a binary's file, or that of the running kernel if it is this one; or NULL. */
struct btf_types *btf_types__new(struct debug_file *file, struct machine *machine,
				 struct type_table *table);
void btf_types__delete(struct btf_types *types);
/* As typed_accesses__find(), in the function that holds @code. */
struct typed_access btf_types__access(struct btf_types *types, struct instruction code,
				      bool is_after, bool is_store);
#else
static inline struct btf_types *btf_types__new(struct debug_file *file __maybe_unused,
					       struct machine *machine __maybe_unused,
					       struct type_table *table __maybe_unused)
{
	return NULL;
}

static inline void btf_types__delete(struct btf_types *types __maybe_unused)
{
}

static inline struct typed_access btf_types__access(struct btf_types *types __maybe_unused,
						    struct instruction code __maybe_unused,
						    bool is_after __maybe_unused,
						    bool is_store __maybe_unused)
{
	return typed_access__unknown(UNTYPED_NO_DECODER);
}
#endif

#endif /* __PERF_MEMLOC_BTF_TYPES_H */
