// SPDX-License-Identifier: GPL-2.0
/*
 * x86 code cannot be decoded backwards, so the instruction before a sample is
 * found by decoding forwards from an earlier point.
 */
#include <stdlib.h>
#include <string.h>
#include "memloc/sampler/x86/routine.h"

enum mark {
	MARK_LENGTH	= 0x0f,	/* of the instruction that runs into this one, if any */
	MARK_ENTRY	= 0x10,	/* control can arrive from code that we do not see */
};

/*
 * A decoder that starts inside an instruction falls into step within a few
 * more. Until this many bytes have passed, it is not believed.
 */
#define SYNC_BYTES	32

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

static void routine__add_jump(struct routine *routine, const struct x86_insn *insn)
{
	if (x86_insn__target(insn) < routine->size)
		routine->jumps[routine->nr_jumps++] = (struct jump){
			.to = x86_insn__target(insn),
			.from = insn->ip,
		};
}

static void routine__sweep(struct routine *routine, bool aligned)
{
	u32 at = 0, trusted_from = aligned ? 0 : SYNC_BYTES;
	bool reachable = false;
	struct x86_insn insn;

	while (at < routine->size) {
		enum flow flow;

		if (is_padding(routine, at, reachable)) {
			reachable = false;
			at++;
			continue;
		}
		if (!x86_insn__skim(&insn, routine->bytes + at, routine->size - at, at)) {
			trusted_from = ++at + SYNC_BYTES;
			continue;
		}

		flow = x86_insn__flow(&insn);
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
			routine__add_jump(routine, &insn);

		if (at < trusted_from || flow == FLOW_CALL)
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
	if (routine)
		free(routine->jumps);
	free(routine);
}

bool routine__decode(const struct routine *routine, u64 base, u64 offset, struct x86_insn *insn)
{
	return offset < routine->size &&
	       x86_insn__decode(insn, routine->bytes + offset, routine->size - offset,
				base + offset);
}

static const struct jump *routine__first_jump_to(const struct routine *routine, u32 offset)
{
	u32 low = 0, high = routine->nr_jumps;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (routine->jumps[middle].to < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return &routine->jumps[low];
}

unsigned int routine__predecessors(const struct routine *routine, u32 offset, u32 *found,
				   unsigned int max)
{
	const struct jump *jump = routine__first_jump_to(routine, offset);
	u8 mark = routine->marks[offset];
	unsigned int nr = 0;

	if (mark & MARK_ENTRY)
		found[nr++] = ROUTINE_ELSEWHERE;
	else if (mark & MARK_LENGTH)
		found[nr++] = offset - (mark & MARK_LENGTH);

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
