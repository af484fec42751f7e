// SPDX-License-Identifier: GPL-2.0
/* The numbers of each fact are its writer's addresses, in order. Its bytes are the rest. */
#include <string.h>
#include <linux/kernel.h>
#include "util/strbuf.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/runtime_fact.h"

/* Names come from the profiled process. Longer ones are cut. */
#define MAX_NAME	1024

static int write_named(struct strbuf *out, enum fact_kind kind, u32 pid, u64 time,
		       const u64 *numbers, size_t nr, const char *name)
{
	return fact__write(&(struct fact){ kind, pid, time, numbers, nr * sizeof(u64), name,
					   strnlen(name, MAX_NAME) }, out);
}

int runtime_fact__write(struct strbuf *out, u32 pid, u64 time, const char *name)
{
	return write_named(out, FACT_RUNTIME, pid, time, NULL, 0, name);
}

int managed_heap_fact__write(struct strbuf *out, u32 pid, u64 time, u64 start, u64 end,
			     const char *name)
{
	return write_named(out, FACT_MANAGED_HEAP, pid, time, (u64[]){ start, end }, 2, name);
}

int jit_symbol_fact__write(struct strbuf *out, u32 pid, u64 time, u64 start, u64 end,
			   const char *name)
{
	return write_named(out, FACT_JIT_SYMBOL, pid, time, (u64[]){ start, end }, 2, name);
}

/* Each frame has a number for its line, and two strings that end in a NUL. */
int jit_lines_fact__write(struct strbuf *out, u32 pid, u64 time, u64 ip,
			  const struct jit_frame *frames, size_t nr)
{
	u64 numbers[1 + MAX_JIT_FRAMES] = { ip };
	struct strbuf names = STRBUF_INIT;
	int err = 0;

	nr = min_t(size_t, nr, MAX_JIT_FRAMES);
	for (size_t i = 0; i < nr && !err; i++) {
		numbers[1 + i] = frames[i].line;
		err = strbuf_addf(&names, "%.*s%c%.*s%c", MAX_NAME, frames[i].function, 0,
				  MAX_NAME, frames[i].file ?: "", 0);
	}
	err = err ?: fact__write(&(struct fact){ FACT_JIT_LINES, pid, time, numbers,
						 (1 + nr) * sizeof(u64), names.buf, names.len },
				 out);
	strbuf_release(&names);
	return err;
}

int jit_code_fact__write(struct strbuf *out, u32 pid, u64 time, u64 ip, u64 start,
			 const u8 *bytes, size_t size)
{
	return fact__write(&(struct fact){ FACT_JIT_CODE, pid, time, (u64[]){ ip, start },
					   2 * sizeof(u64), bytes, size }, out);
}
