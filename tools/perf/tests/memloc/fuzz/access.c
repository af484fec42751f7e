// SPDX-License-Identifier: GPL-2.0
/* From any code and registers to the access that a thread waited for. */
#include <string.h>
#include <linux/kernel.h>

#include "memloc/code/jump_tables.h"
#include "memloc/sampler/x86/plan.h"
#include "fuzz.h"

/* The input starts with this, and goes on with the code. */
struct setting {
	u64 gpr[NR_GPRS];
	u64 flags, base;
	u16 ip;
	u8 aligned, store;
};

/* The memory that tables and pointers are read from is the code, over and over. */
static size_t read_code(void *context, u64 addr, void *buf, size_t size)
{
	const struct cfg *cfg = context;

	size = min_t(size_t, size, cfg->ranges->size - addr % cfg->ranges->size);
	memcpy(buf, cfg->ranges->bytes + addr % cfg->ranges->size, size);
	return size;
}

static bool load(void *cfg, u64 addr, void *value, size_t size)
{
	return read_code(cfg, addr, value, size) == size;
}

int fuzz__access(const u8 *data, size_t size)
{
	struct evaluation evaluation;
	struct surroundings around;
	const struct rule *rule;
	struct cfg *cfg;
	struct setting setting;
	struct plan *plan;
	struct registers regs;
	u32 offset;

	if (size <= sizeof(setting))
		return 0;
	memcpy(&setting, data, sizeof(setting));
	size -= sizeof(setting);
	offset = setting.ip % size;
	setting.base >>= 16;

	cfg = cfg__new(&(struct code_range){ 0, size, data + sizeof(setting) }, 1,
		       setting.aligned & 1);
	must(cfg);
	around = (struct surroundings){
		setting.base, setting.base / 2, setting.base + 2 * size, read_code, cfg,
	};
	cfg__follow_tables(cfg, &around);
	cfg__scan_nearby(cfg, &around);
	plan = plan__new(cfg, offset);
	must(plan && plan->first <= offset && offset < plan->end && plan->end <= size);

	memcpy(regs.input, setting.gpr, sizeof(setting.gpr));
	regs.input[INPUT_FLAGS] = setting.flags;
	regs.input[INPUT_IP] = setting.base + offset;
	regs.input[INPUT_PREFERS_STORE] = setting.store & 1;
	rule = plan__choose(plan, &regs, &evaluation);

	evaluation__value(&evaluation, plan->fault.addr);
	evaluation__value(&evaluation, rule->base);

	/* Only a reload may read memory: for the others that would crash here. */
	if (rule->how == TIMER_ADDR_RELOADED) {
		evaluation.load = load;
		evaluation.context = cfg;
	}
	evaluation__value(&evaluation, rule->addr);
	evaluation__value(&evaluation, rule->proof);
	evaluation.load = load;
	evaluation.context = cfg;
	evaluation__value(&evaluation, rule->step);

	must(rule->how > TIMER_ADDR_NOT_OURS && rule->how < TIMER_ADDR_MAX);
	must(timer_addr__has_address(rule->how) ? rule->op && rule->addr : !rule->addr);
	must((rule->how == TIMER_ADDR_RELOADED) == (rule->proof != TERM_UNKNOWN));
	must(offset + rule->distance < size);
	plan__put(plan);
	cfg__delete(cfg);
	return 0;
}
