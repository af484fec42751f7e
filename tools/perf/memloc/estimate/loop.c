// SPDX-License-Identifier: GPL-2.0
/*
 * Samples come too seldom to show what one iteration of a loop does, but the code
 * shows it.
 */
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include "util/dso.h"
#include "util/map.h"
#include "memloc/code/emulate.h"
#include "memloc/estimate/loop.h"
#include "memloc/names/debug_file.h"

/* So much code is decoded on either side of the page that holds an instruction. */
#define MARGIN		SZ_4K
#define MAX_WRITE_DELAY	6
/* A larger step comes from a made-up value: the real one is in a register. */
#define MAX_STRIDE	SZ_16M
/* Arrays that lie closer than this are taken as one. */
#define NEARBY		SZ_4K
/* The most instructions that any CPU finishes in a cycle. */
#define MAX_IPC		8

/* The @nr instructions of one iteration, from the sampled one on, and what they do. */
struct loop_body {
	struct machine_insn	insns[MAX_ITERATION];
	int			nr;
	struct rehearsal	rehearsal;
};

static bool writes_back(const struct cfg *cfg, struct machine_insn insn, struct operand place)
{
	for (int i = 0; i < MAX_WRITE_DELAY; i++) {
		const struct operand *op;

		if (insn.flow != FLOW_NEXT || (insn.writes & operand__gprs(&place)) ||
		    !cfg__decode(cfg, insn__next(&insn), &insn))
			break;
		op = insn__memory_operand(&insn, PERF_MEM_OP_STORE);
		if (op && (op->mem_op & PERF_MEM_OP_STORE) && op->reg == place.reg &&
		    op->index == place.index && op->scale == place.scale &&
		    op->value == place.value)
			return true;
	}
	return false;
}

/* By how much the address of the instruction at @index advances in every iteration, or 0. */
static u64 loop_body__step(const struct loop_body *body, int index)
{
	const u64 *address = body->rehearsal.address[index];
	u64 step = address[1] - address[0];

	for (int i = 2; i < ITERATIONS; i++) {
		if (address[i] - address[i - 1] != step)
			return 0;
	}
	return step;
}

static u64 magnitude(u64 difference)
{
	return min(difference, -difference);
}

/* The first instruction before @index that sweeps within @reach bytes of it, or @index. */
static int loop_body__first_near(const struct loop_body *body, int index, u64 reach)
{
	const struct rehearsal *rehearsal = &body->rehearsal;
	int i = 0;

	while (loop_body__step(body, i) != loop_body__step(body, index) ||
	       magnitude(rehearsal->address[i][0] - rehearsal->address[index][0]) > reach)
		i++;
	return i;
}

static void loop__measure_sweep(struct loop *loop, const struct loop_body *body)
{
	u64 step = magnitude(loop_body__step(body, 0));

	loop->wanders = !step && body->rehearsal.address[0][0] != body->rehearsal.address[0][1];
	loop->sweeps = step;
	loop->stride = step <= MAX_STRIDE ? step : 0;
	for (int i = 0; i < body->nr; i++) {
		if (!loop_body__step(body, i) || loop_body__first_near(body, i, 0) != i)
			continue;
		loop->streams += loop_body__first_near(body, i, NEARBY) == i;
		if (!loop_body__first_near(body, i, loop->stride))
			loop->used += insn__memory_operand(&body->insns[i], 0)->bits / 8;
	}
	if (loop->stride)
		loop->used = min(loop->used, loop->stride);
}

/* By how many loads the wait for the address of the instruction at @index grows each iteration. */
static u32 loop_body__delay(const struct loop_body *body, int index)
{
	const u32 *loads = body->rehearsal.loads[index];

	return loads[ITERATIONS - 1] > loads[ITERATIONS - 2] ?
		       loads[ITERATIONS - 1] - loads[ITERATIONS - 2] :
		       0;
}

static u32 loop_body__count_chases(const struct loop_body *body)
{
	const struct rehearsal *rehearsal = &body->rehearsal;
	u32 nodes = 0;

	if (!loop_body__delay(body, 0))
		return 0;
	for (int i = 0; i < body->nr; i++) {
		int first = 0;

		while (magnitude(rehearsal->address[first][0] - rehearsal->address[i][0]) > NEARBY)
			first++;
		nodes += first == i && loop_body__delay(body, i);
	}
	return max(nodes / loop_body__delay(body, 0), 1U);
}

int loop__measure(struct loop *loop, const struct cfg *cfg, u64 ip)
{
	const struct rehearsal *rehearsal;
	const struct operand *op;
	struct machine_insn insn;
	struct loop_body *body;

	op = cfg__decode(cfg, ip, &insn) ? insn__memory_operand(&insn, 0) : NULL;
	if (!op)
		return 0;
	loop->width = max(op->bits / 8, 1);
	loop->slow = insn.is_slow || insn.is_locked;
	loop->writes_back = writes_back(cfg, insn, *op);

	if (insn.repeats) {
		loop->head = ip;
		loop->sweeps = true;
		loop->stride = loop->width;
		loop->used = loop->width;
		loop->streams = 1;
		return 0;
	}
	body = malloc(sizeof(*body));
	if (!body)
		return -ENOMEM;
	body->nr = cfg__iteration(cfg, ip, body->insns);
	if (!body->nr)
		goto out;

	rehearsal = &body->rehearsal;
	rehearse(body->insns, body->nr, &body->rehearsal);
	loop->head = ip;
	for (int i = 0; i < body->nr; i++)
		loop->head = min(loop->head, body->insns[i].ip);
	loop->chases = loop_body__count_chases(body);
	loop->cycles =
		max((float)rehearsal->cycles[ITERATIONS - 1] - rehearsal->cycles[ITERATIONS - 2],
		    (float)body->nr / MAX_IPC);
	loop__measure_sweep(loop, body);
out:
	free(body);
	return 0;
}

/* Returns 1 if @code is at @ip in @file, 0 if it is in no binary for this CPU, or -ENOMEM. */
static int instruction__locate(struct instruction code, struct debug_file **file, u64 *ip)
{
	GElf_Ehdr header;

	if (!code.map || dso__kernel(map__dso(code.map)))
		return 0;
	*file = debug_file__of(map__dso(code.map));
	if (!*file)
		return -ENOMEM;
	return debug_file__address(*file, code.map, code.addr, ip) &&
	       gelf_getehdr((*file)->elf, &header) && header.e_machine == ARCH_ELF_MACHINE;
}

int loop__read(struct loop *loop, struct instruction code)
{
	struct debug_file *file;
	struct code_range range;
	u64 ip, end;
	int found = instruction__locate(code, &file, &ip);

	if (found <= 0)
		return found;
	range.start = max_t(u64, round_down(ip, SZ_4K), MARGIN) - MARGIN;
	end = round_down(ip, SZ_4K) + SZ_4K + MARGIN;
	/* The code may start later, with its section. */
	while (range.start < ip && (!debug_file__bytes(file, range.start, &range.size) ||
				    range.size <= ip - range.start))
		range.start = min(range.start + 16, ip);
	range.size = end - range.start;

	if (!file->loops || file->loops->ranges->start != range.start ||
	    !cfg__holds(file->loops, ip + MARGIN)) {
		cfg__delete(file->loops);
		file->loops = debug_file__cfg(file, &range, 1);
	}
	return file->loops ? loop__measure(loop, file->loops, ip) : -ENOMEM;
}

int instruction__read_width(struct instruction code, u16 *width)
{
	const struct operand *op;
	struct debug_file *file;
	struct machine_insn insn;
	const u8 *bytes;
	size_t size;
	u64 ip;
	int found = instruction__locate(code, &file, &ip);

	if (found <= 0)
		return found;
	bytes = debug_file__bytes(file, ip, &size);
	if (!bytes || !insn__decode(&insn, bytes, size, ip) || insn.is_masked)
		return 0;
	op = insn__memory_operand(&insn, 0);
	/* A prefetch is of a whole line, whichever bytes the program wants. */
	if (op && !(op->mem_op & PERF_MEM_OP_PFETCH))
		*width = op->bits / 8;
	return 0;
}
