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
#include "memloc/names/generated.h"

/* So much code is decoded on either side of the page that holds an instruction. */
#define MARGIN		SZ_4K
#define MAX_WRITE_DELAY	6
#define MAX_COPIES	32
/* Arrays that lie closer than this are taken as one. */
#define NEARBY		SZ_4K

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

static const struct operand *operand_at(const struct emulation *run, int index)
{
	return insn__memory_operand(&run->insns[index], 0);
}

static s64 distance(const struct emulation *run, int from, int to)
{
	return run->traces[to].address[0] - run->traces[from].address[0];
}

/* Whether the instruction at @other accesses memory as the one at @index does, and as fast. */
static bool is_alike(const struct emulation *run, int index, int other)
{
	return emulation__step(run, other) == emulation__step(run, index) &&
	       operand_at(run, other)->bits == operand_at(run, index)->bits &&
	       operand_at(run, other)->mem_op == operand_at(run, index)->mem_op;
}

/* Whether accesses like that at @index divide its step into @copies equal parts. */
static bool is_divided(const struct emulation *run, int index, u32 copies)
{
	s64 step = magnitude(emulation__step(run, index)), stride = step / copies;
	u64 parts = 0;

	for (int i = 0; step > 0 && step % copies == 0 && i < run->nr; i++) {
		s64 apart = distance(run, index, i);

		if (magnitude(apart) < (u64)step && apart % stride == 0 && is_alike(run, index, i))
			parts |= BIT_ULL((apart / stride + copies) % copies);
	}
	return parts == GENMASK_ULL(copies - 1, 0);
}

/*
 * Where the step is in a register, each copy may have a pointer of its own, and made-up
 * values do not show that those belong together. The loop's counter then counts the copies.
 */
static u32 count_copies(const struct emulation *run, int index)
{
	u32 alike = 0, copies;

	for (int i = 0; i < run->nr && alike < MAX_COPIES; i++)
		alike += is_alike(run, index, i);
	for (copies = alike; copies > 1; copies--) {
		if (is_divided(run, index, copies))
			return copies;
	}
	for (int reg = 0; magnitude(emulation__step(run, index)) >= MAX_CONSTANT && reg < NR_GPRS;
	     reg++) {
		u64 advance = magnitude(run->advances[reg]);

		if (advance == 1)
			return 1;
		if (advance && alike % advance == 0)
			copies = advance;
	}
	return copies;
}

/* Whether the access at @other is to the array that @index sweeps. If so, sets its @offset. */
static bool is_in_stream(const struct emulation *run, int index, u64 stride, int other, u64 *offset)
{
	u64 step = magnitude(emulation__step(run, index));
	s64 apart = distance(run, index, other);

	if (emulation__step(run, other) != emulation__step(run, index) ||
	    magnitude(apart) > max_t(u64, step, NEARBY))
		return false;
	*offset = (apart < 0 ? stride - -apart % stride : (u64)apart) % stride;
	return step < MAX_CONSTANT || min(*offset, stride - *offset) <= NEARBY;
}

static void loop__measure_sweep(struct loop *loop, const struct emulation *run)
{
	u64 offsets[MAX_ITERATION];
	bool counted[MAX_ITERATION] = {};
	int nr = 0;

	/* The first stream is the instruction's own. */
	for (int first = 0; first < run->nr; first++) {
		u64 stride = magnitude(emulation__step(run, first));
		u32 copies = stride && !counted[first] ? count_copies(run, first) : 0;

		if (!copies)
			continue;
		stride /= copies;
		loop->streams++;
		for (int i = first, seen; i < run->nr; i++) {
			if (counted[i] || !is_in_stream(run, first, stride, i, &offsets[nr]))
				continue;
			counted[i] = true;
			for (seen = 0; offsets[seen] != offsets[nr]; seen++)
				;
			if (!first && seen == nr) {
				loop->used += operand_at(run, i)->bits / 8;
				nr++;
			}
		}
		if (!first) {
			loop->sweeps = true;
			loop->copies = copies;
			loop->stride = stride < MAX_CONSTANT ? stride : 0;
			loop->used = min_t(u64, loop->used, stride);
		}
	}
}

/* By how many loads the wait for the address of the instruction at @index grows each iteration. */
static u32 delay(const struct emulation *run, int index)
{
	const u32 *loads = run->traces[index].loads;

	return max(loads[ITERATIONS - 1], loads[ITERATIONS - 2]) - loads[ITERATIONS - 2];
}

static u32 count_chases(const struct emulation *run)
{
	u32 nodes = 0;

	if (!delay(run, 0))
		return 0;
	for (int i = 0; i < run->nr; i++) {
		int first = 0;

		while (magnitude(distance(run, first, i)) > NEARBY)
			first++;
		nodes += first == i && delay(run, i);
	}
	return max(nodes / delay(run, 0), 1U);
}

int loop__measure(struct loop *loop, const struct cfg *cfg, u64 ip)
{
	const struct operand *op;
	struct machine_insn insn;
	struct emulation *run;

	op = cfg__decode(cfg, ip, &insn) ? insn__memory_operand(&insn, 0) : NULL;
	if (!op)
		return 0;
	loop->width = max(op->bits / 8, 1);
	loop->slow = insn.is_slow || insn.is_locked;
	loop->is_quick_load = op->mem_op == PERF_MEM_OP_LOAD && !loop->slow;
	loop->writes_back = writes_back(cfg, insn, *op);

	if (insn.repeats) {
		loop->head = ip;
		loop->sweeps = true;
		loop->stride = loop->width;
		loop->used = loop->width;
		loop->streams = 1;
		loop->copies = 1;
		return 0;
	}
	run = malloc(sizeof(*run));
	if (!run)
		return -ENOMEM;
	if (emulation__run(run, cfg, ip)) {
		const struct access_trace *own = run->traces;

		loop->head = ip;
		for (int i = 0; i < run->nr; i++) {
			op = insn__memory_operand(&run->insns[i], 0);
			loop->prefetches |= op && (op->mem_op & PERF_MEM_OP_PFETCH);
			loop->head = min(loop->head, run->insns[i].ip);
			loop->tests_data |= run->insns[i].flow == FLOW_BRANCH && own[i].uses_data;
		}
		loop->chases = count_chases(run);
		loop->index_load = loop->chases ? 0 : own->index_load;
		if (loop->index_load && emulation__index_sweep(run) >= 0)
			loop->index_copies = count_copies(run, emulation__index_sweep(run)) ?: 1;
		loop__measure_sweep(loop, run);
		loop->wanders = !loop->sweeps && own->address[0] != own->address[1];
	}
	free(run);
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

static int loop__read_generated(struct loop *loop, const struct code_range *range, u64 ip)
{
	struct cfg *cfg = cfg__new(range, 1, /*aligned=*/true);
	int err = cfg ? loop__measure(loop, cfg, ip) : -ENOMEM;

	cfg__delete(cfg);
	return err;
}

int loop__read(struct loop *loop, struct instruction code)
{
	struct debug_file *file;
	struct code_range range;
	u64 ip, end;
	int found;

	if (generated__code(code, &range))
		return loop__read_generated(loop, &range, code.addr);
	found = instruction__locate(code, &file, &ip);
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
	if (!file->loops || loop__measure(loop, file->loops, ip))
		return -ENOMEM;
	if (loop->index_load)
		loop->index_load += code.addr - ip;
	return 0;
}

/* Sets @range to the bytes from @code on. Returns as instruction__locate() does. */
static int instruction__bytes(struct instruction code, struct code_range *range)
{
	struct debug_file *file;
	int found;

	if (generated__code(code, range)) {
		range->bytes += code.addr - range->start;
		range->size -= code.addr - range->start;
		range->start = instruction__ip(code);
		return 1;
	}
	found = instruction__locate(code, &file, &range->start);
	if (found > 0)
		range->bytes = debug_file__bytes(file, range->start, &range->size);
	return found > 0 ? !!range->bytes : found;
}

int instruction__read_width(struct instruction code, u16 *width)
{
	const struct operand *op;
	struct machine_insn insn;
	struct code_range range;
	int found = instruction__bytes(code, &range);

	if (found <= 0)
		return found;
	if (!insn__decode(&insn, range.bytes, range.size, range.start) || insn.is_masked)
		return 0;
	op = insn__memory_operand(&insn, 0);
	/* A prefetch is of a whole line, whichever bytes the program wants. */
	if (op && !(op->mem_op & PERF_MEM_OP_PFETCH))
		*width = op->bits / 8;
	return 0;
}

bool instruction__disassemble(struct instruction code, char *text, size_t size)
{
	struct code_range range;

	return instruction__bytes(code, &range) > 0 &&
	       insn__format(text, size, range.bytes, range.size, range.start);
}
