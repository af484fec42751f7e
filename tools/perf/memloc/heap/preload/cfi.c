// SPDX-License-Identifier: GPL-2.0
/*
 * Every x86-64 function has call frame information in .eh_frame, for exceptions.
 * It is a small program that tells, for each instruction, where the caller's
 * registers are. This runs it for rsp and rbp, which is all that a stack needs.
 * The format is in section 6.4 of DWARF 5, and in the Linux Standard Base.
 */
#include "memloc/heap/preload/cfi.h"
#include "memloc/model/search.h"

#define REG_BP		6
#define REG_SP		7
#define REG_IP		16
#define MAX_REMEMBERED	4

/* How a pointer is stored: the low half gives its size, the high half its base. */
#define PE_ULEB128	0x01
#define PE_UDATA4	0x03
#define PE_SLEB128	0x09
#define PE_SDATA4	0x0b
#define PE_PCREL	0x10
#define PE_DATAREL	0x30

#define OP_DEREF	0x06
#define OP_BREG_BP	(0x70 + REG_BP)

enum {
	CFA_NOP, CFA_SET_LOC, CFA_ADVANCE_LOC1, CFA_ADVANCE_LOC2, CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED, CFA_RESTORE_EXTENDED, CFA_UNDEFINED, CFA_SAME_VALUE, CFA_REGISTER,
	CFA_REMEMBER_STATE, CFA_RESTORE_STATE, CFA_DEF_CFA, CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET, CFA_DEF_CFA_EXPRESSION, CFA_EXPRESSION, CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF, CFA_DEF_CFA_OFFSET_SF,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These have an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0,
};

struct cfi_row {
	struct unwind_rule	rule;
	bool			no_return_address;
};

/**
 * struct interpreter - The state of one run.
 * @at: The next byte to read.
 * @ip: The instruction that @row describes so far.
 * @code_unit: What advances of @ip are multiplied by.
 * @data_unit: What most offsets are multiplied by.
 * @row: The result so far.
 * @initial: What @row was at the function's entry.
 * @remembered: A stack of rows, used around an epilogue in the middle of a function.
 * @nr_remembered: Its height.
 */
struct interpreter {
	const u8	*at;
	u64		ip, code_unit;
	s64		data_unit;
	struct cfi_row	row, initial, remembered[MAX_REMEMBERED];
	unsigned int	nr_remembered;
};

static u64 take_fixed(const u8 **at, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)*(*at)++ << 8 * i;
	return value;
}

static s64 take_leb128(const u8 **at, bool is_signed)
{
	unsigned int shift = 0;
	u64 value = 0;
	u8 byte;

	do {
		byte = *(*at)++;
		value |= (u64)(byte & 0x7f) << shift;
		shift += 7;
	} while ((byte & 0x80) && shift < 63);
	return is_signed && (byte & 0x40) ? value | ~0ULL << shift : value;
}

#define take_unsigned(at)	take_leb128(at, /*is_signed=*/false)
#define take_signed(at)		take_leb128(at, /*is_signed=*/true)

static u64 take_pointer(const u8 **at, u8 encoding)
{
	u64 base = (encoding & 0x70) == PE_PCREL ? (u64)*at : 0;

	switch (encoding & 0x0f) {
	case PE_ULEB128:
		return base + take_unsigned(at);
	case PE_SLEB128:
		return base + take_signed(at);
	case PE_UDATA4:
		return base + take_fixed(at, 4);
	case PE_SDATA4:
		return base + (s32)take_fixed(at, 4);
	default:
		return base + take_fixed(at, 8);
	}
}

/* @place tells how the caller's value of @reg is found, whichever register that is. */
static void row__save(struct cfi_row *row, u64 reg, enum bp_place place, s64 offset)
{
	if (reg == REG_IP)
		row->no_return_address = place != BP_AT_CFA || offset != -8;
	if (reg == REG_BP) {
		row->rule.bp_place = offset == (s16)offset ? place : BP_LOST;
		row->rule.bp_offset = offset;
	}
}

static void row__restore(struct cfi_row *row, u64 reg, const struct cfi_row *initial)
{
	if (reg == REG_IP)
		row->no_return_address = initial->no_return_address;
	if (reg == REG_BP)
		row__save(row, reg, initial->rule.bp_place, initial->rule.bp_offset);
}

static enum cfa_base base_of(u64 reg)
{
	return reg == REG_SP ? CFA_FROM_SP : reg == REG_BP ? CFA_FROM_BP : CFA_UNKNOWN;
}

/* Compilers write two expressions: rbp plus an offset, and what is stored there. */
static bool take_expression(const u8 **at, bool dereferenced, s64 *offset)
{
	u64 size = take_unsigned(at);
	const u8 *op = *at;

	*at += size;
	if (size < 2 || *op++ != OP_BREG_BP)
		return false;
	*offset = take_signed(&op);
	return dereferenced ? op + 1 == *at && *op == OP_DEREF : op == *at;
}

/* Returns false for an instruction that is unknown. */
static bool interpreter__step(struct interpreter *run)
{
	struct unwind_rule *rule = &run->row.rule;
	const u8 **at = &run->at;
	u8 op = *(*at)++;
	u64 reg = op & 0x3f;
	s64 offset = 0;

	switch (op & 0xc0 ?: op) {
	case CFA_NOP:
		break;
	case CFA_ADVANCE_LOC:
		run->ip += (op & 0x3f) * run->code_unit;
		break;
	case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
		run->ip += take_fixed(at, 1 << (op - CFA_ADVANCE_LOC1)) * run->code_unit;
		break;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
	case CFA_OFFSET:
		if (op < CFA_OFFSET)
			reg = take_unsigned(at);
		offset = take_leb128(at, op == CFA_OFFSET_EXTENDED_SF);
		row__save(&run->row, reg, BP_AT_CFA, offset * run->data_unit);
		break;
	case CFA_RESTORE_EXTENDED:
	case CFA_RESTORE:
		row__restore(&run->row, op < CFA_RESTORE ? (u64)take_unsigned(at) : reg,
			     &run->initial);
		break;
	case CFA_SAME_VALUE:
		row__save(&run->row, take_unsigned(at), BP_UNCHANGED, 0);
		break;
	case CFA_UNDEFINED:
	case CFA_REGISTER:
		row__save(&run->row, take_unsigned(at), BP_LOST, 0);
		if (op == CFA_REGISTER)
			take_unsigned(at);
		break;
	case CFA_EXPRESSION:
		reg = take_unsigned(at);
		if (take_expression(at, /*dereferenced=*/false, &offset))
			row__save(&run->row, reg, BP_AT_BP, offset);
		else
			row__save(&run->row, reg, BP_LOST, 0);
		break;
	case CFA_REMEMBER_STATE:
		if (run->nr_remembered == MAX_REMEMBERED)
			return false;
		run->remembered[run->nr_remembered++] = run->row;
		break;
	case CFA_RESTORE_STATE:
		if (!run->nr_remembered)
			return false;
		run->row = run->remembered[--run->nr_remembered];
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
		rule->cfa_base = base_of(take_unsigned(at));
		rule->cfa_offset = op == CFA_DEF_CFA ? take_unsigned(at) :
						       take_signed(at) * run->data_unit;
		break;
	case CFA_DEF_CFA_REGISTER:
		rule->cfa_base = base_of(take_unsigned(at));
		break;
	case CFA_DEF_CFA_OFFSET:
		rule->cfa_offset = take_unsigned(at);
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		rule->cfa_offset = take_signed(at) * run->data_unit;
		break;
	case CFA_DEF_CFA_EXPRESSION:
		rule->cfa_base = take_expression(at, /*dereferenced=*/true, &offset) ? CFA_AT_BP :
										     CFA_UNKNOWN;
		rule->cfa_offset = offset;
		break;
	case CFA_GNU_ARGS_SIZE:
		take_unsigned(at);
		break;
	default:
		return false;
	}
	return true;
}

static bool interpreter__run(struct interpreter *run, const u8 *end, u64 ip)
{
	while (run->at < end && run->ip <= ip) {
		if (!interpreter__step(run))
			return false;
	}
	return true;
}

/* Runs the part that many functions share. Returns their pointers' encoding, or -1. */
static int interpreter__run_common(struct interpreter *run, const u8 *at)
{
	u64 size = take_fixed(&at, 4);
	const u8 *end = at + size, *letter = at + 5;
	int encoding = -1;

	/* After an id and a version, letters name the optional fields. */
	if (*letter != 'z')
		return -1;
	for (at = letter; *at++;)
		;
	run->code_unit = take_unsigned(&at);
	run->data_unit = take_signed(&at);
	if (take_unsigned(&at) != REG_IP)
		return -1;
	size = take_unsigned(&at);
	run->at = at + size;

	while (*++letter) {
		u8 byte = *at++;

		if (*letter == 'R')
			encoding = byte;
		else if (*letter == 'P')
			take_pointer(&at, byte);
		else if (*letter != 'L')
			return -1;
	}
	if (!interpreter__run(run, end, ~0ULL))
		return -1;
	run->initial = run->row;
	return encoding;
}

/* The description of the last function that starts at or before @ip. */
static const u8 *find_description(const u8 *table, u64 ip)
{
	const struct { s32 start, description; } *entries;
	const u8 *at = table + 4;
	u64 nr;

	if (table[0] != 1 || table[2] != PE_UDATA4 || table[3] != (PE_DATAREL | PE_SDATA4))
		return NULL;
	take_pointer(&at, table[1]);
	nr = take_fixed(&at, 4);
	entries = (const void *)at;

	nr = count_leading(i, nr, (u64)(table + entries[i].start) <= ip);
	return nr ? table + entries[nr - 1].description : NULL;
}

struct unwind_rule cfi__rule(const u8 *unwind_table, u64 ip)
{
	const u8 *at = unwind_table ? find_description(unwind_table, ip) : NULL, *end;
	const struct unwind_rule none = {};
	struct interpreter run = {};
	int encoding;
	u64 size;

	if (!at)
		return none;
	size = take_fixed(&at, 4);
	if (size == 0xffffffff)
		return none;
	end = at + size;
	size = take_fixed(&at, 4);
	encoding = interpreter__run_common(&run, at - 4 - size);
	if (encoding < 0)
		return none;

	run.ip = take_pointer(&at, encoding);
	run.row.rule.function_start = run.ip;
	run.row.rule.function_size = take_pointer(&at, encoding & 0x0f);
	if (ip - run.ip >= run.row.rule.function_size)
		return none;
	size = take_unsigned(&at);
	run.at = at + size;
	return interpreter__run(&run, end, ip) && !run.row.no_return_address ? run.row.rule : none;
}
