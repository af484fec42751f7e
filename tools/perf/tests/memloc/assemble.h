/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TESTS_MEMLOC_ASSEMBLE_H
#define __PERF_TESTS_MEMLOC_ASSEMBLE_H

#include "memloc/code/cfg.h"

/* Machine code, and the offset of the instruction that a test asks about. */
struct snippet {
	u16	size, sampled;
	u8	bytes[];
};

/* Marks that instruction. Other labels are the digits from 2 to 6. */
#define HERE	"7: "

/* Has the assembler make a snippet of @text, which is in Intel's syntax. */
#define ASSEMBLE(text) ({							\
	const struct snippet *__snippet;					\
										\
	asm(".pushsection .rodata; .balign 2; 8: .short 9f - 8b - 4, 7f - 8b - 4\n"	\
	    ".intel_syntax noprefix\n" text "\nret\n.att_syntax\n"		\
	    "9: .popsection; lea 8b(%%rip), %0" : "=r"(__snippet));		\
	__snippet;								\
})

static inline struct cfg *snippet__cfg(const struct snippet *snippet, u64 start)
{
	return cfg__new(&(struct code_range){ start, snippet->size, snippet->bytes }, 1, true);
}

#endif /* __PERF_TESTS_MEMLOC_ASSEMBLE_H */
