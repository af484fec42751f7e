// SPDX-License-Identifier: GPL-2.0
/*
 * DWARF places only the variables of the source, and most addresses are in
 * temporaries. So this is a forward dataflow analysis: it carries types along the
 * control-flow graph until the state at the start of each block is a fixed point.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/overflow.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "memloc/model/search.h"
#include "memloc/types/flow.h"
#include "memloc/types/tracker.h"

#define MAX_BLOCKS	32768
/* Real code settles in a few passes. A block that has not by now starts from nothing. */
#define MAX_VISITS	48

struct block_state {
	struct tracker	*start;		/* NULL until a way here is seen */
	u8		visits;
	bool		is_stale;	/* @start has changed since the last visit */
	bool		is_closed;	/* code of unknown origin has no say here */
};

struct dataflow {
	const struct body	*body;
	const struct cfg	*cfg;
	struct machine_insn	*insns;		/* of each node; with no length if it is invalid */
	struct origins		*origins;
	struct block_state	*states;	/* of each block, then of all computed jumps */
	struct call_states	*calls;		/* if they are wanted */
	bool			failed;
};

static void dataflow__reset(struct dataflow *flow)
{
	for (u32 i = 0; i <= flow->cfg->nr_blocks; i++) {
		free(flow->states[i].start);
		flow->states[i] = (struct block_state){};
	}
}

static void dataflow__reach(struct dataflow *flow, u32 block, const struct tracker *tracker)
{
	struct block_state *state = &flow->states[block];

	if (state->is_closed)
		return;
	if (state->start) {
		state->is_stale |= tracker__merge(state->start, tracker);
		return;
	}
	state->start = memdup(tracker, sizeof(*tracker));
	if (!state->start) {
		flow->failed = true;
		return;
	}
	/* This drops the factors, which hold within one block only. */
	tracker__merge(state->start, tracker);
	state->is_stale = true;
}

#define block__for_each_insn(flow, block, at, insn)					\
	for (const struct cfg_node *at = (flow)->cfg->nodes + (flow)->cfg->blocks[block].first; \
	     at < (flow)->cfg->nodes + (flow)->cfg->blocks[block].end &&			\
	     (insn = &(flow)->insns[at - (flow)->cfg->nodes])->length; at++)

/* Whether the block accesses memory through @reg before it puts anything else there. */
static bool is_dereferenced(const struct dataflow *flow, u32 block, int reg)
{
	const struct machine_insn *insn;

	block__for_each_insn(flow, block, at, insn) {
		insn__for_each_op(insn, op) {
			if (op->mem_op && op->reg == reg)
				return true;
		}
		if (at->flow == FLOW_CALL || (insn->writes & BIT(reg)))
			break;
	}
	return false;
}

/* What a loop walks in its second iteration, it walked in its first. */
static void dataflow__learn_from_loop(struct dataflow *flow, u32 head, const struct tracker *again)
{
	const struct tracker *first = flow->states[head].start;

	for (int reg = 0; first && reg < NR_GPRS; reg++) {
		if (first->regs[reg].lineage.origin && again->regs[reg].kind == ABSVAL_POINTER &&
		    is_dereferenced(flow, head, reg))
			origins__learn(flow->origins, &first->regs[reg], &again->regs[reg].pos);
	}
}

static void dataflow__jump(struct dataflow *flow, int from, u64 ip, const struct tracker *tracker)
{
	const struct cfg *cfg = flow->cfg;
	int to = count_leading(i, cfg->nr_blocks, cfg->nodes[cfg->blocks[i].first].ip <= ip) - 1;

	if (to < 0 || !cfg__find(cfg, ip))
		return;
	if (to <= from)
		dataflow__learn_from_loop(flow, to, tracker);
	dataflow__reach(flow, to, tracker);
}

static void dataflow__visit(struct dataflow *flow, u32 block)
{
	const struct cfg *cfg = flow->cfg;
	const struct cfg_node *last = &cfg->nodes[cfg->blocks[block].end - 1];
	struct block_state *state = &flow->states[block];
	const struct machine_insn *insn;
	struct tracker tracker;

	if (++state->visits == MAX_VISITS) {
		tracker__init(state->start, flow->origins);
		state->is_closed = true;
	}
	tracker = *state->start;
	state->is_stale = false;
	block__for_each_insn(flow, block, at, insn) {
		tracker__learn(&tracker, at);
		tracker__step(&tracker, at, insn);
	}

	if (cfg_node__jumps(last))
		dataflow__jump(flow, block, cfg_node__target(last), &tracker);
	if (cfg_node__falls_through(last))
		dataflow__jump(flow, block, last[1].ip, &tracker);
	/* A computed jump that has just freed the frame is a tail call. */
	if (last->flow == FLOW_COMPUTED &&
	    tracker.regs[REG_STACK].pos.offset <= state->start->regs[REG_STACK].pos.offset)
		dataflow__reach(flow, cfg->nr_blocks, &tracker);
}

static void dataflow__settle(struct dataflow *flow)
{
	const struct cfg *cfg = flow->cfg;
	struct block_state *computed = &flow->states[cfg->nr_blocks];

	for (bool again = true; again && !flow->failed; computed->is_stale = false) {
		again = false;
		for (u32 i = 0; i < cfg->nr_blocks; i++) {
			if (flow->states[i].is_stale) {
				dataflow__visit(flow, i);
				again = true;
			}
		}
		/* Not every table can be read, so what nothing else leads to is a case too. */
		for (u32 i = 0; computed->is_stale && i < cfg->nr_blocks; i++) {
			if (!cfg->blocks[i].has_way_in || cfg->nodes[cfg->blocks[i].first].is_case)
				dataflow__reach(flow, i, computed->start);
		}
	}
}

static void dataflow__solve(struct dataflow *flow)
{
	u32 passed = ~ABI_CALLEE_SAVED | (flow->body->language == LANGUAGE_GO ? ABI_GO_RESULTS : 0);
	struct tracker tracker;

	tracker__init(&tracker, flow->origins);
	for (int reg = 0; reg < NR_GPRS; reg++) {
		if (flow->body->passed[reg].kind == ABSVAL_POINTER)
			tracker.regs[reg] = flow->body->passed[reg];
		else if (passed & BIT(reg))
			tracker.regs[reg] = origins__argument(flow->origins, reg);
	}
	tracker.regs[REG_STACK] = (struct absval){ ABSVAL_FRAME, .pos.offset = -ABI_CALL_PUSHES };
	dataflow__jump(flow, -1, flow->body->entry, &tracker);
	dataflow__settle(flow);

	/* What is left is reached by exceptions, or by jumps from other functions. */
	tracker__init(&tracker, flow->origins);
	for (u32 i = 0; i < flow->cfg->nr_blocks; i++) {
		flow->states[i].is_closed = flow->states[i].start;
		if (!flow->cfg->blocks[i].has_way_in)
			dataflow__reach(flow, i, &tracker);
	}
	dataflow__settle(flow);
}

static void typed_access__resolve(struct typed_access *access, const struct referent *referent)
{
	access->name = referent->pos.name;
	if (referent->untyped) {
		access->field = field__untyped(referent->untyped);
		return;
	}
	typed_access__fill(access, &referent->path, referent->via);
	access->is_global = referent->pos.is_single;
	if (referent->path.rival)
		access->alignment = 0;
	/* An index into an array of smaller things moves the access by less. */
	while (access->alignment > 1 && referent->pos.stride % access->alignment)
		access->alignment /= 2;
}

static struct type *result_type(const struct dataflow *flow, const struct cfg_node *call)
{
	struct absval declared = absval__of_type(body__notes(flow->body, call)->result);

	if (call->flow != FLOW_CALL)
		return NULL;
	return declared.kind == ABSVAL_POINTER && type__has_members(declared.pos.type) ?
	       declared.pos.type : origins__result_type(flow->origins, call);
}

static void dataflow__note_call(struct dataflow *flow, u64 target, const struct tracker *tracker)
{
	struct call_states *calls = flow->calls;

	if (cfg__find(flow->cfg, target) && target != flow->body->entry)
		return;
	calls->at[calls->nr].target = target;
	memcpy(calls->at[calls->nr++].regs, tracker->regs, sizeof(tracker->regs));
}

static bool body__take_call(struct body *callee, const struct absval *regs)
{
	const struct cfg_node *entry = cfg__find(callee->cfg, callee->entry);
	const struct var_location *loc;
	bool conflicts = false;

	for (int reg = 0; reg < NR_GPRS; reg++)
		absval__merge(&callee->passed[reg], &regs[reg]);
	if (!entry)
		return false;
	body__for_each_location(callee, entry, loc) {
		const struct absval *value = &regs[loc->reg % NR_GPRS];

		conflicts |= loc->kind == LOCATION_POINTER && value->kind == ABSVAL_POINTER &&
			     !value->pos.offset &&
			     type__is_lookalike(value->pos.type, loc->pos.type) &&
			     !typed_offset__contains(&value->pos, &loc->pos) &&
			     !typed_offset__contains(&loc->pos, &value->pos);
	}
	return conflicts;
}

static void dataflow__collect(struct dataflow *flow, u32 block,
			      struct typed_accesses *accesses)
{
	const struct machine_insn *insn;
	struct referent referent;
	struct tracker tracker;

	if (flow->states[block].start)
		tracker = *flow->states[block].start;
	else
		tracker__init(&tracker, flow->origins);

	block__for_each_insn(flow, block, at, insn) {
		bool is_only_way = cfg_node__falls_through(at) && at->flow == FLOW_NEXT &&
				   !at[1].is_target && !at[1].is_case;
		int nr = 0;

		tracker__learn(&tracker, at);
		if (flow->calls && flow->origins->is_applied && at->is_direct)
			dataflow__note_call(flow, cfg_node__target(at), &tracker);
		insn__for_each_op(insn, op) {
			struct typed_access *access = &accesses->entries[accesses->nr].access;

			if (!op->mem_op || nr++ >= 2)
				continue;
			tracker__resolve(&tracker, at, insn, op, &referent);
			*access = (struct typed_access){
				.address = at->ip,
				.length = is_only_way ? at->length : 0,
				.size = min(op->bits / 8, 64),
				.is_store = op->mem_op & PERF_MEM_OP_STORE,
			};
			typed_access__resolve(access, &referent);
			access->result = result_type(flow, at);
			access->returns_result = at->flow == FLOW_CALL &&
						 origins__is_returned(flow->origins, at);
			accesses->nr++;
		}
		tracker__step(&tracker, at, insn);
	}
}

static void dataflow__run(struct dataflow *flow, struct typed_accesses *accesses)
{
	dataflow__solve(flow);
	accesses->nr = 0;
	for (u32 i = 0; i < flow->cfg->nr_blocks && !flow->failed; i++)
		dataflow__collect(flow, i, accesses);
	dataflow__reset(flow);
}

static struct typed_accesses *follow_types(const struct body *body, struct call_states *calls)
{
	struct cfg *cfg = body->cfg;
	struct typed_accesses *accesses = zalloc(sizeof(*accesses) +
						 2 * cfg->nr_nodes * sizeof(accesses->entries[0]));
	struct dataflow flow = { .body = body, .cfg = cfg, .origins = origins__new(body) };

	flow.calls = calls;
	if (cfg__find_blocks(cfg, body->entry) && cfg->nr_blocks <= MAX_BLOCKS)
		flow.states = calloc(cfg->nr_blocks + 1, sizeof(*flow.states));
	flow.insns = flow.states ? malloc(cfg->nr_nodes * sizeof(*flow.insns)) : NULL;
	flow.failed = !accesses || !flow.origins || !flow.insns;
	if (!flow.failed) {
		/* Each is visited several times. */
		for (u32 i = 0; i < cfg->nr_nodes; i++) {
			if (!cfg__decode(cfg, cfg->nodes[i].ip, &flow.insns[i]))
				flow.insns[i].length = 0;
		}
		dataflow__run(&flow, accesses);
		if (origins__apply(flow.origins) || calls)
			dataflow__run(&flow, accesses);
	}
	free(flow.origins);
	free(flow.insns);
	free(flow.states);
	if (flow.failed) {
		free(accesses);
		return NULL;
	}
	return realloc(accesses, sizeof(*accesses) + accesses->nr * sizeof(accesses->entries[0])) ?:
	       accesses;
}

struct typed_accesses *body__follow_types(const struct body *body)
{
	return follow_types(body, NULL);
}

struct call_states *body__follow_to_calls(const struct body *body)
{
	struct typed_accesses *accesses;
	struct call_states *calls;

	if (body->failed)
		return NULL;
	calls = malloc(struct_size(calls, at, body->cfg->nr_nodes));
	if (!calls)
		return NULL;
	calls->nr = 0;
	accesses = follow_types(body, calls);
	if (!accesses) {
		free(calls);
		return NULL;
	}
	free(accesses);
	return realloc(calls, struct_size(calls, at, calls->nr)) ?: calls;
}

bool call_states__pass(const struct call_states *calls, struct body *callee)
{
	bool conflicts = false;

	for (int reg = 0; !calls && reg < NR_GPRS; reg++)
		callee->passed[reg] = ABSVAL_ANYTHING;
	for (size_t i = 0; calls && i < calls->nr; i++) {
		if (calls->at[i].target == callee->entry)
			conflicts |= body__take_call(callee, calls->at[i].regs);
	}
	return conflicts;
}
