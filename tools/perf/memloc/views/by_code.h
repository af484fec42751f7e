/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BY_CODE_H
#define __PERF_MEMLOC_BY_CODE_H

#include "memloc/views/describe_field.h"

/**
 * struct data_key - What was accessed.
 * @object: The object, or NULL if it is unknown.
 * @variable: The variable in it, or NULL.
 * @site: Where its heap block was allocated, or NULL.
 */
struct data_key {
	const struct object	*object;
	const struct symbol	*variable;
	const struct alloc_site	*site;
};

struct data_use {
	struct member	member;
	struct data_key	key;
};

DECLARE_SET(data_uses, struct data_use);

/**
 * struct code_key - What a row is about.
 * @data: What stands for the data structure, unless the row is a summary's.
 * @binary: The binary that holds the code.
 * @function: The name of the function, if that tells the row from others.
 * @file: The source file, if it is known.
 * @where: The line in @file; or with neither @file nor @function, the instruction's address.
 */
struct code_key {
	u64		data;
	const void	*binary;
	const char	*function;
	const char	*file;
	u64		where;
};

/**
 * struct code_row - An instruction while samples are counted, and then a line.
 * @row: Its samples.
 * @key: What it is about.
 * @sets: The data and the fields that it accessed.
 * @busiest: The instruction that has the most samples.
 * @busiest_samples: How many that one has.
 * @block_offset: Where in their heap blocks all the samples of @busiest are, or NO_OFFSET.
 * @has_offset: Whether any of those has had an address.
 */
struct code_row {
	struct row			row;
	struct code_key			key;
	struct {
		struct data_uses	data;
		struct field_counts	fields;
	}				sets;
	struct instruction		busiest;
	u64				busiest_samples;
	u64				block_offset;
	bool				has_offset;
};

/* Counts @access in the row of @key. Returns 0 or -ENOMEM. */
int code_rows__count(struct rows *rows, struct code_key key, const struct access *access);
/* Appends the fields that say which data the row accesses. */
void code_row__describe_data(const struct grouping *grouping, const struct entry *entry,
			     struct value *out);

#endif /* __PERF_MEMLOC_BY_CODE_H */
