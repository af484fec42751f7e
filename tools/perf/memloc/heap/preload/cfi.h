/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_CFI_H
#define __PERF_MEMLOC_PRELOAD_CFI_H

#include "memloc/heap/preload/freestanding.h"

/* The CFA is the caller's stack pointer. The return address lies just below it. */
enum cfa_base {
	CFA_UNKNOWN,	/* the stack ends here, or cannot be followed */
	CFA_FROM_SP,
	CFA_FROM_BP,
	CFA_AT_BP,	/* it was stored there, by a function that realigns its stack */
};

enum bp_place {
	BP_UNCHANGED,
	BP_AT_CFA,
	BP_AT_BP,
	BP_LOST,
};

/**
 * struct unwind_rule - How to get from a call in a function to that function's caller.
 * @cfa_offset: What is added to the register that @cfa_base names.
 * @bp_offset: What is added to the address that @bp_place names.
 * @cfa_base: An enum cfa_base.
 * @bp_place: An enum bp_place, which says where the caller's rbp is.
 * @function_start: The address of the function's code.
 * @function_size: Its size.
 */
struct unwind_rule {
	s32	cfa_offset;
	s16	bp_offset;
	u8	cfa_base, bp_place;
	u64	function_start, function_size;
};

/* The rule at the instruction that covers @ip, from a file's .eh_frame_hdr section. */
struct unwind_rule cfi__rule(const u8 *unwind_table, u64 ip);

#endif /* __PERF_MEMLOC_PRELOAD_CFI_H */
