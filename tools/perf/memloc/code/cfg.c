// SPDX-License-Identifier: GPL-2.0
/*
 * x86 code cannot be decoded backwards, so the instruction before a sample is
 * found by decoding forwards from an earlier point.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/code/cfg.h"
#include "memloc/model/search.h"

enum mark {
	MARK_LENGTH	= 0x0f,	/* of the instruction that runs into this one, if any */
	MARK_ENTRY	= 0x10,	/* control can arrive from code that we do not see */
	MARK_START	= 0x20,	/* an instruction starts here */
	MARK_NOP	= 0x40,	/* it is a nop */
	MARK_RETURN	= 0x80,	/* it follows a call */
};

/*
 * A decoder that starts inside an instruction falls into step within a few
 * more. Until this many bytes have passed, it is not believed.
 */
#define SYNC_BYTES	32
/* No program is mapped below this. */
#define MIN_ADDRESS	0x10000
#define CODE_PAGE	4096

static int jump__cmp(const void *a, const void *b)
{
	const struct jump *x = a, *y = b;

	return (x->to > y->to) - (x->to < y->to);
}

/* Zeros decode as "add %al,(%rax)", but between functions they are padding. */
static bool is_padding(const struct routine *routine, u32 at, bool reachable)
{
	return !routine->bytes[at] &&
	       (!reachable || (at + 1 < routine->size && !routine->bytes[at + 1]));
}

static void routine__refer(struct routine *routine, enum reference_kind kind, s64 value)
{
	/* A reference that is lost may be a way in. */
	if (realloc_array_as_needed(routine->references, routine->allocated_references,
				    routine->nr_references, NULL))
		routine->open = true;
	else
		routine->references[routine->nr_references++] = (struct reference){ kind, value };
}

static void routine__add_jump(struct routine *routine, const struct x86_insn *insn)
{
	if (x86_insn__target(insn) < routine->size)
		routine->jumps[routine->nr_jumps++] = (struct jump){
			.to = x86_insn__target(insn),
			.from = insn->ip,
		};
	else
		routine__refer(routine, x86_insn__flow(insn) == FLOW_JUMP ? REFERENCE_JUMP :
			       REFERENCE_BRANCH, x86_insn__target(insn));
}

/* Notes the addresses in @insn, since a jump table is found through one of them. */
static void routine__add_addresses(struct routine *routine, const struct x86_insn *insn)
{
	const ZydisDecodedInstruction *info = &insn->info;
	bool relative = info->attributes & ZYDIS_ATTRIB_IS_RELATIVE;

	/* A jump through one fixed place is a call through the GOT. */
	if (info->mnemonic == ZYDIS_MNEMONIC_JMP && !relative)
		routine->jumps_indirectly = true;

	if (info->mnemonic == ZYDIS_MNEMONIC_LEA && relative)
		routine__refer(routine, REFERENCE_RELATIVE,
			       x86_insn__next(insn) + info->raw.disp.value);
	else if (!relative && info->raw.disp.value >= MIN_ADDRESS)
		routine__refer(routine, REFERENCE_ABSOLUTE, info->raw.disp.value);
	if (info->mnemonic == ZYDIS_MNEMONIC_MOV && info->raw.imm[0].value.s >= MIN_ADDRESS)
		routine__refer(routine, REFERENCE_ABSOLUTE, info->raw.imm[0].value.s);
}

static void routine__sweep(struct routine *routine, bool aligned)
{
	u32 size = routine->size, at = 0, trusted_from = aligned ? 0 : SYNC_BYTES;
	bool reachable = false;
	struct x86_insn insn;

	while (at < size) {
		enum flow flow;

		if (is_padding(routine, at, reachable)) {
			reachable = false;
			at++;
			continue;
		}
		if (!x86_insn__skim(&insn, routine->bytes + at, size - at, at)) {
			trusted_from = ++at + SYNC_BYTES;
			continue;
		}

		flow = x86_insn__flow(&insn);
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
			routine__add_jump(routine, &insn);
		else if (flow != FLOW_CALL)
			routine__add_addresses(routine, &insn);
		else if (insn.info.raw.imm[0].is_relative && x86_insn__target(&insn) < size)
			routine->marks[x86_insn__target(&insn)] |= MARK_ENTRY;
		routine->marks[at] |= MARK_START |
				      (insn.info.mnemonic == ZYDIS_MNEMONIC_NOP ? MARK_NOP : 0);

		if (flow == FLOW_CALL)
			routine->marks[at + insn.info.length] |= MARK_ENTRY | MARK_RETURN;
		else if (at < trusted_from)
			routine->marks[at + insn.info.length] |= MARK_ENTRY;
		else if (flow == FLOW_NEXT || flow == FLOW_BRANCH)
			routine->marks[at + insn.info.length] |= insn.info.length;
		reachable = flow != FLOW_JUMP && flow != FLOW_AWAY;
		at += insn.info.length;
	}
	routine->marks[0] |= MARK_ENTRY;
}

struct routine *routine__new(const u8 *bytes, u32 size, bool aligned)
{
	struct routine *routine = calloc(1, sizeof(*routine) + 2 * (size_t)size + 1);

	if (!routine)
		return NULL;
	routine->size = size;
	routine->marks = routine->bytes + size;
	memcpy(routine->bytes, bytes, size);

	/* No jump is shorter than two bytes. */
	routine->jumps = calloc(size / 2 + 1, sizeof(*routine->jumps));
	if (!routine->jumps) {
		free(routine);
		return NULL;
	}
	routine__sweep(routine, aligned);
	qsort(routine->jumps, routine->nr_jumps, sizeof(*routine->jumps), jump__cmp);
	routine->jumps = reallocarray(routine->jumps, routine->nr_jumps + 1,
				      sizeof(*routine->jumps)) ?: routine->jumps;
	return routine;
}

void routine__delete(struct routine *routine)
{
	if (!routine)
		return;
	free(routine->jumps);
	free(routine->references);
	free(routine);
}

bool routine__decode(const struct routine *routine, u64 base, u64 offset, struct x86_insn *insn)
{
	return offset < routine->size &&
	       x86_insn__decode(insn, routine->bytes + offset, routine->size - offset,
				base + offset);
}

bool routine__starts_insn(const struct routine *routine, u64 offset)
{
	return offset < routine->size && (routine->marks[offset] & MARK_START);
}

bool routine__in_loop(const struct routine *routine, u32 offset)
{
	for (u32 i = 0; i < routine->nr_jumps && routine->jumps[i].to <= offset; i++) {
		if (routine->jumps[i].from >= offset)
			return true;
	}
	return false;
}

bool routine__add_entry(struct routine *routine, u64 offset)
{
	if (!routine__starts_insn(routine, offset) || (routine->marks[offset] & MARK_ENTRY))
		return false;
	routine->marks[offset] |= MARK_ENTRY;
	return true;
}

void routine__add_target(struct routine *routine, s64 offset)
{
	if ((u64)offset < routine->size)
		routine__add_entry(routine, offset);
	else
		routine__refer(routine, REFERENCE_TARGET, offset);
}

static const struct jump *routine__first_jump_to(const struct routine *routine, u32 offset)
{
	return &routine->jumps[count_leading(i, routine->nr_jumps, routine->jumps[i].to < offset)];
}

/* Whether the code above runs into @offset. The nops that follow a jump never run. */
static bool routine__falls_into(const struct routine *routine, u32 offset)
{
	while (routine->marks[offset] & MARK_LENGTH) {
		const struct jump *jump;

		offset -= routine->marks[offset] & MARK_LENGTH;
		if ((routine->marks[offset] & (MARK_NOP | MARK_ENTRY)) != MARK_NOP)
			return true;
		jump = routine__first_jump_to(routine, offset);
		if (jump < routine->jumps + routine->nr_jumps && jump->to == offset)
			return true;
	}
	return false;
}

unsigned int routine__predecessors(const struct routine *routine, u32 offset, u32 *found,
				   unsigned int max)
{
	const struct jump *jump = routine__first_jump_to(routine, offset);
	u8 mark = routine->marks[offset];
	unsigned int nr = 0;

	if ((mark & MARK_ENTRY) || routine->open)
		found[nr++] = ROUTINE_ELSEWHERE;
	if (routine__falls_into(routine, offset)) {
		if (nr == max)
			return max + 1;
		found[nr++] = offset - (mark & MARK_LENGTH);
	}

	for (; jump < routine->jumps + routine->nr_jumps && jump->to == offset; jump++) {
		if (nr == max)
			return max + 1;
		found[nr++] = jump->from;
	}
	/* Nothing leads here, so a jump table or a call does. */
	if (!nr)
		found[nr++] = ROUTINE_ELSEWHERE;
	return nr;
}

bool routine__enters_page(const struct routine *routine, u64 base, u32 offset)
{
	u32 found[2];
	unsigned int nr = routine__predecessors(routine, offset, found, ARRAY_SIZE(found));

	if (nr > ARRAY_SIZE(found) || (routine->marks[offset] & MARK_RETURN))
		return false;
	while (nr--) {
		if (found[nr] != ROUTINE_ELSEWHERE &&
		    (base + found[nr]) / CODE_PAGE == (base + offset) / CODE_PAGE)
			return false;
	}
	return true;
}
