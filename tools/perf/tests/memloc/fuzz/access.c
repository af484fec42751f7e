// SPDX-License-Identifier: GPL-2.0
/* From any code and registers to the access that a thread waited for. */
#include <string.h>
#include <linux/kernel.h>

#include "memloc/code/jump_tables.h"
#include "memloc/sampler/x86/plan.h"
#include "fuzz.h"

/* The input starts with this, and goes on with the code. */
struct setting {
	u64 gpr[GPR_COUNT];
	u64 flags, base;
	u16 ip;
	u8 aligned, store;
};

/* The memory that tables and pointers are read from is the code, over and over. */
static size_t read_code(void *context, u64 addr, void *buf, size_t size)
{
	const struct routine *routine = context;

	size = min_t(size_t, size, routine->size - addr % routine->size);
	memcpy(buf, routine->bytes + addr % routine->size, size);
	return size;
}

static bool load(void *routine, u64 addr, void *value, size_t size)
{
	return read_code(routine, addr, value, size) == size;
}

int fuzz__access(const u8 *data, size_t size)
{
	struct evaluation evaluation;
	struct surroundings around;
	const struct rule *rule;
	struct routine *routine;
	struct setting setting;
	struct plan *plan;
	struct stop stop;
	u32 offset;

	if (size <= sizeof(setting))
		return 0;
	memcpy(&setting, data, sizeof(setting));
	size -= sizeof(setting);
	offset = setting.ip % size;
	setting.base >>= 16;

	routine = routine__new(data + sizeof(setting), size, setting.aligned & 1);
	must(routine);
	around = (struct surroundings){
		setting.base, setting.base / 2, setting.base + 2 * size, read_code, routine,
	};
	routine__follow_tables(routine, &around);
	routine__scan_nearby(routine, &around);
	plan = plan__new(routine, offset);
	must(plan && plan->first <= offset && offset < plan->end && plan->end <= size);

	memcpy(stop.input, setting.gpr, sizeof(setting.gpr));
	stop.input[STOP_FLAGS] = setting.flags;
	stop.input[STOP_IP] = setting.base + offset;
	stop.input[STOP_PREFERS_STORE] = setting.store & 1;
	rule = plan__choose(plan, &stop, &evaluation);

	evaluation__value(&evaluation, plan->fault.addr);

	/* Only a reload may read memory: for the others that would crash here. */
	if (rule->how == TIMER_ADDR_RELOADED) {
		evaluation.load = load;
		evaluation.context = routine;
	}
	evaluation__value(&evaluation, rule->addr);
	evaluation__value(&evaluation, rule->proof);

	must(rule->how > TIMER_ADDR_NOT_OURS && rule->how < TIMER_ADDR_MAX);
	must(timer_addr__has_address(rule->how) ? rule->op && rule->addr : !rule->addr);
	must((rule->how == TIMER_ADDR_RELOADED) == (rule->proof != TERM_UNKNOWN));
	must(offset + rule->distance < size);
	plan__put(plan);
	routine__delete(routine);
	return 0;
}
