// SPDX-License-Identifier: GPL-2.0
/*
 * Builds a control-flow graph by linear sweep. Code with instructions of many lengths
 * cannot be decoded backwards, so this is also how the one before a sample is found.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/code/cfg.h"
#include "memloc/model/search.h"

/*
 * A decoder that starts inside an instruction falls into step within a few
 * more. Until this many bytes have passed, it is not believed.
 */
#define SYNC_BYTES	32
/* No program is mapped below this. */
#define MIN_ADDRESS	0x10000
/* How many instructions the search for a path looks at. */
#define MAX_VISITS	256

/* Ranges and edges both start with the address that they are sorted by. */
static int address__cmp(const void *a, const void *b)
{
	const u64 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void cfg__refer(struct cfg *cfg, enum reference_kind kind, s64 value)
{
	/* A reference that is lost may be a way in. */
	if (realloc_array_as_needed(cfg->references, cfg->allocated_references,
				    cfg->nr_references, NULL))
		cfg->open = true;
	else
		cfg->references[cfg->nr_references++] = (struct reference){ kind, value };
}

/* Notes the addresses in @insn, since a jump table is found through one of them. */
static void cfg__add_addresses(struct cfg *cfg, const struct machine_insn *insn)
{
	cfg->jumps_indirectly |= insn->flow == FLOW_COMPUTED;
	if (insn->taken_address)
		cfg__refer(cfg, REFERENCE_RELATIVE, insn->taken_address);
	for (size_t i = 0; i < ARRAY_SIZE(insn->constants); i++) {
		if (insn->flow != FLOW_CALL && insn->constants[i] >= MIN_ADDRESS)
			cfg__refer(cfg, REFERENCE_ABSOLUTE, insn->constants[i]);
	}
}

static void cfg__sweep(struct cfg *cfg, const struct code_range *range, bool aligned)
{
	size_t size = range->size, trusted_from = aligned ? 0 : SYNC_BYTES;
	bool reachable = false, is_entry = true;
	struct machine_insn insn;

	for (size_t at = 0; at < size; at += insn.length) {
		const u8 *bytes = range->bytes + at;

		insn.length = 1;
		/* Zeros can decode as an instruction, but between functions they are padding. */
		if (!*bytes && (!reachable || (at + 1 < size && !bytes[1]))) {
			reachable = false;
			is_entry = false;
			continue;
		}
		if (!insn__skim(&insn, bytes, size - at, range->start + at)) {
			trusted_from = at + 1 + SYNC_BYTES;
			is_entry = true;
			continue;
		}
		cfg->nodes[cfg->nr_nodes++] = (struct cfg_node){
			.ip = insn.ip,
			.distance = insn.target - insn__next(&insn),
			.length = insn.length,
			.flow = insn.flow,
			.is_direct = insn.is_direct,
			.is_padding = insn.is_padding,
			.follows = reachable && !is_entry,
			.is_entry = is_entry,
		};
		cfg__add_addresses(cfg, &insn);
		cfg->nr_edges += insn.is_direct;
		is_entry = insn.flow == FLOW_CALL || at < trusted_from;
		reachable = insn.flow <= FLOW_CALL;
	}
}

static void cfg__link(struct cfg *cfg)
{
	cfg->nr_edges = 0;
	for (const struct cfg_node *node = cfg->nodes; node->length; node++) {
		u64 target = cfg_node__target(node);
		struct cfg_node *to;

		if (!node->is_direct)
			continue;
		if (!cfg_node__jumps(node)) {
			cfg__add_entry(cfg, target);
		} else if (!cfg__holds(cfg, target)) {
			cfg__refer(cfg, node->flow == FLOW_JUMP ? REFERENCE_JUMP : REFERENCE_BRANCH,
				   target);
		} else {
			cfg->edges[cfg->nr_edges++] = (struct cfg_edge){ target, node->ip };
			to = cfg__find(cfg, target);
			if (to)
				to->is_target = true;
		}
	}
	qsort(cfg->edges, cfg->nr_edges, sizeof(*cfg->edges), address__cmp);
}

struct cfg *cfg__new(const struct code_range *ranges, size_t nr, bool aligned)
{
	struct cfg *cfg;
	size_t size = 0;
	u8 *copy;

	for (size_t i = 0; i < nr; i++)
		size += ranges[i].size;
	cfg = calloc(1, sizeof(*cfg) + nr * sizeof(*ranges) + size);
	if (!cfg)
		return NULL;
	cfg->nodes = reallocarray(NULL, size + 1, sizeof(*cfg->nodes));
	if (!cfg->nodes)
		goto fail;
	cfg->nr_ranges = nr;
	qsort(memcpy(cfg->ranges, ranges, nr * sizeof(*ranges)), nr, sizeof(*ranges), address__cmp);

	copy = (u8 *)(cfg->ranges + nr);
	for (struct code_range *range = cfg->ranges; range < cfg->ranges + nr; range++) {
		if (range > cfg->ranges && range->start - range[-1].start < range[-1].size)
			goto fail;
		range->bytes = memcpy(copy, range->bytes, range->size);
		copy += range->size;
		cfg__sweep(cfg, range, aligned);
	}
	cfg->nodes[cfg->nr_nodes] = (struct cfg_node){};
	cfg->nodes = reallocarray(cfg->nodes, cfg->nr_nodes + 1, sizeof(*cfg->nodes)) ?: cfg->nodes;
	cfg->edges = calloc(cfg->nr_edges + 1, sizeof(*cfg->edges));
	if (!cfg->edges)
		goto fail;
	cfg__link(cfg);
	return cfg;
fail:
	cfg__delete(cfg);
	return NULL;
}

void cfg__delete(struct cfg *cfg)
{
	if (!cfg)
		return;
	free(cfg->nodes);
	free(cfg->edges);
	free(cfg->blocks);
	free(cfg->references);
	free(cfg);
}

static const struct code_range *cfg__range(const struct cfg *cfg, u64 ip)
{
	size_t i = count_leading(n, cfg->nr_ranges, cfg->ranges[n].start <= ip);

	return i-- && ip - cfg->ranges[i].start < cfg->ranges[i].size ? &cfg->ranges[i] : NULL;
}

bool cfg__holds(const struct cfg *cfg, u64 ip)
{
	return cfg__range(cfg, ip);
}

bool cfg__decode(const struct cfg *cfg, u64 ip, struct machine_insn *insn)
{
	const struct code_range *range = cfg__range(cfg, ip);

	return range && insn__decode(insn, range->bytes + (ip - range->start),
				     range->size - (ip - range->start), ip);
}

u32 cfg__index(const struct cfg *cfg, u64 ip)
{
	return count_leading(i, cfg->nr_nodes, cfg->nodes[i].ip < ip);
}

struct cfg_node *cfg__find(const struct cfg *cfg, u64 ip)
{
	struct cfg_node *node = cfg__holds(cfg, ip) ? &cfg->nodes[cfg__index(cfg, ip)] : NULL;

	return node && node->length && node->ip == ip ? node : NULL;
}

bool cfg__add_entry(struct cfg *cfg, u64 ip)
{
	struct cfg_node *node = cfg__find(cfg, ip);

	if (!node || node->is_entry)
		return false;
	node->is_entry = true;
	return true;
}

void cfg__add_target(struct cfg *cfg, u64 ip)
{
	struct cfg_node *node = cfg__find(cfg, ip);

	if (node) {
		node->is_case = true;
		node->is_entry = true;
	} else if (!cfg__holds(cfg, ip)) {
		cfg__refer(cfg, REFERENCE_TARGET, ip);
	}
}

/* Whether the code above runs into @node. The padding that follows a jump never runs. */
static bool cfg_node__is_run_into(const struct cfg_node *node)
{
	while (node->follows) {
		node--;
		if (!node->is_padding || node->is_entry || node->is_target)
			return true;
	}
	return false;
}

unsigned int cfg__predecessors(const struct cfg *cfg, u64 ip, u64 *found, unsigned int max)
{
	size_t edge = count_leading(i, cfg->nr_edges, cfg->edges[i].to < ip);
	const struct cfg_node *node = cfg__find(cfg, ip);
	unsigned int nr = 0;

	if ((node && node->is_entry) || cfg->open)
		found[nr++] = CFG_ELSEWHERE;
	if (node && cfg_node__is_run_into(node)) {
		if (nr == max)
			return max + 1;
		found[nr++] = node[-1].ip;
	}
	for (; edge < cfg->nr_edges && cfg->edges[edge].to == ip; edge++) {
		if (nr == max)
			return max + 1;
		found[nr++] = cfg->edges[edge].from;
	}
	/* Nothing leads here, so a jump table or a call does. */
	if (!nr)
		found[nr++] = CFG_ELSEWHERE;
	return nr;
}

bool cfg__in_loop(const struct cfg *cfg, u64 ip)
{
	for (u32 i = 0; i < cfg->nr_edges && cfg->edges[i].to <= ip; i++) {
		if (cfg->edges[i].from >= ip)
			return true;
	}
	return false;
}

/* The queue of a breadth-first search. Each node came @from the one before it on its path. */
struct path_search {
	const struct cfg_node	*nodes[MAX_VISITS];
	int			from[MAX_VISITS];
	int			nr;
	u64			goal;
};

/* Returns whether @node is the goal. */
static bool path_search__reach(struct path_search *search, const struct cfg_node *node, int from)
{
	if (node && node->ip == search->goal && search->nr)
		return true;
	for (int i = 0; i < search->nr; i++) {
		if (search->nodes[i] == node)
			return false;
	}
	if (node && search->nr < MAX_VISITS) {
		search->nodes[search->nr] = node;
		search->from[search->nr++] = from;
	}
	return false;
}

static bool path_search__expand(struct path_search *search, const struct cfg *cfg, int i)
{
	const struct cfg_node *node = search->nodes[i];

	if (cfg_node__jumps(node) &&
	    path_search__reach(search, cfg__find(cfg, cfg_node__target(node)), i))
		return true;
	if (node->flow != FLOW_COMPUTED)
		return cfg_node__falls_through(node) && path_search__reach(search, node + 1, i);

	/* Tables are not tied to their jumps, but a switch is followed by its cases. */
	for (node++; node->length && node->flow != FLOW_COMPUTED; node++) {
		if (node->is_case && path_search__reach(search, node, i))
			return true;
	}
	return false;
}

int cfg__path(const struct cfg *cfg, u64 from, u64 to, struct machine_insn *insns, int room)
{
	struct path_search search;
	int last, nr = 0;

	search.nr = 0;
	search.goal = to;
	path_search__reach(&search, cfg__find(cfg, from), -1);
	for (last = 0; last < search.nr; last++) {
		if (path_search__expand(&search, cfg, last))
			break;
	}
	for (int i = last; i >= 0 && last < search.nr; i = search.from[i])
		nr++;
	if (nr > room)
		return 0;
	for (int i = last, at = nr; at; i = search.from[i])
		cfg__decode(cfg, search.nodes[i]->ip, &insns[--at]);
	return nr;
}

bool cfg__find_blocks(struct cfg *cfg, u64 entry)
{
	bool reached = false;

	free(cfg->blocks);
	cfg->nr_blocks = 0;
	cfg->blocks = calloc(cfg->nr_nodes, sizeof(*cfg->blocks));
	for (u32 i = 0; cfg->blocks && i < cfg->nr_nodes; i++) {
		struct cfg_node *node = &cfg->nodes[i];
		bool is_entered = node->is_target || node->ip == entry;

		/* Nothing comes back from a breakpoint. */
		if (node->is_padding && node->flow == FLOW_CALL)
			node->flow = FLOW_AWAY;
		/* The padding after a jump would look like a way into what follows it. */
		if (node->is_padding && !reached && !is_entered)
			continue;
		if (!reached || is_entered || node->is_case || node[-1].flow == FLOW_BRANCH)
			cfg->blocks[cfg->nr_blocks++] = (struct basic_block){
				.first = i,
				.has_way_in = reached || is_entered,
			};
		cfg->blocks[cfg->nr_blocks - 1].end = i + 1;
		reached = cfg_node__falls_through(node);
	}
	return cfg->blocks;
}
