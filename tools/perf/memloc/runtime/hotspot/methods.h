/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_METHODS_H
#define __PERF_MEMLOC_METHODS_H

#include "memloc/runtime/hotspot/jvm.h"

/**
 * struct java_method - A method.
 * @witnesses: The addresses of its ConstMethod and of its class's name.
 * @name: With its class and package.
 * @file: Its source file, or NULL.
 * @code_size: The bytes of its bytecode.
 * @lines: Its compressed table of lines, which may be empty.
 */
struct java_method {
	struct witness		witnesses[2];
	const char		*name, *file;
	u64			code_size;
	struct vm_stream	lines;
};

/* NULL unless a sound Method lies at @addr. */
struct java_method *jvm__method(struct jvm *jvm, u64 addr);
/* The line of the bytecode at the index @bci, or 0. */
u32 java_method__line(const struct java_method *method, const struct jvm *jvm, s64 bci);

#endif /* __PERF_MEMLOC_METHODS_H */
