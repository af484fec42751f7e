// SPDX-License-Identifier: GPL-2.0
/*
 * usage: entries NAME SECONDS
 *
 * Loops that are entered from outside their function, just below a store to a
 * decoy that never runs. Prints the addresses of the decoy and of that entry.
 * Without a fence before the jump, a run may have no sample at the entry.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FUNCTION(name, body) \
	".p2align 6\n" name ":\n.cfi_startproc\n" body "\n.cfi_endproc\n"
#define ENTRY(name)	"\nmov %rsi, (%rdi)\n" name "_entry:\n"

/* Each takes the decoy and a number of rounds. */
asm(".pushsection .text\n"

	/* The cold part jumps back into its function. */
	FUNCTION("back", "jmp back_cold" ENTRY("back") "dec %rsi; jnz back_cold; ret")
	FUNCTION("back_cold", "jmp back_entry")

	/* The function jumps into its cold part, which never jumps back. */
	FUNCTION("cold", "push %rbx; .cfi_def_cfa_offset 16; lfence; jmp cold_entry")
	FUNCTION("cold_cold", ".cfi_def_cfa_offset 16" ENTRY("cold")
		 "add $1, %rax; pop %rbx; .cfi_def_cfa_offset 8; ret")

	/* A tail call through a register, into a function that has another start above. */
	FUNCTION("tail", "lea tail_entry(%rip), %rax; lfence; jmp *%rax")
	FUNCTION("tail_callee", ENTRY("tail") "add $1, %rcx; ret")

	/* An unwinder can "return" to a landing pad. */
	FUNCTION("pad", ".cfi_lsda 0x1b, pad_lsda; pad_call: jmp unwind" ENTRY("pad")
		 "add $1, %rcx; ret")
	FUNCTION("unwind", "push pad_address(%rip); lfence; ret")

	".section .gcc_except_table, \"a\"\n"
	"pad_lsda: .byte 0xff, 0xff, 1, 4, pad_call - pad, 1, pad_entry - pad, 0\n"
	".data\npad_address: .quad pad_entry\n"
	".popsection");

#define DECLARE(name)	void name(long *decoy, long rounds), name##_entry(void)

DECLARE(back);
DECLARE(cold);
DECLARE(tail);
DECLARE(pad);

int main(int argc, char **argv)
{
	const struct {
		const char *name;
		void (*run)(long *decoy, long rounds);
		void (*entry)(void);
	} loops[] = {
		{ "back", back, back_entry }, { "cold", cold, cold_entry },
		{ "tail", tail, tail_entry }, { "pad", pad, pad_entry },
	};
	static long decoy;
	int chosen = 0;

	while (strcmp(loops[chosen].name, argv[1]))
		chosen++;
	printf("%p %p\n", &decoy, loops[chosen].entry);
	while (clock() < atof(argv[2]) * CLOCKS_PER_SEC) {
		for (int i = 0; i < 100000; i++)
			loops[chosen].run(&decoy, 10);
	}
	return decoy;
}
