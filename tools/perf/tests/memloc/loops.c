// SPDX-License-Identifier: GPL-2.0
/* Short loops, each with what one of its accesses does, worked out by hand. */
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/estimate/loop.h"
#include "assemble.h"
#include "suites.h"

#define START	0x400000
#define LOOP(body)	ASSEMBLE("2: " body "; dec r15; jne 2b")
#define UNROLLED(times, bytes, of, nr) \
	.head = START, .sweeps = true, .copies = times, .stride = of, .used = bytes, .streams = nr
#define SWEEP(bytes, of, nr)	UNROLLED(1, bytes, of, nr)

struct example {
	const char		*name;
	const struct snippet	*code;
	struct loop		want;
};

static bool example__holds(const struct example *example)
{
	struct cfg *cfg = snippet__cfg(example->code, START);
	const struct loop *want = &example->want;
	struct loop got = {};
	bool holds = cfg && !loop__measure(&got, cfg, START + example->code->sampled);

#define CHECK(member) do {								\
	if (got.member != want->member) {						\
		pr_debug("%s: " #member " is %ld\n", example->name, (long)got.member);	\
		holds = false;								\
	}										\
} while (0)

	CHECK(width);
	CHECK(slow);
	CHECK(writes_back);
	CHECK(head);
	CHECK(index_load);
	CHECK(chases);
	CHECK(wanders);
	CHECK(sweeps);
	CHECK(stride);
	CHECK(used);
	CHECK(streams);
	CHECK(copies);
	cfg__delete(cfg);
	return holds;
}

static int test__memloc_loops(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	const struct example examples[] = {
		{ "no loop", ASSEMBLE(HERE "mov eax, [rdi]"), { 4 } },
		{ "after a loop", ASSEMBLE("2: dec ecx; jne 2b;" HERE "mov eax, [rdi]"), { 4 } },
		{ "one place", LOOP(HERE "add rax, [rdi]"), { 8, .head = START } },
		{ "a pointer", LOOP(HERE "add rax, [rdi]; add rdi, 8"), { 8, SWEEP(8, 8, 1) } },
		{ "downwards", LOOP(HERE "add eax, [rdi + r15 * 4]"), { 4, SWEEP(4, 4, 1) } },
		{ "two members of a struct",
		  LOOP(HERE "add rax, [rdi]; add ecx, [rdi + 16]; add rdi, 72"),
		  { 8, SWEEP(12, 72, 1) } },
		{ "three arrays",
		  LOOP(HERE "movups xmm0, [rdi + rax]; addps xmm0, [rsi + rax];"
		       "movups [rdx + rax], xmm0; add rax, 16"), { 16, SWEEP(16, 16, 3) } },
		{ "an index on the stack",
		  LOOP("movsxd rax, dword ptr [rbp - 4]; shl rax, 5;" HERE "add rcx, [rdi + rax];"
		       "add dword ptr [rbp - 4], 1"), { 8, SWEEP(8, 32, 1) } },
		{ "a step in a register", LOOP(HERE "add rax, [rdi]; add rdi, rsi"),
		  { 8, SWEEP(8, 0, 1) } },
		{ "the inner of two loops",
		  LOOP("add rdi, 4096; 3:" HERE "add al, [rdi + rcx]; inc rcx; jne 3b"),
		  { 1, .head = START + 7, .sweeps = true, .stride = 1, .used = 1, .streams = 1,
		    .copies = 1 } },
		{ "a ring", LOOP("inc ecx; and ecx, 0xffff;" HERE "add rax, [rdi + rcx * 8]"),
		  { 8, SWEEP(8, 8, 1) } },
		{ "a ring whose mask is in a register",
		  LOOP("mov rcx, rdx; and rcx, r15;" HERE "add rax, [rdi + rcx * 8]"),
		  { 8, SWEEP(8, 8, 1) } },
		{ "unrolled",
		  LOOP("add rax, [rdi - 240];" HERE "add rax, [rdi]; add rax, [rdi + 240];"
		       "add rdi, 720"), { 8, UNROLLED(3, 8, 240, 1) } },
		{ "unrolled, with two members",
		  LOOP(HERE "add rax, [rdi]; add rax, [rdi + 8]; add rax, [rdi + 100];"
		       "add rax, [rdi + 108]; add rdi, 200"), { 8, UNROLLED(2, 16, 100, 1) } },
		{ "vectors",
		  LOOP(HERE "paddq xmm0, [rdi]; paddq xmm1, [rdi + 16]; add rdi, 32"),
		  { 16, UNROLLED(2, 16, 16, 1) } },
		{ "unrolled, with a step in a register",
		  LOOP(HERE "add rax, [rdi]; add rax, [rdi + rsi]; lea rdi, [rdi + rsi * 2]"),
		  { 8, UNROLLED(2, 8, 0, 1) } },
		{ "unrolled, with a pointer for each copy",
		  ASSEMBLE("2:" HERE "add rax, [rdi + rcx]; add rax, [rbx + rcx]; add rcx, rsi;"
			   "sub rdx, 2; jne 2b"), { 8, UNROLLED(2, 8, 0, 2) } },
		{ "two matrices",
		  LOOP(HERE "add rax, [rdi + rcx]; add rax, [rbx + rcx]; add rcx, rsi"),
		  { 8, SWEEP(8, 0, 2) } },
		{ "a[b[i]]",
		  LOOP("nop; mov ecx, [rsi + r15 * 4]; mov rdi, [rsp];" HERE "add al, [rdi + rcx]"),
		  { 1, .head = START, .index_load = START + 1, .wanders = true, .streams = 1 } },
		{ "a repeated store", ASSEMBLE(HERE "rep stosq"), { 8, SWEEP(8, 8, 1) } },
		{ "a list", LOOP(HERE "mov rdi, [rdi + 8]"),
		  { 8, .head = START, .chases = 1, .wanders = true } },
		{ "two lists", LOOP(HERE "mov rdi, [rdi]; mov rsi, [rsi]"),
		  { 8, .head = START, .chases = 2, .wanders = true } },
		{ "a hash",
		  LOOP("mov rax, r15; shr rax, 3; xor rax, r15;" HERE "add rcx, [rdi + rax]"),
		  { 8, .head = START, .wanders = true } },
		{ "a call's result", LOOP("call rbx;" HERE "add r12, [rax]"),
		  { 8, .head = START, .wanders = true } },
		{ "a counter", ASSEMBLE(HERE "mov eax, [rdi]; inc eax; mov [rdi], eax"),
		  { 4, .writes_back = true } },
		{ "a store elsewhere", ASSEMBLE(HERE "mov eax, [rdi]; inc rdi; mov [rdi], eax"),
		  { 4 } },
		{ "a division", ASSEMBLE(HERE "divsd xmm0, [rdi]"), { 8, .slow = true } },
	};
	int result = TEST_OK;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		if (!example__holds(&examples[i]))
			result = TEST_FAIL;
	}
	return result;
}

DEFINE_SUITE("memloc: what a loop does", memloc_loops);
