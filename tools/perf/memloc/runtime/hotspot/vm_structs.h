/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VM_STRUCTS_H
#define __PERF_MEMLOC_VM_STRUCTS_H

#include "memloc/runtime/hotspot/jvm.h"

/* Fills in @jvm->entries from the libjvm.so that is loaded at @base. Fails if any is lacking. */
bool jvm__read_tables(struct jvm *jvm, u64 base);
/* Fills in @jvm->flags. They are final once the JVM has a heap. */
bool jvm__read_flags(struct jvm *jvm);

#endif /* __PERF_MEMLOC_VM_STRUCTS_H */
