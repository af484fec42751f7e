/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CFG_H
#define __PERF_MEMLOC_CFG_H

#include "memloc/code/insn.h"

/* The most instructions in an iteration that cfg__iteration() finds. */
#define MAX_ITERATION	128
/* In a list of predecessors: code outside the graph, or that cannot be trusted. */
#define CFG_ELSEWHERE	((u64)-1)

struct code_range {
	u64		start;
	size_t		size;
	const u8	*bytes;
};

/**
 * struct cfg_node - One instruction in the graph.
 * @ip: Its address.
 * @distance: If @is_direct, its target less the address of the next instruction.
 * @length: In bytes.
 * @flow: An enum flow. Whoever knows that a call never returns may make that FLOW_AWAY.
 * @is_direct: As in struct machine_insn.
 * @is_padding: The same.
 * @follows: The one before it runs straight into it, and was decoded in step.
 * @is_target: A direct jump in the graph leads here.
 * @is_case: A jump table may lead here.
 * @is_entry: Control can arrive from code that we do not see.
 */
struct cfg_node {
	u64	ip;
	s32	distance;
	u8	length, flow;
	bool	is_direct:1, is_padding:1, follows:1, is_target:1, is_case:1, is_entry:1;
};

/* A direct jump or branch within the graph. */
struct cfg_edge {
	u64 to, from;
};

/* The nodes [@first, @end). One that @has_way_in needs no computed jump to be reached. */
struct basic_block {
	u32	first, end;
	bool	has_way_in;
};

enum reference_kind {
	REFERENCE_JUMP,		/* a direct jump leaves the graph for this address */
	REFERENCE_BRANCH,	/* a conditional one does */
	REFERENCE_TARGET,	/* a jump table, or the unwinder, may leave it for this address */
	REFERENCE_RELATIVE,	/* an instruction computes this address from its own */
	REFERENCE_ABSOLUTE,	/* an instruction holds this number, which may be an address */
};

struct reference {
	enum reference_kind	kind;
	s64			value;
};

/**
 * struct cfg - The control-flow graph of some code, which is usually one function.
 * @nodes: Its instructions by address, and then one of all zeros.
 * @edges: Its direct jumps, sorted by their targets.
 * @blocks: Its basic blocks by address, after cfg__find_blocks().
 * @references: The other places that it names, which lead to more ways into it.
 * @nr_nodes: The length of @nodes, without the last.
 * @nr_edges: The length of @edges.
 * @nr_blocks: The length of @blocks.
 * @nr_references: The length of @references.
 * @allocated_references: How many there is room for.
 * @jumps_indirectly: It has a computed jump.
 * @open: Code that we do not see may jump to any of its instructions.
 * @nr_ranges: The length of @ranges.
 * @ranges: A copy of the code, by address. A function can have a hot and a cold part.
 */
struct cfg {
	struct cfg_node		*nodes;
	struct cfg_edge		*edges;
	struct basic_block	*blocks;
	struct reference	*references;
	u32			nr_nodes, nr_edges, nr_blocks;
	size_t			nr_references, allocated_references;
	bool			jumps_indirectly, open;
	size_t			nr_ranges;
	struct code_range	ranges[];
};

/* @aligned says that each range is known to start with an instruction. */
struct cfg *cfg__new(const struct code_range *ranges, size_t nr, bool aligned);
void cfg__delete(struct cfg *cfg);

bool cfg__holds(const struct cfg *cfg, u64 ip);
bool cfg__decode(const struct cfg *cfg, u64 ip, struct machine_insn *insn);
/* The index of the first node at or after @ip; and the node at @ip, or NULL. */
u32 cfg__index(const struct cfg *cfg, u64 ip);
struct cfg_node *cfg__find(const struct cfg *cfg, u64 ip);

static inline u64 cfg_node__target(const struct cfg_node *node)
{
	return node->ip + node->length + node->distance;
}

static inline bool cfg_node__jumps(const struct cfg_node *node)
{
	return node->flow == FLOW_BRANCH || node->flow == FLOW_JUMP;
}

static inline bool cfg_node__falls_through(const struct cfg_node *node)
{
	return node->flow <= FLOW_CALL && node[1].length && node[1].ip == node->ip + node->length;
}

static inline bool reference__is_way_out(const struct reference *reference)
{
	return reference->kind != REFERENCE_RELATIVE && reference->kind != REFERENCE_ABSOLUTE;
}

/* Notes that control can come to @ip from elsewhere. Returns whether that is news. */
bool cfg__add_entry(struct cfg *cfg, u64 ip);
/* Notes that the code may go to @ip, in the graph or outside, with no direct jump. */
void cfg__add_target(struct cfg *cfg, u64 ip);

/* Lists the instructions that can run right before @ip. Returns their number, or more. */
unsigned int cfg__predecessors(const struct cfg *cfg, u64 ip, u64 *found, unsigned int max);
/* Whether a jump goes back over the instruction at @ip. */
bool cfg__in_loop(const struct cfg *cfg, u64 ip);
/* Decodes the shortest path from @from up to @to. Returns its length, or 0 if over @room. */
int cfg__path(const struct cfg *cfg, u64 from, u64 to, struct machine_insn *insns, int room);
/* Callers go to @entry. Fails if memory is short. */
bool cfg__find_blocks(struct cfg *cfg, u64 entry);

/*
 * Decodes one iteration of the innermost loop around @ip, from there on. Returns its length.
 * That is the shortest cycle through @ip. Unlike natural loops, it needs neither
 * dominators nor the function's entry, which generated code does not tell.
 */
static inline int cfg__iteration(const struct cfg *cfg, u64 ip,
				 struct machine_insn insns[MAX_ITERATION])
{
	return cfg__path(cfg, ip, ip, insns, MAX_ITERATION);
}

#endif /* __PERF_MEMLOC_CFG_H */
