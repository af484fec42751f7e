/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BODY_H
#define __PERF_MEMLOC_BODY_H

#include "memloc/code/insn.h"
#include "memloc/types/member_path.h"

/* Registers have the numbers that instructions give them. */
enum {
	BODY_AX, BODY_CX, BODY_DX, BODY_BX, BODY_SP, BODY_BP, BODY_SI, BODY_DI,
	BODY_R8, BODY_R9, BODY_R12 = 12, BODY_REGISTERS = 16,
	BODY_FRAME = BODY_REGISTERS,	/* the stack pointer before the call: DWARF's CFA */
};

enum clue_kind {
	CLUE_POINTER,	/* a variable in the register points to the spot */
	CLUE_NEARBY,	/* the register is a constant away from where a variable points or lies */
	CLUE_MEMORY,	/* the spot lies at an offset from the register */
};

/**
 * struct clue - What the debug info says of a register while a variable lives.
 * @kind: How @spot relates to the register.
 * @reg: The register. For CLUE_MEMORY it may be BODY_FRAME.
 * @spot: A position in a typed object.
 * @offset: For CLUE_MEMORY, the distance of @spot from the register.
 * @size: For CLUE_MEMORY, how many bytes of the object lie there.
 */
struct clue {
	enum clue_kind		kind;
	u8			reg;
	struct spot		spot;
	s64			offset, size;
};

/**
 * struct body_insn - What is known of one instruction before types are followed.
 * @address: In the file.
 * @bytes: Its code.
 * @target: Where a direct jump or call goes, or 0.
 * @result: For a call, what the callee returns, if that is known.
 * @clues: The first of its links to clues, or 0.
 * @length: In bytes.
 * @flow: An enum flow. A call that never returns has FLOW_AWAY.
 * @is_padding: It does nothing.
 * @is_target: A jump in this function leads here.
 * @keeps_registers: It calls a helper of Go's runtime that saves them all.
 */
struct body_insn {
	u64		address;
	const u8	*bytes;
	u64		target;
	struct type	*result;
	u32		clues;
	u8		length, flow;
	bool		is_padding, is_target, keeps_registers;
};

struct clue_link {
	u32 clue, next;
};

/**
 * struct body - A function's code, and what the debug info says about it.
 * @instructions: Those of all its parts, by address.
 * @nr: Their number.
 * @entry: The address that callers go to.
 * @language: Go passes results and saves registers in its own way.
 * @clues: All clues.
 * @nr_clues: Their number.
 * @links: Lists of the clues that hold before each instruction. Entry 0 is unused.
 * @nr_links: Their number.
 * @is_absolute: The code is not position-independent, so a constant can be an address.
 * @global: Finds the variable that holds an address. Its type is &type_void if there is none.
 * @context: For @global.
 * @failed: Memory ran out, or the function is beyond our limits.
 */
struct body {
	struct body_insn	*instructions;
	u32			nr;
	u64			entry;
	enum language		language;
	struct clue		*clues;
	u32			nr_clues;
	struct clue_link	*links;
	u32			nr_links;
	bool			is_absolute;
	struct spot		(*global)(void *context, u64 address);
	void			*context;
	bool			failed;
};

/* Add all the code, then finish it, then add clues. */
void body__add_code(struct body *body, u64 address, const u8 *bytes, size_t size);
void body__finish_code(struct body *body);
/* @clue holds before each instruction in [@start, @end). */
void body__add_clue(struct body *body, const struct clue *clue, u64 start, u64 end);
void body__exit(struct body *body);

/* The first instruction at or after @address; @body->nr if there is none. */
u32 body__index(const struct body *body, u64 address);
/* The instruction that starts at @address, or NULL. */
struct body_insn *body__find(const struct body *body, u64 address);

#define body__for_each_clue(body, instruction, item)					\
	for (u32 link = (instruction)->clues;						\
	     link && (item = &(body)->clues[(body)->links[link].clue]);		\
	     link = (body)->links[link].next)

#endif /* __PERF_MEMLOC_BODY_H */
