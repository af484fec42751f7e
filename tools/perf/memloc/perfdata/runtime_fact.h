/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNTIME_FACT_H
#define __PERF_MEMLOC_RUNTIME_FACT_H

/*
 * What only a language's runtime knows of its process. Each of these facts holds from its
 * time until the process executes another program. The writers append to @out, and return
 * as fact__write() does.
 */

#include <stddef.h>
#include <linux/types.h>

struct strbuf;

/* The most functions, one inlined in the other, that a FACT_JIT_LINES has. */
#define MAX_JIT_FRAMES	16

/**
 * struct jit_frame - One of the functions that a generated instruction is part of.
 * @function: Its name.
 * @file: Its source file, or NULL.
 * @line: The line in that file, or 0.
 */
struct jit_frame {
	const char	*function, *file;
	u32		line;
};

/* The process runs on the runtime of this @name, as in struct runtime. */
int runtime_fact__write(struct strbuf *out, u32 pid, u64 time, const char *name);

/*
 * The addresses from @start to @end belong to the heap that the collector manages. A process
 * has one such heap, in any number of parts. The first part gives the @name: "Java heap".
 */
int managed_heap_fact__write(struct strbuf *out, u32 pid, u64 time, u64 start, u64 end,
			     const char *name);

/* The generated code from @start to @end is the function @name, in place of any before it. */
int jit_symbol_fact__write(struct strbuf *out, u32 pid, u64 time, u64 start, u64 end,
			   const char *name);

/*
 * The generated instruction at @ip is part of @nr functions: first the one that was compiled,
 * and then each that is inlined there. It follows the symbol's fact, and ends with that symbol.
 */
int jit_lines_fact__write(struct strbuf *out, u32 pid, u64 time, u64 ip,
			  const struct jit_frame *frames, size_t nr);

/* The @size bytes at @start have the generated instruction at @ip, and the loop around it. */
int jit_code_fact__write(struct strbuf *out, u32 pid, u64 time, u64 ip, u64 start,
			 const u8 *bytes, size_t size);

#endif /* __PERF_MEMLOC_RUNTIME_FACT_H */
