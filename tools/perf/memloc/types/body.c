// SPDX-License-Identifier: GPL-2.0
/* A function as a list of instructions, each with the clues that hold before it. */
#include <stdlib.h>
#include <linux/sizes.h>
#include "memloc/model/search.h"
#include "memloc/types/body.h"

/* CPython's interpreter loop has 14,000 instructions. */
#define MAX_INSTRUCTIONS	SZ_256K
#define MAX_LINKS		SZ_8M

/* Makes room for entry @nr of an array whose room is the next power of two. */
static void *body__grow(struct body *body, void *array, u32 nr, size_t size, u32 limit)
{
	void *grown = array;

	if (nr >= limit)
		grown = NULL;
	else if (!array || !(nr & (nr - 1)))
		grown = reallocarray(array, nr ? 2 * nr : 1, size);
	body->failed |= !grown;
	return grown ?: array;
}

void body__add_code(struct body *body, u64 address, const u8 *bytes, size_t size)
{
	struct x86_insn insn;

	for (size_t at = 0; at < size && x86_insn__skim(&insn, bytes + at, size - at, address + at);
	     at += insn.info.length) {
		enum flow flow = x86_insn__flow(&insn);
		bool is_direct = flow != FLOW_NEXT && insn.info.raw.imm[0].is_relative;

		body->instructions = body__grow(body, body->instructions, body->nr,
						sizeof(*body->instructions), MAX_INSTRUCTIONS);
		if (body->failed)
			return;
		body->instructions[body->nr++] = (struct body_insn){
			.address = insn.ip,
			.bytes = insn.bytes,
			.target = is_direct ? x86_insn__target(&insn) : 0,
			.length = insn.info.length,
			.flow = insn.info.mnemonic == ZYDIS_MNEMONIC_INT3 ? FLOW_AWAY : flow,
			.is_padding = insn.info.mnemonic == ZYDIS_MNEMONIC_NOP ||
				      insn.info.mnemonic == ZYDIS_MNEMONIC_INT3,
		};
	}
}

static int body_insn__cmp(const void *a, const void *b)
{
	const struct body_insn *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

void body__finish_code(struct body *body)
{
	body->failed |= !body->nr;
	if (body->failed)
		return;
	qsort(body->instructions, body->nr, sizeof(*body->instructions), body_insn__cmp);
	for (u32 i = 0; i < body->nr; i++) {
		const struct body_insn *jump = &body->instructions[i];
		struct body_insn *target;

		if (jump->flow != FLOW_BRANCH && jump->flow != FLOW_JUMP)
			continue;
		target = body__find(body, jump->target);
		if (target)
			target->is_target = true;
	}
}

u32 body__index(const struct body *body, u64 address)
{
	return count_leading(i, body->nr, body->instructions[i].address < address);
}

struct body_insn *body__find(const struct body *body, u64 address)
{
	u32 i = body__index(body, address);

	return i < body->nr && body->instructions[i].address == address ? &body->instructions[i] :
									  NULL;
}

void body__add_clue(struct body *body, const struct clue *clue, u64 start, u64 end)
{
	u32 i = body__index(body, start);

	if (body->failed || i == body->nr || body->instructions[i].address >= end)
		return;
	body->clues = body__grow(body, body->clues, body->nr_clues, sizeof(*clue), MAX_LINKS / 8);
	if (body->failed)
		return;
	body->clues[body->nr_clues++] = *clue;

	for (body->nr_links = body->nr_links ?: 1;
	     i < body->nr && body->instructions[i].address < end; i++) {
		body->links = body__grow(body, body->links, body->nr_links, sizeof(*body->links),
					 MAX_LINKS);
		if (body->failed)
			return;
		body->links[body->nr_links] = (struct clue_link){
			.clue = body->nr_clues - 1,
			.next = body->instructions[i].clues,
		};
		body->instructions[i].clues = body->nr_links++;
	}
}

void body__exit(struct body *body)
{
	free(body->instructions);
	free(body->clues);
	free(body->links);
}
