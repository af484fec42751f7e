/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CODE_BLOBS_H
#define __PERF_MEMLOC_CODE_BLOBS_H

#include "memloc/runtime/hotspot/methods.h"

/**
 * struct code_blob - A compiled method, which HotSpot calls an nmethod, or other generated code.
 * @witness: The number of its compilation, or else its name's address.
 * @start: The address of its first instruction.
 * @end: The address after its code.
 * @name: The method's, or the JVM's own for it.
 * @is_declared: The file has that name for its addresses.
 * @method: The method, or NULL. Only a method has the rest.
 * @metadata: The address of its array of the methods that it has inlined.
 * @pcs: Its PcDescs, which give a scope to some places in the code.
 * @scopes: Each names a method, an index in its bytecode, and its caller's scope.
 * @null_checks: Where to go on from each load or store that stands in for a test for null.
 */
struct code_blob {
	struct witness		witness;
	u64			start, end;
	const char		*name;
	bool			is_declared;
	struct java_method	*method;
	u64			metadata;
	struct vm_stream	pcs, scopes, null_checks;
};

/* Fills in @jvm->code_heaps. */
void jvm__find_code_heaps(struct jvm *jvm);
const struct code_heap *jvm__code_heap(const struct jvm *jvm, u64 ip);

/* The one that holds @ip now, or NULL. */
struct code_blob *jvm__blob(struct jvm *jvm, u64 ip);
/* Declares the lines of the instruction at @ip, and before the first the blob's own name. */
void code_blob__declare(struct code_blob *blob, struct jvm *jvm, u64 ip);

#endif /* __PERF_MEMLOC_CODE_BLOBS_H */
