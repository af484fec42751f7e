// SPDX-License-Identifier: GPL-2.0
/*
 * Samples come too seldom to show what one round of a loop does, but the code
 * shows it. The shortest way from an instruction back to itself is taken as a
 * round of the innermost loop around it.
 */
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include "util/dso.h"
#include "util/map.h"
#include "memloc/estimate/loop.h"
#include "memloc/estimate/rehearse.h"
#include "memloc/names/debug_file.h"

#define MAX_VISITS	256
#define MAX_WRITE_DELAY	6
/* A larger step comes from a made-up value: the real one is in a register. */
#define MAX_STRIDE	SZ_16M
/* Arrays that lie closer than this are taken as one. */
#define NEARBY		SZ_4K
/* The most instructions that any CPU finishes in a cycle. */
#define MAX_IPC		8

/**
 * struct search - The room that reading one loop takes.
 * @file: The binary.
 * @visits: The instructions that can follow the first, the nearest first.
 * @visits.ip: The address of one.
 * @visits.from: The index of the one before it on the shortest way, or -1.
 * @nr_visits: How many there are.
 * @round: The instructions of one round, from the sampled one on.
 * @nr: How many those are.
 * @rehearsal: What they do.
 */
struct search {
	struct debug_file	*file;
	struct visit {
		u64		ip;
		int		from;
	}			visits[MAX_VISITS];
	int			nr_visits;
	struct x86_insn		round[MAX_ROUND];
	int			nr;
	struct rehearsal	rehearsal;
};

static bool search__decode(const struct search *search, u64 ip, struct x86_insn *insn,
			   bool with_operands)
{
	size_t size;
	const u8 *bytes = debug_file__bytes(search->file, ip, &size);

	return bytes && (with_operands ? x86_insn__decode(insn, bytes, size, ip) :
					 x86_insn__skim(insn, bytes, size, ip));
}

/* Returns whether @ip is where the search began. */
static bool search__reach(struct search *search, u64 ip, int from)
{
	for (int i = 0; i < search->nr_visits; i++) {
		if (search->visits[i].ip == ip)
			return !i;
	}
	if (search->nr_visits < MAX_VISITS)
		search->visits[search->nr_visits++] = (struct visit){ ip, from };
	return false;
}

/* The index of the last instruction on the shortest way from @ip to @ip, or -1. */
static int search__way_back(struct search *search, u64 ip)
{
	search->nr_visits = 0;
	search__reach(search, ip, -1);
	for (int i = 0; i < search->nr_visits; i++) {
		struct x86_insn insn;
		enum flow flow;

		if (!search__decode(search, search->visits[i].ip, &insn, /*with_operands=*/false))
			continue;
		flow = x86_insn__flow(&insn);
		if ((flow == FLOW_BRANCH || flow == FLOW_JUMP) &&
		    search__reach(search, x86_insn__target(&insn), i))
			return i;
		if (flow != FLOW_JUMP && flow != FLOW_AWAY &&
		    search__reach(search, x86_insn__next(&insn), i))
			return i;
	}
	return -1;
}

static bool search__find_round(struct search *search, u64 ip)
{
	int last = search__way_back(search, ip), at;

	search->nr = 0;
	for (int i = last; i >= 0; i = search->visits[i].from)
		search->nr++;
	at = search->nr;
	for (int i = last; i >= 0 && at <= MAX_ROUND; i = search->visits[i].from)
		search__decode(search, search->visits[i].ip, &search->round[--at], true);
	return search->nr && !at;
}

static bool same_place(const ZydisDecodedOperand *a, u64 after_a, const ZydisDecodedOperand *b,
		       u64 after_b)
{
	s64 shift = a->mem.base == ZYDIS_REGISTER_RIP ? after_a - after_b : 0;

	return a->mem.base == b->mem.base && a->mem.index == b->mem.index &&
	       a->mem.scale == b->mem.scale && a->mem.disp.value + shift == b->mem.disp.value;
}

static bool writes_back(const struct search *search, const struct x86_insn *load,
			const ZydisDecodedOperand *place)
{
	struct x86_insn insn = *load;

	for (int i = 0; i < MAX_WRITE_DELAY; i++) {
		const ZydisDecodedOperand *op;

		if (x86_insn__flow(&insn) != FLOW_NEXT ||
		    (x86_insn__written(&insn) & x86_op__address_regs(place)) ||
		    !search__decode(search, x86_insn__next(&insn), &insn, /*with_operands=*/true))
			break;
		op = x86_insn__memory_operand(&insn, PERF_MEM_OP_STORE);
		if (op && (x86_insn__mem_op(&insn, op) & PERF_MEM_OP_STORE) &&
		    same_place(place, x86_insn__next(load), op, x86_insn__next(&insn)))
			return true;
	}
	return false;
}

/* By how much the address of the instruction at @index advances in every round, or 0. */
static u64 search__step(const struct search *search, int index)
{
	const u64 *address = search->rehearsal.address[index];
	u64 step = address[1] - address[0];

	for (int round = 2; round < ROUNDS; round++) {
		if (address[round] - address[round - 1] != step)
			return 0;
	}
	return step;
}

static u64 magnitude(u64 difference)
{
	return min(difference, -difference);
}

/* The first instruction before @index that sweeps within @reach bytes of it, or @index. */
static int search__first_near(const struct search *search, int index, u64 reach)
{
	const struct rehearsal *rehearsal = &search->rehearsal;
	int i = 0;

	while (search__step(search, i) != search__step(search, index) ||
	       magnitude(rehearsal->address[i][0] - rehearsal->address[index][0]) > reach)
		i++;
	return i;
}

static void loop__measure_sweep(struct loop *loop, const struct search *search)
{
	u64 step = magnitude(search__step(search, 0));

	loop->wanders = !step && search->rehearsal.address[0][0] != search->rehearsal.address[0][1];
	loop->sweeps = step;
	loop->stride = step <= MAX_STRIDE ? step : 0;
	for (int i = 0; i < search->nr; i++) {
		if (!search__step(search, i) || search__first_near(search, i, 0) != i)
			continue;
		loop->streams += search__first_near(search, i, NEARBY) == i;
		if (!search__first_near(search, i, loop->stride))
			loop->used += x86_insn__memory_operand(&search->round[i], 0)->size / 8;
	}
	if (loop->stride)
		loop->used = min(loop->used, loop->stride);
}

/* By how many loads the wait for the address of the instruction at @index grows each round. */
static u32 search__delay(const struct search *search, int index)
{
	const u32 *loads = search->rehearsal.loads[index];

	return loads[ROUNDS - 1] > loads[ROUNDS - 2] ? loads[ROUNDS - 1] - loads[ROUNDS - 2] : 0;
}

static u32 search__count_chases(const struct search *search)
{
	const struct rehearsal *rehearsal = &search->rehearsal;
	u32 nodes = 0;

	if (!search__delay(search, 0))
		return 0;
	for (int i = 0; i < search->nr; i++) {
		int first = 0;

		while (magnitude(rehearsal->address[first][0] - rehearsal->address[i][0]) > NEARBY)
			first++;
		nodes += first == i && search__delay(search, i);
	}
	return max(nodes / search__delay(search, 0), 1U);
}

static void loop__measure(struct loop *loop, struct search *search, u64 ip)
{
	const struct rehearsal *rehearsal = &search->rehearsal;
	const ZydisDecodedOperand *op;
	struct x86_insn insn;

	if (!search__decode(search, ip, &insn, /*with_operands=*/true))
		return;
	op = x86_insn__memory_operand(&insn, 0);
	if (!op)
		return;
	loop->width = max(op->size / 8, 1);
	loop->slow = x86_insn__is_slow(&insn) || x86_insn__is_locked(&insn);
	loop->writes_back = writes_back(search, &insn, op);

	if (x86_insn__repeats(&insn)) {
		loop->head = ip;
		loop->sweeps = true;
		loop->stride = loop->width;
		loop->used = loop->width;
		loop->streams = 1;
		return;
	}
	if (!search__find_round(search, ip))
		return;

	rehearse(search->round, search->nr, &search->rehearsal);
	loop->head = ip;
	for (int i = 0; i < search->nr; i++)
		loop->head = min(loop->head, search->round[i].ip);
	loop->chases = search__count_chases(search);
	loop->cycles = max((float)rehearsal->cycles[ROUNDS - 1] - rehearsal->cycles[ROUNDS - 2],
			   (float)search->nr / MAX_IPC);
	loop__measure_sweep(loop, search);
}

/* Returns 1 if @code is at @ip in the x86-64 binary @file, 0 if it is in none, or -ENOMEM. */
static int instruction__locate(struct instruction code, struct debug_file **file, u64 *ip)
{
	GElf_Ehdr header;

	if (!code.map || dso__kernel(map__dso(code.map)))
		return 0;
	*file = debug_file__of(map__dso(code.map));
	if (!*file)
		return -ENOMEM;
	return debug_file__address(*file, code.map, code.addr, ip) &&
	       gelf_getehdr((*file)->elf, &header) && header.e_machine == EM_X86_64;
}

int loop__read(struct loop *loop, struct instruction code)
{
	struct debug_file *file;
	struct search *search;
	u64 ip;
	int found = instruction__locate(code, &file, &ip);

	if (found <= 0)
		return found;
	search = malloc(sizeof(*search));
	if (!search)
		return -ENOMEM;
	search->file = file;
	loop__measure(loop, search, ip);
	free(search);
	return 0;
}

/* Whether a register chooses which of the operand's bytes are accessed. */
static bool is_masked(const struct x86_insn *insn)
{
	return insn->info.avx.mask.reg > ZYDIS_REGISTER_K0 ||
	       strstr(ZydisMnemonicGetString(insn->info.mnemonic), "maskmov");
}

int instruction__read_width(struct instruction code, u16 *width)
{
	const ZydisDecodedOperand *op;
	struct debug_file *file;
	struct x86_insn insn;
	const u8 *bytes;
	size_t size;
	u64 ip;
	int found = instruction__locate(code, &file, &ip);

	if (found <= 0)
		return found;
	bytes = debug_file__bytes(file, ip, &size);
	if (!bytes || !x86_insn__decode(&insn, bytes, size, ip) || is_masked(&insn))
		return 0;
	op = x86_insn__memory_operand(&insn, 0);
	/* A prefetch is of a whole line, whichever bytes the program wants. */
	if (op && !(x86_insn__mem_op(&insn, op) & PERF_MEM_OP_PFETCH))
		*width = op->size / 8;
	return 0;
}
