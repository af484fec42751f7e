// SPDX-License-Identifier: GPL-2.0
/* Short functions of an order in rdi and an item in rsi, each with the field of one access. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/types/body.h"
#include "memloc/types/flow.h"
#include "assemble.h"
#include "suites.h"

#define START	0x400000

/* struct item { long price, count, tax; }; struct order { long id; order *next; item *items; } */
struct types {
	struct type_table	table;
	struct type		number, order, item;
	struct type_member	of_order[3], of_item[3];
};

static void types__init(struct types *t)
{
	*t = (struct types){
		.number = { &t->table, TYPE_INTEGER, .name = "long", .size = 8 },
		.order = { &t->table, TYPE_STRUCT, .name = "order", .size = 24,
			   .members = t->of_order, 3 },
		.item = { &t->table, TYPE_STRUCT, .name = "item", .size = 24,
			   .members = t->of_item, 3 },
		.of_order = { { "id", &t->number, 0, 8 }, { "next", NULL, 8, 8 },
			      { "items", NULL, 16, 8 } },
		.of_item = { { "price", &t->number, 0, 8 }, { "count", &t->number, 8, 8 },
			     { "tax", &t->number, 16, 8 } },
	};
	type_table__init(&t->table);
	t->of_order[1].type = type__pointer_to(&t->order);
	t->of_order[2].type = type__pointer_to(&t->item);
}

struct example {
	const char		*name;
	const struct snippet	*code;
	const char		*field;		/* NULL: it must have none */
	u32			is_case;	/* the offset that a jump table leads to, or 0 */
};

static bool example__holds(const struct example *example)
{
	struct var_location order = { LOCATION_POINTER, GPR_DI },
			    item = { LOCATION_POINTER, GPR_SI };
	struct typed_accesses *accesses;
	struct types types;
	struct body body;
	const char *got;
	bool holds;

	types__init(&types);
	order.pos.type = &types.order;
	item.pos.type = &types.item;
	body__init(&body, snippet__cfg(example->code, START), START);
	if (example->is_case)
		cfg__add_target(body.cfg, START + example->is_case);
	body__add_location(&body, &order, START, START + 1);
	body__add_location(&body, &item, START, START + 1);
	accesses = body__follow_types(&body);

	got = field__name(typed_accesses__find(accesses, START + example->code->sampled,
					       /*is_after=*/false, /*is_store=*/false).field);
	holds = !strcmp(got ?: "", example->field ?: "");
	if (!holds)
		pr_debug("%s: %s\n", example->name, got ?: "no field");
	free(accesses);
	body__exit(&body);
	type_table__exit(&types.table);
	return holds;
}

static int test__memloc_type_tracking(struct test_suite *test __maybe_unused,
				      int subtest __maybe_unused)
{
	const struct example examples[] = {
		{ "an argument", ASSEMBLE(HERE "mov rax, [rdi + 8]"), "order.next" },
		{ "no argument", ASSEMBLE(HERE "mov rax, [rdx + 8]") },
		{ "a copy", ASSEMBLE("lea rbx, [rsi + 8];" HERE "mov rax, [rbx + 8]"), "item.tax" },
		{ "half of a pointer", ASSEMBLE("mov ebx, esi;" HERE "mov rax, [rbx]") },
		{ "a loaded pointer", ASSEMBLE("mov rax, [rdi + 16];" HERE "mov rax, [rax + 8]"),
		  "item.count" },
		{ "an index", ASSEMBLE("lea rax, [rdx + rdx * 2];" HERE "mov rax, [rsi + rax * 8]"),
		  "item.price" },
		{ "an index by shifts",
		  ASSEMBLE("mov rax, rdx; shl rax, 2; sub rax, rdx;" HERE
			   "mov rax, [rsi + rax * 8 + 16]"),
		  "item.tax" },
		{ "an index of another size", ASSEMBLE(HERE "mov rax, [rsi + rdx * 8]") },
		{ "a sweep", ASSEMBLE("2:" HERE "add rax, [rsi + 8]; add rsi, 24; jne 2b"),
		  "item.count" },
		{ "a list", ASSEMBLE("2:" HERE "add rax, [rdi]; mov rdi, [rdi + 8]; jne 2b"),
		  "order.id" },
		{ "a spill",
		  ASSEMBLE("push rdi; push rsi; mov rax, [rsp + 8];" HERE "mov rax, [rax]"),
		  "order.id" },
		{ "a spill that is overwritten",
		  ASSEMBLE("push rdi; mov [rsp + 4], edx; pop rax;" HERE "mov rax, [rax]") },
		{ "kept over a call", ASSEMBLE("mov rbx, rsi; call rcx;" HERE "mov rax, [rbx]"),
		  "item.price" },
		{ "lost in a call", ASSEMBLE("mov rax, rsi; call rcx;" HERE "mov rax, [rax]") },
		{ "a pointer or null", ASSEMBLE("je 2f; xor edi, edi; 2:" HERE "mov rax, [rdi]"),
		  "order.id" },
		{ "one of two types, which start alike",
		  ASSEMBLE("je 2f; mov rdi, rsi; 2:" HERE "mov rax, [rdi]"), "long" },
		{ "learnt from a later store",
		  ASSEMBLE(HERE "mov rax, [rdx + 8]; mov [rdi + 16], rdx"), "item.count" },
		{ "a case of a switch", ASSEMBLE("jmp rax; ret;" HERE "mov rax, [rsi]"),
		  "item.price" },
		{ "a case that another runs into",
		  ASSEMBLE("jmp rax; mov rdi, rsi;" HERE "mov rax, [rdi]"), "long", 5 },
	};
	int result = TEST_OK;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		if (!example__holds(&examples[i]))
			result = TEST_FAIL;
	}
	return result;
}

DEFINE_SUITE("memloc: types through registers", memloc_type_tracking);
