/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TYPED_ACCESS_H
#define __PERF_MEMLOC_TYPED_ACCESS_H

#include "memloc/types/field.h"

struct pointer_name;

/**
 * struct typed_access - What one memory operand of an instruction accesses.
 * @address: The instruction's.
 * @field: What it accesses, or why that is unknown.
 * @name: The variable or member that leads there, or NULL.
 * @length: The instruction's, or 0 if the next one can also be reached by a jump.
 * @size: How many bytes it accesses.
 * @is_store: It writes them.
 * @is_global: The type is that of the variable at a constant address in the code.
 * @may_be_merged: The code is Rust's, and is used in several places.
 * @is_merged: It has turned out to stand for several functions.
 * @offset: Where in @field->type the access starts.
 * @alignment: A real access starts @offset bytes after a multiple of this.
 * @result: For a call, the struct that the code takes its result to point to, or NULL.
 * @returns_result: For a call, the function returns that result in turn, as xmalloc() does.
 * @samples: Points to the count of the samples on this instruction, or is NULL.
 */
struct typed_access {
	u64		address;
	struct field	*field;
	const struct pointer_name *name;
	u8		length, size;
	bool		is_store, is_global, may_be_merged, is_merged;
	u32		alignment;
	s64		offset;
	struct type	*result;
	bool		returns_result;
	u64		*samples;
};

static inline struct typed_access typed_access__unknown(enum untyped reason)
{
	return (struct typed_access){ .field = field__untyped(reason) };
}

/* A function's accesses, by address. */
struct typed_accesses {
	size_t			nr;
	bool			knows_callers;
	struct counted_access {
		struct typed_access	access;
		u64			samples;
	}			entries[];
};

/* Sets the field, offset and alignment of an access whose size is set. */
void typed_access__fill(struct typed_access *access, const struct member_path *path,
			const struct field *via);

/*
 * The access of the instruction at @address; with @is_after, of the one that ran
 * before it. @is_store picks one of two memory operands.
 */
struct typed_access typed_accesses__find(struct typed_accesses *accesses, u64 address,
					 bool is_after, bool is_store);

/* The access of the call that @address is a byte of, or NULL. */
const struct typed_access *typed_accesses__call(struct typed_accesses *accesses, u64 address);

/* Adds each sampled access to the @alongside of the fields that the code around it uses. */
void typed_accesses__credit_neighbours(const struct typed_accesses *accesses);

#endif /* __PERF_MEMLOC_TYPED_ACCESS_H */
