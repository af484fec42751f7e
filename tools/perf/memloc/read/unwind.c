// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinds a copy of an x86-64 stack by the rules that libdw reads from each binary.
 *
 * perf's own unwinder takes whatever file is at a binary's path, does not read Go's
 * .debug_frame, and cannot start without registers, which a recording with -g lacks.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "util/sample.h"
#include "util/symbol.h"
#include "../../../arch/x86/include/uapi/asm/perf_regs.h"
#include "memloc/names/binary.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/symbols.h"
#include "memloc/read/unwind.h"
#include "memloc/runtime/script.h"

/* Where the stack is taken to be if the sample does not say. Any address but 0 would do. */
#define SOME_ADDRESS	0x10000000

struct rules {
	struct key	key;
	bool		is_read;
	Dwarf_Frame	*frame;	/* NULL if the binary has none for the instruction */
};

static const u8 perf_register[UNWIND_REGS] = {
	PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX,
	PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP,
	PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
	PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
	PERF_REG_X86_IP,
};

void unwinder__start(struct unwinder *unwinder, u64 ip, const struct regs_dump *regs,
		     const struct stack_dump *stack)
{
	memset(unwinder->regs, 0, sizeof(unwinder->regs));
	unwinder->regs[UNWIND_SP] = SOME_ADDRESS;
	unwinder->regs[UNWIND_IP] = ip;
	for (int i = 0; regs && i < UNWIND_REGS; i++) {
		u64 bit = 1ULL << perf_register[i];

		if (regs->mask & bit)
			unwinder->regs[i] = regs->regs[hweight64(regs->mask & (bit - 1))];
	}
	unwinder->stack = stack;
	unwinder->stack_start = unwinder->regs[UNWIND_SP];
	unwinder->returning = false;
}

static Dwarf_Frame *read_rules(struct instruction code)
{
	struct debug_file *file = binary__is_generated(map__dso(code.map)) ? NULL :
				  debug_file__of(map__dso(code.map));
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	u64 address;

	if (!file || !debug_file__address(file, code.map, code.addr, &address))
		return NULL;
	if (!dwarf_cfi_addrframe(dwfl_module_eh_cfi(file->module, &bias), address, &frame) ||
	    !dwarf_cfi_addrframe(dwarf_getcfi(file->dwarf), address, &frame))
		return frame;
	return NULL;
}

static Dwarf_Frame *unwinder__rules(struct unwinder *unwinder, struct instruction code)
{
	const void *binary = instruction__binary(code);
	const struct key *key = KEY((unsigned long)binary, code.addr);
	struct rules *rules = key_map__findnew(&unwinder->rules, key, sizeof(*rules));

	if (rules && !rules->is_read) {
		rules->is_read = true;
		rules->frame = read_rules(code);
	}
	return rules ? rules->frame : NULL;
}

/* The word at @address, or 0 if that is not in the copy. */
static u64 unwinder__read(const struct unwinder *unwinder, u64 address)
{
	u64 offset = address - unwinder->stack_start, size = unwinder->stack->size, word = 0;

	if (size >= sizeof(word) && offset <= size - sizeof(word))
		memcpy(&word, unwinder->stack->data + offset, sizeof(word));
	return word;
}

static u64 unwinder__register(const struct unwinder *unwinder, u64 number)
{
	return number < UNWIND_REGS ? unwinder->regs[number] : 0;
}

/*
 * Knows the operations in ordinary functions, in those that align their stack, in the
 * PLT and in signal frames. Any other gives 0. @cfa is the caller's stack pointer.
 */
static u64 unwinder__evaluate(const struct unwinder *unwinder, const Dwarf_Op *op, size_t nr,
			      u64 cfa)
{
	u64 values[8] = {}, *top = values;

	for (; nr && top + 1 < values + ARRAY_SIZE(values); nr--, op++) {
		if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			*++top = unwinder__register(unwinder, op->atom - DW_OP_breg0) + op->number;
		else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
			*++top = unwinder__register(unwinder, op->number) +
				 (op->atom == DW_OP_bregx ? op->number2 : 0);
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = unwinder__read(unwinder, *top);
		else if (op->atom == DW_OP_stack_value)
			break;
		else if (top-- == values)
			return 0;
		else if (op->atom == DW_OP_plus)
			*top += top[1];
		else if (op->atom == DW_OP_and)
			*top &= top[1];
		else if (op->atom == DW_OP_shl)
			*top <<= top[1] % 64;
		else if (op->atom == DW_OP_ge)
			*top = *top >= top[1];
		else
			return 0;
	}
	return *top;
}

/* Fills in the registers of the caller, and returns whether a signal interrupted it. */
static bool unwinder__apply(const struct unwinder *unwinder, Dwarf_Frame *rules, u64 *caller)
{
	Dwarf_Op room[3], *ops;
	bool signal = false;
	size_t nr;
	u64 cfa;

	if (dwarf_frame_info(rules, NULL, NULL, &signal) != UNWIND_IP ||
	    dwarf_frame_cfa(rules, &ops, &nr))
		return false;
	cfa = unwinder__evaluate(unwinder, ops, nr, 0);
	caller[UNWIND_SP] = cfa;

	for (int i = 0; i < UNWIND_REGS; i++) {
		if (dwarf_frame_register(rules, i, room, &ops, &nr) || !nr)
			continue;
		caller[i] = unwinder__evaluate(unwinder, ops, nr, cfa);
		/* Other expressions give the place of the value. */
		if (ops[nr - 1].atom != DW_OP_stack_value && ops[nr - 1].atom != DW_OP_regx)
			caller[i] = unwinder__read(unwinder, caller[i]);
	}
	return signal;
}

static bool is_python(struct instruction code)
{
	const struct symbol *symbol = instruction__function(code);
	struct script_function function;

	return symbol && python__parse_symbol(symbol->name, &function);
}

/* JIT compilers write no rules, but most keep a frame pointer. */
static void unwinder__leave_generated(const struct unwinder *unwinder, struct instruction code,
				      u64 *caller)
{
	u64 frame = unwinder->regs[UNWIND_BP];

	/* Python's trampolines take one word of stack for their call. Only some push rbp there. */
	if (is_python(code)) {
		if (!unwinder->returning)
			return;
		frame = unwinder->regs[UNWIND_SP];
	}
	if (frame == unwinder->regs[UNWIND_BP])
		caller[UNWIND_BP] = unwinder__read(unwinder, frame);
	caller[UNWIND_IP] = unwinder__read(unwinder, frame + sizeof(u64));
	caller[UNWIND_SP] = frame + 2 * sizeof(u64);
}

bool unwinder__step(struct unwinder *unwinder, struct instruction code)
{
	u64 caller[UNWIND_REGS];
	Dwarf_Frame *rules;
	bool signal = false;

	if (!code.map)
		return false;
	memcpy(caller, unwinder->regs, sizeof(caller));
	caller[UNWIND_IP] = 0;

	rules = unwinder__rules(unwinder, code);
	if (rules)
		signal = unwinder__apply(unwinder, rules, caller);
	else if (binary__is_generated(map__dso(code.map)))
		unwinder__leave_generated(unwinder, code, caller);

	if (!caller[UNWIND_IP] || (!signal && caller[UNWIND_SP] <= unwinder->regs[UNWIND_SP]))
		return false;
	memcpy(unwinder->regs, caller, sizeof(caller));
	unwinder->returning = !signal;
	return true;
}

void unwinder__exit(struct unwinder *unwinder)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&unwinder->rules), entry, bucket)
		free(((struct rules *)entry->pvalue)->frame);
	key_map__free(&unwinder->rules);
}
