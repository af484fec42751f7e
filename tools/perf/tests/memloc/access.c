// SPDX-License-Identifier: GPL-2.0
/* Short pieces of machine code, each stopped at one point, with the access worked out by hand. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "util/debug.h"
#include "memloc/code/cfg.h"
#include "memloc/sampler/x86/plan.h"
#include "suites.h"

#define BASE	0x400000
#define LOAD	PERF_MEM_OP_LOAD
#define STORE	PERF_MEM_OP_STORE

/* Register number n holds n + 1 followed by four hex zeros, unless it is rcx. */
#define AX	0x10000
#define CX	5
#define DX	0x30000
#define BX	0x40000
#define SP	0x50000
#define BP	0x60000
#define SI	0x70000
#define DI	0x80000

/* Each word of memory holds its own address times three. */
#define AT(addr)	(3 * (addr))

/* The thread stopped between @done and @ahead. */
#define CODE(done, ahead)	done ahead "\xc3", sizeof(done ahead), sizeof(done) - 1
/* "1: for (rbx = rdi; rbx != rsi; rbx += 8) *rbx = **rbx", stopped before the store. */
#define WALKS(then)	CODE("\x48\x89\xfb\x48\x8b\x03\x48\x8b\x00", \
			     "\x48\x89\x03\x48\x83\xc3\x08\x48\x39\xf3\x75\xee" then)

static const struct example {
	const char	*name;
	const char	*code;
	u32		size, stop;
	enum timer_addr	how;
	u64		addr;
	unsigned int	op;
	bool		locked;
	u32		flags;
	bool		jumped;
	bool		assumed;
} examples[] = {
	{ "mov 0x10(%rbx,%rcx,8),%rdx", CODE("\x48\x8b\x54\xcb\x10", ""),
	  TIMER_ADDR_STALLED, BX + CX * 8 + 0x10, LOAD },
	{ "mov %eax,0x100(%rip)", CODE("\x89\x05\x00\x01\x00\x00", ""),
	  TIMER_ADDR_STALLED, BASE + 6 + 0x100, STORE },
	{ "mov -0x20000(%eax),%edx", CODE("\x67\x8b\x90\x00\x00\xfe\xff", ""),
	  TIMER_ADDR_STALLED, 0xffff0000, LOAD },
	{ "push %rbx", CODE("\x53", ""), TIMER_ADDR_STALLED, SP, STORE },
	{ "pop %rbx", CODE("\x5b", ""), TIMER_ADDR_STALLED, SP - 8, LOAD },
	{ "leave", CODE("\xc9", ""), TIMER_ADDR_STALLED, SP - 8, LOAD },
	{ "lock addl $1,(%rdi)", CODE("\xf0\x83\x07\x01", ""),
	  TIMER_ADDR_STALLED, DI, LOAD | STORE, true },
	{ "xchg %eax,(%rdi)", CODE("\x87\x07", ""), TIMER_ADDR_STALLED, DI, LOAD | STORE, true },
	{ "bt %rax,(%rdi)", CODE("\x48\x0f\xa3\x07", ""), TIMER_ADDR_STALLED, DI + AX / 8, LOAD },
	{ "rep stosb, in progress", CODE("\x90", "\xf3\xaa"), TIMER_ADDR_STALLED, DI, STORE },
	{ "movsq", CODE("\x48\xa5", ""), TIMER_ADDR_STALLED, SI - 8, LOAD },
	{ "scasb, downwards", CODE("\xae", ""),
	  TIMER_ADDR_STALLED, DI + 1, LOAD, false, DF },
	{ "vmovdqu %ymm0,0x20(%rdi)", CODE("\xc5\xfe\x7f\x47\x20", ""),
	  TIMER_ADDR_STALLED, DI + 0x20, STORE },
	{ "vmovdqu64 0x80(%rsi),%zmm1", CODE("\x62\xf1\xfe\x48\x6f\x4e\x02", ""),
	  TIMER_ADDR_STALLED, SI + 0x80, LOAD },
	{ "vaddps 8(%rsi){1to16},%zmm0,%zmm0", CODE("\x62\xf1\x7c\x58\x58\x46\x02", ""),
	  TIMER_ADDR_STALLED, SI + 8, LOAD },
	{ "vpgatherdd %ymm2,(%rdi,%ymm1,4),%ymm0", CODE("\xc4\xe2\x6d\x90\x04\x8f", ""),
	  TIMER_ADDR_GATHER, 0, LOAD },
	{ "mov %fs:0x28,%rax", CODE("\x64\x48\x8b\x04\x25\x28\x00\x00\x00", ""),
	  TIMER_ADDR_SEGMENT, 0, LOAD },
	{ "lea (%rdi),%rdi; nopl (%rax)", CODE("\x48\x8d\x3f", "\x0f\x1f\x00"),
	  TIMER_ADDR_NO_OPERAND },
	{ "nop, then mov (%rdi),%edx", CODE("\x90", "\x8b\x17"), TIMER_ADDR_UPCOMING, DI, LOAD },
	{ "div %rbx, then mov (%rdi),%edx", CODE("\x48\xf7\xf3", "\x8b\x17"),
	  TIMER_ADDR_NO_OPERAND },
	{ "cmp %rdx,(%rdi); je, not taken", CODE("\x48\x39\x17\x74\x01", "\x90"),
	  TIMER_ADDR_STALLED, DI, LOAD },
	{ "mov %rdx,%rax; shr $4,%rax; mov (%rdi,%rax,8),%rax",
	  CODE("\x48\x89\xd0\x48\xc1\xe8\x04\x48\x8b\x04\xc7", ""),
	  TIMER_ADDR_STALLED, DI + DX / 2, LOAD },
	{ "1: mov 8(%rax),%rax; dec %rcx; jne 1b", CODE("\x48\x8b\x40\x08", "\x48\xff\xc9\x75\xf7"),
	  TIMER_ADDR_CHASED, AX + 8, LOAD },
	{ "its last round, by cmp $5,%rcx", CODE("\x48\x8b\x40\x08", "\x48\x83\xf9\x05\x75\xf6"),
	  TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "1: mov -8(%rbp),%rax; mov (%rax),%rax; mov %rax,-8(%rbp); decl (%rdi); jne 1b",
	  CODE("\x48\x8b\x45\xf8\x48\x8b\x00", "\x48\x89\x45\xf8\xff\x0f\x75\xf1"),
	  TIMER_ADDR_CHASED, AX, LOAD, .assumed = true },
	{ "1: mov (%rbx),%rbx; call f; jmp 1b", CODE("\x48\x8b\x1b", "\xe8\0\1\0\0\xeb\xf6"),
	  TIMER_ADDR_CHASED, BX, LOAD, .assumed = true },
	{ "1: mov (%rax),%rax; call f, which returns rax; jmp 1b",
	  CODE("\x48\x8b\x00", "\xe8\0\1\0\0\xeb\xf6"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "1: twice mov (%rdi,%rax),%rax; shl $6,%rax; then jmp 1b",
	  CODE("\x48\x8b\x04\x07", "\x48\xc1\xe0\x06\x48\x8b\x04\x07\x48\xc1\xe0\x06\xeb\xee"),
	  TIMER_ADDR_CHASED, DI + AX * 64, LOAD },
	{ "1: mov (%rbx),%rax; twice mov (%rax),%rax; jmp 1b",
	  CODE("\x48\x8b\x03\x48\x8b\x00", "\x48\x8b\x00\xeb\xf5"),
	  TIMER_ADDR_RELOADED, AT(BX), LOAD },
	{ "1: mov (%rdi,%rax),%rax; mov (%rax),%rax, which is no copy of it; jmp 1b",
	  CODE("\x48\x8b\x04\x07\x48\x8b\x00", "\xeb\xf7"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "walks that take turns, then dec %rcx; jne 1b",
	  WALKS("\x48\xff\xc9\x75\xe6"), TIMER_ADDR_CHASED, AX, LOAD, .assumed = true },
	{ "then decl (%rdx); jne 1b",
	  WALKS("\xff\x0a\x75\xe7"), TIMER_ADDR_CHASED, AX, LOAD, .assumed = true },
	{ "then cmp $5,%rcx; jne 1b, which is their last round",
	  WALKS("\x48\x83\xf9\x05\x75\xe5"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "then nothing, which is one pass",
	  WALKS(""), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "then add $64,%rdi; jmp 1b, for other slots",
	  WALKS("\x48\x83\xc7\x40\xeb\xe5"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "then movups %xmm0,-8(%rdi); jmp 1b, which fills them anew",
	  WALKS("\x0f\x11\x47\xf8\xeb\xe5"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "then call f; jmp 1b, which may",
	  WALKS("\xe8\x00\x01\x00\x00\xeb\xe4"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "then cmpb $0,(%rdx); je 3f; mov %rdx,(%rdi); 3: jmp 1b",
	  WALKS("\x80\x3a\x00\x74\x03\x48\x89\x17\xeb\xe1"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "a->b->c is no chase", CODE("\x48\x8b\x00", "\x48\x8b\x00"),
	  TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "mov (%rdi,%rcx,8),%rax; inc %rcx; mov 8(%rax),%rax",
	  CODE("\x48\x8b\x04\xcf\x48\xff\xc1\x48\x8b\x40\x08", ""),
	  TIMER_ADDR_RELOADED, AT(DI + (CX - 1) * 8) + 8, LOAD },
	{ "the same, then call f; mov %rax,-8(%rdi,%rcx,8), which replaces the pointer",
	  CODE("\x48\x8b\x04\xcf\x48\xff\xc1\x48\x8b\x40\x08",
	       "\xe8\0\1\0\0\x48\x89\x44\xcf\xf8"), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "the same, but the store is to the next element",
	  CODE("\x48\x8b\x04\xcf\x48\xff\xc1\x48\x8b\x40\x08",
	       "\xe8\0\1\0\0\x48\x89\x04\xcf"),
	  TIMER_ADDR_RELOADED, AT(DI + (CX - 1) * 8) + 8, LOAD },
	{ "mov (%rdi,%rcx,8),%rax; inc %ecx; mov 8(%rax),%rax",
	  CODE("\x48\x8b\x04\xcf\xff\xc1\x48\x8b\x40\x08", ""),
	  TIMER_ADDR_RELOADED, AT(DI + (CX - 1) * 8) + 8, LOAD },
	{ "mov -8(%rbp),%rax; add %rdx,%rax; mov (%rax),%rax; a spill; mov (%rax),%eax",
	  CODE("\x48\x8b\x45\xf8\x48\x01\xd0\x48\x8b\x00\x48\x89\x45\xf0\x48\x8b\x45\xf0\x8b\0",
	       ""),
	  TIMER_ADDR_RELOADED, AT(AT(BP - 8) + DX), LOAD },
	{ "mov %rdi,-8(%rbp); mov -8(%rbp),%rax; mov (%rax),%rax",
	  CODE("\x48\x89\x7d\xf8\x48\x8b\x45\xf8\x48\x8b\x00", ""),
	  TIMER_ADDR_STALLED, DI, LOAD },
	{ "the same after movb $0,-7(%rbp)",
	  CODE("\x48\x89\x7d\xf8\xc6\x45\xf9\x00\x48\x8b\x45\xf8\x48\x8b\x00", ""),
	  TIMER_ADDR_RELOADED, AT(BP - 8), LOAD },
	{ "lea 8(%rax),%rdx; mov (%rax),%rax", CODE("\x48\x8d\x50\x08\x48\x8b\x00", ""),
	  TIMER_ADDR_STALLED, DX - 8, LOAD },
	{ "mov (%rbx),%rax; popcnt (%rax),%rax, which has no proof",
	  CODE("\x48\x8b\x03\xf3\x48\x0f\xb8\x00", ""), TIMER_ADDR_OVERWRITTEN, 0, LOAD },
	{ "ret; nop; 1: nop; cmp %rdx,(%rdi); jne 1b",
	  CODE("\xc3\x90", "\x90\x48\x39\x17\x75\xfa"), TIMER_ADDR_STALLED, DI, LOAD },
	{ "mov %eax,(%rdi), but rbx holds the IP", CODE("\x89\x07", "\x90"),
	  TIMER_ADDR_BRANCHED, .jumped = true },
	{ "je over a load, flags for it", CODE("\x74\x02\x8b\x17", "\x90"),
	  TIMER_ADDR_NO_OPERAND, 0, 0, false, ZF },
	{ "loop over a load, which nothing decides", CODE("\xe2\x02\x8b\x17", "\x90"),
	  TIMER_ADDR_BRANCHED },
	{ "je over a load, flags against it", CODE("\x74\x02\x8b\x17", "\x90"),
	  TIMER_ADDR_STALLED, DI, LOAD },
	{ "zeros before a function", CODE("\0\0\0\0", "\x90"), TIMER_ADDR_BRANCHED },
};

static bool load(void *context __maybe_unused, u64 addr, void *value, size_t size)
{
	u64 word = AT(addr);

	memcpy(value, &word, size);
	return true;
}

static bool example__holds(const struct example *example)
{
	struct code_range code = { 0, example->size, (const u8 *)example->code };
	struct cfg *cfg = cfg__new(&code, 1, true);
	struct plan *plan = plan__new(cfg, example->stop);
	struct evaluation evaluation;
	struct registers regs = {};
	struct rule got;
	u64 addr;

	for (int gpr = 0; gpr < NR_GPRS; gpr++)
		regs.input[gpr] = gpr == GPR_CX ? CX : (gpr + 1) << 16;
	regs.input[INPUT_FLAGS] = example->flags;
	regs.input[INPUT_IP] = BASE + example->stop;
	if (example->jumped)
		regs.input[GPR_BX] = regs.input[INPUT_IP];

	got = *plan__choose(plan, &regs, &evaluation);
	evaluation.load = load;
	addr = evaluation__value(&evaluation, got.addr);
	plan__put(plan);
	cfg__delete(cfg);

	if (got.how == example->how && addr == example->addr && got.op == example->op &&
	    got.locked == example->locked &&
	    got.assumed == (example->assumed || got.how == TIMER_ADDR_RELOADED))
		return true;
	pr_debug("%s: reason %d, address %#lx, op %#x\n", example->name, got.how, addr, got.op);
	return false;
}

static int test__memloc_access(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	int result = TEST_OK;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		if (!example__holds(&examples[i]))
			result = TEST_FAIL;
	}
	return result;
}

DEFINE_SUITE("memloc: instruction to address", memloc_access);
