/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OOPS_H
#define __PERF_MEMLOC_OOPS_H

#include "memloc/runtime/hotspot/classes.h"

struct operand;

/**
 * struct java_access - The part of an object that an access reached.
 * @class: The object's class, or NULL if none was found.
 * @member: One of its members.
 * @is_fixed: The operand has the form of a field's or an element's. If a compiler made it,
 *	it reaches the same member in every object.
 */
struct java_access {
	struct java_class		*class;
	const struct java_member	*member;
	bool				is_fixed;
};

/*
 * Finds the object that holds @addr now, which the operand @op accessed with about the
 * general-purpose registers @regs. With @is_base, @addr is only the array that was indexed.
 */
struct java_access jvm__find_object(struct jvm *jvm, u64 addr, bool is_base,
				    const struct operand *op, const u64 *regs);

#endif /* __PERF_MEMLOC_OOPS_H */
