// SPDX-License-Identifier: GPL-2.0
/* From any code and registers to the access that a thread waited for. */
#include <string.h>
#include <linux/perf_event.h>

#include "memloc/sampler/x86/stop.h"
#include "fuzz.h"

/* The input starts with this, and goes on with the code. */
struct setting {
	struct x86_state state;
	u64 base;
	u16 ip;
	u8 aligned, store;
};

int fuzz__access(const u8 *data, size_t size)
{
	struct routine *routine;
	struct setting setting;
	struct timer_access access;
	struct stop stop;

	if (size <= sizeof(setting))
		return 0;
	memcpy(&setting, data, sizeof(setting));
	size -= sizeof(setting);

	routine = routine__new(data + sizeof(setting), size, setting.aligned & 1);
	must(routine);
	stop = (struct stop) {
		.routine = routine,
		.base = setting.base,
		.ip = setting.base + setting.ip % size,
		.state = setting.state,
		.prefer = setting.store & 1 ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD,
	};
	access = stop__access(&stop);

	must(access.how > TIMER_ADDR_NOT_OURS && access.how < TIMER_ADDR_MAX);
	must(access.how < TIMER_ADDR_NO_OPERAND ? access.op : !access.addr);
	must(access.ip - stop.base < size);
	routine__delete(routine);
	return 0;
}
