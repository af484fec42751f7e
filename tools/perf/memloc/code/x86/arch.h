/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ARCH_H
#define __PERF_MEMLOC_ARCH_H

/* What the analyses must know of x86-64 and its calling conventions, beyond instructions. */

#include <stdbool.h>
#include <linux/types.h>

#define ARCH_ELF_MACHINE	EM_X86_64

/* The general-purpose registers, in the order of their encoding. */
enum {
	GPR_AX, GPR_CX, GPR_DX, GPR_BX, GPR_SP, GPR_BP, GPR_SI, GPR_DI,
	NR_GPRS = 16,
	REG_STACK = GPR_SP,
	REG_FRAME = GPR_BP,
	REG_RESULT = GPR_AX,
};

#define ABI_ARGUMENTS		{ GPR_DI, GPR_SI, GPR_DX, GPR_CX, 8, 9 }
#define ABI_DWARF_REGISTERS	{ 0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15 }
/* These have a bit for each register. Go passes arguments and results in the same ones. */
#define ABI_RESULTS		0x0005	/* rax and rdx */
#define ABI_CALLEE_SAVED	0xf038	/* rbx, rsp, rbp, and r12 to r15 */
#define ABI_GO_RESULTS		0x0fcf	/* all but rsp, rbp, and r12 to r15 */
#define ABI_GO_ARGUMENTS	{ GPR_AX, GPR_BX, GPR_CX }
/* How far a call moves the stack pointer. */
#define ABI_CALL_PUSHES		8

/* Whether the two bytes before @at look like a jump or call whose 32-bit distance is at @at. */
static inline bool arch__precedes_distance(const u8 *at)
{
	return (at[-1] & 0xfe) == 0xe8 || (at[-2] == 0x0f && (at[-1] & 0xf0) == 0x80);
}

/* The same for a jump with a distance of 8 bits, and for taking an address by its distance. */
static inline bool arch__precedes_short_distance(const u8 *at)
{
	return at[-1] == 0xeb || (at[-1] & 0xf0) == 0x70;
}

static inline bool arch__precedes_address(const u8 *at)
{
	return at[-2] == 0x8d && (at[-1] & 0xc7) == 0x05;
}

#endif /* __PERF_MEMLOC_ARCH_H */
