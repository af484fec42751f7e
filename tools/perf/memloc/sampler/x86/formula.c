// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding instructions takes microseconds, and most samples hit code that was
 * hit before. So the sampler runs code once, by symbolic execution: with terms in place
 * of the registers' values. Each sample only evaluates the few terms that matter.
 */
#include <string.h>
#include <linux/bits.h>
#include "memloc/sampler/x86/formula.h"

static u64 truncate_to(u64 value, unsigned int bits)
{
	return bits < 64 ? value & (BIT_ULL(bits) - 1) : value;
}

static u64 flags_of_sum(u64 a, u64 b, unsigned int width, bool subtract)
{
	u64 sum;

	/* At the top of the word, every width carries and overflows alike. */
	a <<= 64 - width;
	b <<= 64 - width;
	sum = subtract ? a - b : a + b;
	return (sum ? 0 : ZF) | (sum >> 63 ? SF : 0) | ((subtract ? a < b : sum < a) ? CF : 0) |
	       (((a ^ sum) & (subtract ? a ^ b : ~(a ^ b))) >> 63 ? OF : 0);
}

/* A condition code has three bits that choose the test, and then one that negates it. */
static bool is_taken(u64 flags, unsigned int code)
{
	static const u32 any_of[] = { OF, CF, ZF, CF | ZF, SF, PF, 0, ZF };
	unsigned int test = (code >> 1) & 7;
	bool less = test >= 6 && !(flags & SF) != !(flags & OF);

	return (less || (flags & any_of[test])) != (code & 1);
}

static u64 term__apply(const struct term *term, u64 a, u64 b)
{
	switch (term->op) {
	case OP_SIGN_EXTEND:
		return (s64)(a << (64 - term->width)) >> (64 - term->width);
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_AND:
	case OP_BOTH:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_SHL:
		return a << (b & 63);
	case OP_SHR:
		return a >> (b & 63);
	case OP_SAR:
		return (s64)a >> (b & 63);
	case OP_EQUAL:
		return a == b;
	case OP_ADD_FLAGS:
	case OP_SUB_FLAGS:
		return flags_of_sum(a, b, term->width, term->op == OP_SUB_FLAGS);
	case OP_TAKEN:
		return is_taken(a, b);
	default:
		return a;
	}
}

static u16 formula__append(struct formula *formula, struct term term)
{
	if (formula->nr == MAX_TERMS) {
		formula->overflowed = true;
		return TERM_UNKNOWN;
	}
	formula->terms[formula->nr] = term;
	return formula->nr++;
}

void formula__init(struct formula *formula)
{
	formula->nr = FIXED_TERMS;
	formula->overflowed = false;
	for (int term = 0; term < FIXED_TERMS; term++)
		formula->terms[term] = (struct term){ .addend = term == TERM_ONE, .bits = 64 };
}

u16 formula__constant(struct formula *formula, u64 value)
{
	if (value <= 1)
		return value ? TERM_ONE : TERM_ZERO;
	return formula__append(formula, (struct term){ .addend = value, .bits = 64 });
}

u16 formula__input(struct formula *formula, unsigned int input)
{
	return formula__append(formula, (struct term){ .op = OP_INPUT, .a = input, .bits = 64 });
}

u16 formula__jumped_here(struct formula *formula)
{
	return formula__append(formula, (struct term){ .op = OP_JUMPED_HERE, .bits = 64 });
}

static bool formula__is_constant(const struct formula *formula, u16 term)
{
	return term != TERM_UNKNOWN && formula->terms[term].op == OP_CONSTANT;
}

/* A term with the value of @a, whose addend and bits can still be set. */
static struct term formula__reopen(const struct formula *formula, u16 a)
{
	const struct term *old = &formula->terms[a];

	/* A copy of a load would read the memory a second time. */
	if (old->bits == 64 && old->op != OP_LOAD)
		return *old;
	return (struct term){
		.op = OP_ADD, .a = a, .b = TERM_ZERO, .bits = 64, .unsure = old->unsure,
	};
}

u16 formula__plus(struct formula *formula, u16 a, u64 addend)
{
	struct term sum = formula__reopen(formula, a);

	if (a == TERM_UNKNOWN || !addend)
		return a;
	sum.addend += addend;
	return formula__append(formula, sum);
}

u16 formula__truncate(struct formula *formula, u16 a, unsigned int bits)
{
	struct term cut = formula__reopen(formula, a);

	if (a == TERM_UNKNOWN || formula->terms[a].bits <= bits)
		return a;
	if (formula__is_constant(formula, a))
		return formula__constant(formula, truncate_to(cut.addend, bits));
	cut.bits = bits;
	return formula__append(formula, cut);
}

static u16 formula__operation(struct formula *formula, enum term_op op, u16 a, u16 b,
			      unsigned int width)
{
	const struct term *x = &formula->terms[a], *y = &formula->terms[b];
	struct term term = {
		.op = op, .a = a, .b = b, .width = width, .bits = op == OP_LOAD ? width : 64,
		.unsure = op == OP_LOAD || op == OP_ASSUME || x->unsure || y->unsure,
	};

	if (a == TERM_UNKNOWN || b == TERM_UNKNOWN)
		return TERM_UNKNOWN;
	if (x->op == OP_CONSTANT && y->op == OP_CONSTANT && !term.unsure)
		return formula__constant(formula, term__apply(&term, x->addend, y->addend));
	return formula__append(formula, term);
}

u16 formula__unary(struct formula *formula, enum term_op op, u16 a, unsigned int width)
{
	return formula__operation(formula, op, a, TERM_ZERO, width);
}

u16 formula__binary(struct formula *formula, enum term_op op, u16 a, u16 b)
{
	u64 addend = formula->terms[b].addend;
	s64 distance;

	if ((op == OP_ADD || op == OP_SUB) && formula__is_constant(formula, b))
		return formula__plus(formula, a, op == OP_ADD ? addend : -addend);
	if (op == OP_MUL && b == TERM_ONE)
		return a;
	if (op == OP_EQUAL && formula__distance(formula, a, b, &distance))
		return distance ? TERM_ZERO : TERM_ONE;
	return formula__operation(formula, op, a, b, 64);
}

u16 formula__flags(struct formula *formula, enum term_op op, u16 a, u16 b, unsigned int width)
{
	return formula__operation(formula, op, a, b, width);
}

u16 formula__both(struct formula *formula, u16 a, u16 b)
{
	if (a == TERM_ONE || b == TERM_ZERO)
		return b;
	if (b == TERM_ONE || a == TERM_ZERO)
		return a;
	return formula__binary(formula, OP_BOTH, a, b);
}

u16 formula__either(struct formula *formula, u16 a, u16 b)
{
	if (a == TERM_ZERO || b == TERM_ONE)
		return b;
	if (b == TERM_ZERO || a == TERM_ONE)
		return a;
	return formula__binary(formula, OP_OR, a, b);
}

u16 formula__not(struct formula *formula, u16 a)
{
	return formula__binary(formula, OP_EQUAL, a, TERM_ZERO);
}

bool formula__distance(const struct formula *formula, u16 a, u16 b, s64 *distance)
{
	struct term x = formula__reopen(formula, a), y = formula__reopen(formula, b);

	*distance = x.addend - y.addend;
	return a != TERM_UNKNOWN && b != TERM_UNKNOWN &&
	       x.op == y.op && x.a == y.a && x.b == y.b && x.width == y.width;
}

u16 formula__copy(struct formula *to, const struct formula *from, u16 term, u16 *copies)
{
	struct term copy = from->terms[term];

	if (term < FIXED_TERMS)
		return term;
	if (copies[term])
		return copies[term];
	if (copy.op >= OP_LOAD) {
		copy.a = formula__copy(to, from, copy.a, copies);
		copy.b = formula__copy(to, from, copy.b, copies);
	}
	copies[term] = formula__append(to, copy);
	return copies[term];
}

void evaluation__init(struct evaluation *evaluation, const struct term *terms, unsigned int nr,
		      const struct registers *regs)
{
	evaluation->terms = terms;
	evaluation->regs = regs;
	evaluation->load = NULL;
	evaluation->failed = false;
	bitmap_zero(evaluation->done, nr);
}

static bool registers__jumped_here(const struct registers *regs)
{
	bool found = false;

	for (int gpr = 0; gpr < NR_GPRS; gpr++)
		found |= regs->input[gpr] == regs->input[INPUT_IP];
	return found;
}

static u64 evaluation__compute(struct evaluation *evaluation, const struct term *term)
{
	u64 a, loaded = 0;

	if (term->op == OP_INPUT)
		return evaluation->regs->input[term->a];
	if (term->op == OP_CONSTANT)
		return 0;
	if (term->op == OP_JUMPED_HERE)
		return registers__jumped_here(evaluation->regs);

	a = evaluation__value(evaluation, term->a);
	if (term->op == OP_BOTH && !a)
		return 0;
	if (term->op != OP_LOAD)
		return term__apply(term, a, evaluation__value(evaluation, term->b));

	if (!evaluation->failed)
		evaluation->failed = !evaluation->load(evaluation->context, a, &loaded,
						       term->width / 8);
	return loaded;
}

u64 evaluation__value(struct evaluation *evaluation, u16 number)
{
	const struct term *term = &evaluation->terms[number];

	if (number < FIXED_TERMS)
		return number == TERM_ONE;
	if (!__test_and_set_bit(number, evaluation->done))
		evaluation->values[number] =
			truncate_to(evaluation__compute(evaluation, term) + term->addend,
				    term->bits);
	return evaluation->values[number];
}
