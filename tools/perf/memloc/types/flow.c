// SPDX-License-Identifier: GPL-2.0
/*
 * DWARF places only the variables of the source, and most addresses are in
 * temporaries. So we carry types along every way through a function, until
 * what is known at the start of each basic block no longer changes.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include "memloc/types/flow.h"
#include "memloc/types/tracker.h"

#define MAX_BLOCKS	32768
/* Real code settles in a few rounds. A block that has not by now starts from nothing. */
#define MAX_VISITS	48

/* Instructions [@first, @end), which run one after the other. */
struct basic_block {
	u32		first, end;
	struct tracker	*start;		/* NULL until a way here is seen */
	u8		visits;
	bool		is_stale;	/* @start has changed since the last visit */
	bool		has_way_in;	/* other than through a table of jumps */
	bool		is_closed;	/* code of unknown origin has no say here */
};

struct graph {
	const struct body	*body;
	struct origins		*origins;
	struct basic_block	*blocks;
	u32			nr;
	u32			*block_of;	/* each instruction */
	struct basic_block	table;		/* where all indirect jumps go */
	bool			failed;
};

static bool falls_through(const struct body *body, u32 i)
{
	const struct body_insn *at = &body->instructions[i];

	return at->flow != FLOW_JUMP && at->flow != FLOW_AWAY && i + 1 < body->nr &&
	       at[1].address == at->address + at->length;
}

static bool graph__init(struct graph *graph, const struct body *body)
{
	bool reached = false;

	*graph = (struct graph){
		.body = body,
		.origins = origins__new(body),
		.blocks = calloc(min_t(u32, body->nr, MAX_BLOCKS), sizeof(*graph->blocks)),
		.block_of = calloc(body->nr, sizeof(*graph->block_of)),
	};
	if (!graph->origins || !graph->blocks || !graph->block_of)
		return false;

	for (u32 i = 0; i < body->nr; i++) {
		const struct body_insn *at = &body->instructions[i];
		bool is_entered = at->is_target || at->address == body->entry;

		/* The padding after a jump would look like a way into what follows it. */
		if (at->is_padding && !reached && !is_entered)
			continue;
		if (!reached || is_entered || at[-1].flow == FLOW_BRANCH) {
			if (graph->nr == MAX_BLOCKS)
				return false;
			graph->blocks[graph->nr++] = (struct basic_block){
				.first = i,
				.has_way_in = reached || is_entered,
			};
		}
		graph->blocks[graph->nr - 1].end = i + 1;
		graph->block_of[i] = graph->nr - 1;
		reached = falls_through(body, i);
	}
	return true;
}

static void basic_block__reset(struct basic_block *block)
{
	zfree(&block->start);
	block->visits = 0;
	block->is_stale = false;
	block->is_closed = false;
}

static void graph__reset(struct graph *graph)
{
	for (u32 i = 0; i < graph->nr; i++)
		basic_block__reset(&graph->blocks[i]);
	basic_block__reset(&graph->table);
}

static void graph__exit(struct graph *graph)
{
	graph__reset(graph);
	free(graph->origins);
	free(graph->blocks);
	free(graph->block_of);
}

static void graph__reach(struct graph *graph, struct basic_block *block,
			 const struct tracker *tracker)
{
	if (block->is_closed)
		return;
	if (block->start) {
		block->is_stale |= tracker__merge(block->start, tracker);
		return;
	}
	block->start = malloc(sizeof(*tracker));
	if (!block->start) {
		graph->failed = true;
		return;
	}
	*block->start = *tracker;
	/* This drops the factors, which hold within one block only. */
	tracker__merge(block->start, tracker);
	block->is_stale = true;
}

static bool decode(const struct body_insn *at, struct x86_insn *insn)
{
	return x86_insn__decode(insn, at->bytes, at->length, at->address);
}

/* Whether the block accesses memory through @reg before it puts anything else there. */
static bool is_dereferenced(const struct body *body, const struct basic_block *block, int reg)
{
	struct x86_insn insn;

	for (u32 i = block->first; i < block->end && decode(&body->instructions[i], &insn); i++) {
		bool is_written = body->instructions[i].flow == FLOW_CALL;

		x86_insn__for_each_op(&insn, op) {
			if (x86_insn__mem_op(&insn, op) && tracker__register(op->mem.base) == reg)
				return true;
			is_written |= op->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				      (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
				      tracker__register(op->reg.value) == reg;
		}
		if (is_written)
			break;
	}
	return false;
}

/* What a loop walks in its second round, it walked in its first. */
static void graph__learn_from_loop(struct graph *graph, const struct basic_block *head,
				   const struct tracker *again)
{
	for (int reg = 0; head->start && reg < BODY_REGISTERS; reg++) {
		const struct held *first = &head->start->regs[reg];

		if (first->lineage.origin && again->regs[reg].kind == HELD_POINTER &&
		    is_dereferenced(graph->body, head, reg))
			origins__learn(graph->origins, first, &again->regs[reg].spot);
	}
}

static void graph__jump(struct graph *graph, const struct basic_block *from, u64 address,
			const struct tracker *tracker)
{
	const struct body_insn *target = body__find(graph->body, address);
	struct basic_block *to;

	if (!target)
		return;
	to = &graph->blocks[graph->block_of[target - graph->body->instructions]];
	if (from && to <= from)
		graph__learn_from_loop(graph, to, tracker);
	graph__reach(graph, to, tracker);
}

static void graph__visit(struct graph *graph, struct basic_block *block)
{
	const struct body *body = graph->body;
	const struct body_insn *last = &body->instructions[block->end - 1];
	struct tracker tracker;
	struct x86_insn insn;

	if (++block->visits == MAX_VISITS) {
		tracker__init(block->start, graph->origins);
		block->is_closed = true;
	}
	tracker = *block->start;
	block->is_stale = false;
	for (const struct body_insn *at = &body->instructions[block->first]; at <= last; at++) {
		if (!decode(at, &insn))
			return;
		tracker__learn(&tracker, body, at);
		tracker__step(&tracker, body, at, &insn);
	}

	if (last->flow == FLOW_BRANCH || last->flow == FLOW_JUMP)
		graph__jump(graph, block, last->target, &tracker);
	if (falls_through(body, block->end - 1))
		graph__jump(graph, block, last[1].address, &tracker);
	/* An indirect jump that has just freed the frame is a tail call. */
	if (last->flow == FLOW_AWAY && insn.info.mnemonic == ZYDIS_MNEMONIC_JMP &&
	    tracker.regs[BODY_SP].spot.offset <= block->start->regs[BODY_SP].spot.offset)
		graph__reach(graph, &graph->table, &tracker);
}

static void graph__settle(struct graph *graph)
{
	struct basic_block *end = graph->blocks + graph->nr;

	for (bool again = true; again && !graph->failed; ) {
		again = false;
		for (struct basic_block *block = graph->blocks; block < end; block++) {
			if (block->is_stale) {
				graph__visit(graph, block);
				again = true;
			}
		}
		if (!graph->table.is_stale)
			continue;
		graph->table.is_stale = false;
		for (struct basic_block *block = graph->blocks; block < end; block++) {
			if (!block->has_way_in)
				graph__reach(graph, block, graph->table.start);
		}
	}
}

static void graph__solve(struct graph *graph)
{
	struct tracker tracker;

	tracker__init(&tracker, graph->origins);
	for (int reg = 0; reg < BODY_R12; reg++) {
		if (reg != BODY_BP && (reg != BODY_BX || graph->body->language == LANGUAGE_GO))
			tracker.regs[reg] = origins__argument(graph->origins, reg);
	}
	tracker.regs[BODY_SP] = (struct held){ .kind = HELD_FRAME, .spot.offset = -8 };
	graph__jump(graph, NULL, graph->body->entry, &tracker);
	graph__settle(graph);

	/* What is left is reached by exceptions, or by jumps from other functions. */
	tracker__init(&tracker, graph->origins);
	for (u32 i = 0; i < graph->nr; i++)
		graph->blocks[i].is_closed = graph->blocks[i].start;
	for (u32 i = 0; i < graph->nr; i++) {
		if (!graph->blocks[i].has_way_in)
			graph__reach(graph, &graph->blocks[i], &tracker);
	}
	graph__settle(graph);
}

static void typed_access__resolve(struct typed_access *access, const struct referent *referent)
{
	if (referent->untyped) {
		access->field = field__untyped(referent->untyped);
		return;
	}
	typed_access__fill(access, &referent->path, referent->via);
	access->is_global = referent->spot.is_single;
	if (referent->path.rival)
		access->alignment = 0;
	/* An index into an array of smaller things moves the access by less. */
	while (access->alignment > 1 && referent->spot.stride % access->alignment)
		access->alignment /= 2;
}

static struct type *result_type(const struct graph *graph, const struct body_insn *call)
{
	struct held declared = held__of_type(call->result);

	if (call->flow != FLOW_CALL)
		return NULL;
	return declared.kind == HELD_POINTER && type__has_members(declared.spot.type) ?
	       declared.spot.type : origins__result_type(graph->origins, call);
}

static void graph__collect(const struct graph *graph, const struct basic_block *block,
			   struct typed_accesses *accesses)
{
	const struct body *body = graph->body;
	const struct body_insn *last = &body->instructions[block->end - 1];
	struct referent referent;
	struct tracker tracker;
	struct x86_insn insn;

	if (block->start)
		tracker = *block->start;
	else
		tracker__init(&tracker, graph->origins);

	for (const struct body_insn *at = &body->instructions[block->first];
	     at <= last && decode(at, &insn); at++) {
		bool is_only_way = falls_through(body, at - body->instructions) &&
				   at->flow == FLOW_NEXT && !at[1].is_target;
		int nr = 0;

		tracker__learn(&tracker, body, at);
		x86_insn__for_each_op(&insn, op) {
			unsigned int mem_op = x86_insn__mem_op(&insn, op);
			struct typed_access *access = &accesses->entries[accesses->nr].access;

			if (!mem_op || nr++ >= 2)
				continue;
			tracker__resolve(&tracker, body, at, &insn, op, &referent);
			*access = (struct typed_access){
				.address = at->address,
				.length = is_only_way ? at->length : 0,
				.size = min(op->size / 8, 64),
				.is_store = mem_op & PERF_MEM_OP_STORE,
			};
			typed_access__resolve(access, &referent);
			access->result = result_type(graph, at);
			access->returns_result = at->flow == FLOW_CALL &&
						 origins__is_returned(graph->origins, at);
			accesses->nr++;
		}
		tracker__step(&tracker, body, at, &insn);
	}
}

static void graph__run(struct graph *graph, struct typed_accesses *accesses)
{
	graph__reset(graph);
	graph__solve(graph);
	accesses->nr = 0;
	for (u32 i = 0; i < graph->nr && !graph->failed; i++)
		graph__collect(graph, &graph->blocks[i], accesses);
}

struct typed_accesses *body__follow_types(const struct body *body)
{
	struct typed_accesses *accesses = zalloc(sizeof(*accesses) +
						 2 * body->nr * sizeof(accesses->entries[0]));
	struct graph graph;
	bool ok = graph__init(&graph, body) && accesses;

	if (ok) {
		graph__run(&graph, accesses);
		if (origins__apply(graph.origins))
			graph__run(&graph, accesses);
	}
	graph__exit(&graph);
	if (!ok || graph.failed) {
		free(accesses);
		return NULL;
	}
	return realloc(accesses, sizeof(*accesses) + accesses->nr * sizeof(accesses->entries[0])) ?:
	       accesses;
}
