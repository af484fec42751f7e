// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the call stack of an allocation into a number, in a few cycles a frame.
 *
 * All stacks seen so far form a tree, whose root is the allocator and whose
 * branches lead outward to the callers. Each node has the rule that finds the next
 * return address, so walking the stack and looking it up are one loop, and only a
 * new return address costs a look at the unwind tables.
 *
 * Threads share the tree without a lock: a node is complete before anything points
 * to it. Two may add the same node at once, and the recorder merges those.
 */
#include <errno.h>
#include <sys/mman.h>
#include <linux/sizes.h>
#include "memloc/heap/preload/cfi.h"
#include "memloc/heap/preload/loaded.h"
#include "memloc/heap/preload/stack.h"
#include "memloc/heap/wire.h"

#define BUCKET_BITS	16
#define TWIN_BITS	14
#define MAX_FILES	1024
/* No frame is believed to be larger. */
#define MAX_FRAME_SIZE	SZ_1M
/* Blocks of this size are rare enough to get their whole stack in any case. */
#define LARGE_BLOCK	SZ_64K
#define UNLOADED	1

/**
 * struct node - A return address, with the frames that it has called.
 * @ip: The return address, or UNLOADED.
 * @rule: How to get to the next one.
 * @callee: The node that is one frame further in.
 * @first_caller: The first node that had this one as @callee. Most have only one.
 * @next: The next node in the same hash bucket.
 * @closed: It was refused a caller to keep the tree small, and looks for no more.
 */
struct node {
	u64			ip;
	struct unwind_rule	rule;
	u32			callee, first_caller, next, closed;
};

/**
 * struct tree - All stacks of this process. Node 0 is the root, and stands for none.
 * @shared: The recorder's copy of @nodes.
 * @nr_nodes: How many have been handed out, without the root.
 * @nr_files: The length of @files.
 * @files: The files that the return addresses lie in.
 * @twins: By a hash of a return address, a node that may have the rule for it.
 * @buckets: Chains of nodes, by a hash of their callee and return address.
 * @nodes: The nodes.
 */
static struct tree {
	struct wire_frame	*shared;
	u32			nr_nodes, nr_files;
	struct extent		files[MAX_FILES];
	u32			twins[1 << TWIN_BITS];
	u32			buckets[1 << BUCKET_BITS];
	struct node		nodes[WIRE_FRAMES] __aligned(64);
} __aligned(GUEST_PAGE) tree;

bool stacks__init(void)
{
	return !sys(madvise, &tree, sizeof(tree), MADV_WIPEONFORK);
}

void stacks__share(struct wire_frame *shared)
{
	tree.shared = shared;
}

/* The kernel reads the signal mask first, and only then refuses the operation. */
static bool is_readable(u64 addr)
{
	return sys(rt_sigprocmask, -1, addr, 0, sizeof(u64)) == -EINVAL;
}

static noinline void readable__start_at(struct extent *readable, u64 sp)
{
	u64 page = sp & ~(GUEST_PAGE - 1);

	while (readable->start > page && readable->start - page <= MAX_FRAME_SIZE &&
	       is_readable(readable->start - GUEST_PAGE))
		readable->start -= GUEST_PAGE;
	/* Otherwise this is another stack, such as a coroutine's. */
	if (!extent__has(readable, sp))
		*readable = (struct extent){ page, page + GUEST_PAGE };
}

static noinline bool readable__extend_to(struct extent *readable, u64 end)
{
	if (end - readable->end > MAX_FRAME_SIZE)
		return false;
	while (readable->end < end && is_readable(readable->end))
		readable->end += GUEST_PAGE;
	return readable->end >= end;
}

/* The stack may be damaged, or end without saying so. Nothing is read on trust. */
static __always_inline bool peek(struct extent *readable, u64 sp, u64 addr, u64 *value)
{
	if (unlikely(addr < sp) ||
	    (unlikely(addr > readable->end - 8) && !readable__extend_to(readable, addr + 8)))
		return false;
	*value = *(const u64 *)addr;
	return true;
}

static void note_file(const struct extent *extent)
{
	u32 i = 0, nr = load_acquire(&tree.nr_files);

	while (i < nr && i < MAX_FILES && tree.files[i].start != extent->start)
		i++;
	if (i == nr)
		i = __atomic_fetch_add(&tree.nr_files, 1, __ATOMIC_RELAXED);
	if (i < MAX_FILES)
		tree.files[i] = *extent;
}

/* Returns false if @ip is in no file: it is generated code, or no return address at all. */
static bool find_rule(u64 ip, struct unwind_rule *rule)
{
	const struct node *twin = &tree.nodes[load_acquire(&tree.twins[wire__hash(ip, TWIN_BITS)])];
	struct loaded_file file;

	if (twin != tree.nodes && twin->ip == ip) {
		*rule = twin->rule;
		return true;
	}
	/* A call that never returns may be the last instruction of its function. */
	if (!loaded__find(ip - 1, &file))
		return false;
	note_file(&file.extent);
	*rule = cfi__rule(file.unwind_table, ip - 1);
	return true;
}

/* A recursive program has no end of stacks. The more there are, the shorter new ones get. */
static unsigned int depth_for_new_stacks(void)
{
	u32 nr = tree.nr_nodes;

	return nr < WIRE_FRAMES / 32 ? WIRE_MAX_DEPTH :
	       nr < WIRE_FRAMES / 8 ? 12 :
	       nr < WIRE_FRAMES / 2 ? 8 : 4;
}

static noinline u32 add_node(u32 *bucket, u32 callee, u64 ip, unsigned int depth, u64 size)
{
	struct node node = { .ip = ip, .callee = callee };
	u32 index;

	if (size < LARGE_BLOCK && depth >= depth_for_new_stacks()) {
		tree.nodes[callee].closed = true;
		return 0;
	}
	/* Only the innermost address is certain to be one, and none of the program's data. */
	if (tree.nr_nodes >= WIRE_FRAMES - 1 || (!find_rule(ip, &node.rule) && depth))
		return 0;
	index = __atomic_add_fetch(&tree.nr_nodes, 1, __ATOMIC_RELAXED);
	if (index >= WIRE_FRAMES)
		return 0;

	tree.shared[index] = (struct wire_frame){ .ip = ip, .callee = callee };
	node.next = load_acquire(bucket);
	tree.nodes[index] = node;
	while (!__atomic_compare_exchange_n(bucket, &tree.nodes[index].next, index, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	store_release(&tree.twins[wire__hash(ip, TWIN_BITS)], index);
	if (!tree.nodes[callee].first_caller)
		store_release(&tree.nodes[callee].first_caller, index);
	return index;
}

/* Returns 0 if the stack is not followed any further. */
static __always_inline u32 find_node(u32 callee, u64 ip, unsigned int depth, u64 size)
{
	u32 index = load_acquire(&tree.nodes[callee].first_caller) % WIRE_FRAMES, *bucket;

	if (likely(tree.nodes[index].ip == ip))
		return index;

	bucket = &tree.buckets[wire__hash(ip + ((u64)callee << 24), BUCKET_BITS)];
	index = load_acquire(bucket);
	/* Chains are short, unless the program has written over them. */
	for (int steps = 0; index && steps < 64; steps++) {
		const struct node *node = &tree.nodes[index % WIRE_FRAMES];

		if (node->ip == ip && node->callee == callee)
			return index % WIRE_FRAMES;
		index = node->next;
	}
	return add_node(bucket, callee, ip, depth, size);
}

u32 stacks__identify(const struct caller *caller, struct extent *readable, u64 size)
{
	u64 ip = caller->ip, bp = caller->bp, sp = (u64)(caller + 1);
	u32 index = 0;

	if (unlikely(!extent__has(readable, (u64)caller)))
		readable__start_at(readable, (u64)caller);

	for (unsigned int depth = 0; depth < WIRE_MAX_DEPTH; depth++) {
		u32 found = find_node(index, ip, depth, size);
		struct unwind_rule rule;
		u64 cfa;

		if (!found)
			break;
		index = found;
		if (tree.nodes[index].closed && size < LARGE_BLOCK)
			break;
		rule = tree.nodes[index].rule;

		if (likely(rule.cfa_base == CFA_FROM_SP))
			cfa = sp + rule.cfa_offset;
		else if (rule.cfa_base == CFA_FROM_BP)
			cfa = bp + rule.cfa_offset;
		else if (rule.cfa_base != CFA_AT_BP ||
			 !peek(readable, sp, bp + rule.cfa_offset, &cfa))
			break;

		if (!peek(readable, sp, cfa - 8, &ip))
			break;
		if (rule.bp_place != BP_UNCHANGED &&
		    (rule.bp_place == BP_LOST ||
		     !peek(readable, sp, (rule.bp_place == BP_AT_CFA ? cfa : bp) + rule.bp_offset,
			   &bp)))
			bp = 0;
		sp = cfa;
	}
	return index;
}

void stacks__forget_unloaded(void)
{
	for (u32 i = 0; i < tree.nr_files && i < MAX_FILES; i++) {
		struct extent *extent = &tree.files[i];
		struct loaded_file file;

		if (!extent->end || loaded__find(extent->start, &file))
			continue;
		for (u32 index = 1; index <= tree.nr_nodes && index < WIRE_FRAMES; index++) {
			if (extent__has(extent, tree.nodes[index].ip))
				tree.nodes[index].ip = UNLOADED;
		}
		extent->end = 0;
	}
}
