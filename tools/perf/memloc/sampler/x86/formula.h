/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FORMULA_H
#define __PERF_MEMLOC_FORMULA_H

#include <stdbool.h>
#include <linux/bitmap.h>
#include "memloc/sampler/x86/registers.h"

#define MAX_TERMS	4096

enum term_op {
	/* Without operands: */
	OP_CONSTANT,
	OP_INPUT,	/* the sampled input whose number is a */
	OP_JUMPED_HERE,	/* whether a register holds the IP, as it does after "jmp *%rax" */

	/* With one: */
	OP_LOAD,	/* the memory at a */
	OP_ASSUME,	/* a, which is only likely to be right */
	OP_SIGN_EXTEND,

	/* With two. The first line is in the order of enum insn_op. */
	OP_ADD, OP_SUB, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_SHR, OP_SAR,
	OP_EQUAL,
	OP_BOTH,	/* a && b */
	OP_ADD_FLAGS,	/* the flags that a + b sets */
	OP_SUB_FLAGS,	/* the flags that a - b sets */
	OP_TAKEN,	/* whether the flags a meet the condition code b of a branch */
};

/**
 * struct term - One step of arithmetic. Its value is op(a, b) + addend.
 * @addend: The constant that is added to the result of @op.
 * @a: The number of the term that is the first operand.
 * @b: The number of the term that is the second.
 * @op: An enum term_op.
 * @width: The width of the operands in bits, for a load, an extension or flags.
 * @bits: The value is cut down to this many bits.
 * @unsure: The value depends on memory or on an assumption, and so needs a proof.
 */
struct term {
	u64	addend;
	u16	a, b;
	u8	op;
	u8	width;
	u8	bits;
	bool	unsure;
};

/* A term is named by its number. These three are in every formula. */
enum {
	TERM_UNKNOWN,	/* a term that is made from this one is unknown too */
	TERM_ZERO,
	TERM_ONE,
	FIXED_TERMS,
};

/**
 * struct formula - Terms that compute values from the registers of any sample.
 * @nr: The number of terms.
 * @overflowed: A term did not fit, and was made unknown.
 * @terms: The terms. Each comes after its operands.
 */
struct formula {
	unsigned int	nr;
	bool		overflowed;
	struct term	terms[MAX_TERMS];
};

void formula__init(struct formula *formula);

/* Each of these returns the number of a term, which it adds if it has to. */
u16 formula__constant(struct formula *formula, u64 value);
u16 formula__input(struct formula *formula, unsigned int input);
u16 formula__jumped_here(struct formula *formula);
u16 formula__plus(struct formula *formula, u16 a, u64 addend);
u16 formula__truncate(struct formula *formula, u16 a, unsigned int bits);
u16 formula__unary(struct formula *formula, enum term_op op, u16 a, unsigned int width);
u16 formula__binary(struct formula *formula, enum term_op op, u16 a, u16 b);
u16 formula__flags(struct formula *formula, enum term_op op, u16 a, u16 b, unsigned int width);
/* These take conditions, which are terms whose value is 0 or 1. */
u16 formula__both(struct formula *formula, u16 a, u16 b);
u16 formula__either(struct formula *formula, u16 a, u16 b);
u16 formula__not(struct formula *formula, u16 a);

/* Whether the registers alone give the value of @term. */
static inline bool formula__is_sure(const struct formula *formula, u16 term)
{
	return term != TERM_UNKNOWN && !formula->terms[term].unsure;
}

/* Whether @a is always @b plus the same amount, which goes to @distance. */
bool formula__distance(const struct formula *formula, u16 a, u16 b, s64 *distance);

/*
 * Copies @term and what it needs into @to, and returns its number there. @copies
 * has that number for each term of @from that is copied already, and starts as 0.
 */
u16 formula__copy(struct formula *to, const struct formula *from, u16 term, u16 *copies);

/**
 * struct evaluation - The values of terms for one sample, each computed when it is needed.
 * @terms: The terms.
 * @regs: The registers.
 * @load: Reads @size bytes of the process for an OP_LOAD. Sure terms do not need it.
 * @context: The first argument of @load.
 * @failed: A load failed, so the values mean nothing.
 * @done: A bit for each term whose value is in @values.
 * @values: The values so far.
 */
struct evaluation {
	const struct term	*terms;
	const struct registers	*regs;
	bool			(*load)(void *context, u64 addr, void *value, size_t size);
	void			*context;
	bool			failed;
	DECLARE_BITMAP(done, MAX_TERMS);
	u64			values[MAX_TERMS];
};

void evaluation__init(struct evaluation *evaluation, const struct term *terms, unsigned int nr,
		      const struct registers *regs);
u64 evaluation__value(struct evaluation *evaluation, u16 term);

#endif /* __PERF_MEMLOC_FORMULA_H */
