/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ORIGINS_H
#define __PERF_MEMLOC_ORIGINS_H

#include "memloc/types/abstract_value.h"
#include "memloc/types/body.h"

/**
 * struct origin - A value that enters a function with no type.
 * @learnt: What later code takes it for. Its kind is ABSVAL_NOTHING until some does.
 * @is_missed: An access through it has no type.
 * @is_returned: The function returns it as it is.
 */
struct origin {
	struct absval	learnt;
	bool		is_missed, is_returned;
};

/**
 * struct origins - Those of a function: one for each register, then one for each instruction.
 * @body: The function.
 * @is_applied: The values now enter with the types that were learnt.
 * @entries: The origins. The first is unused.
 */
struct origins {
	const struct body	*body;
	bool			is_applied;
	struct origin		entries[];
};

/* The caller frees the result. */
struct origins *origins__new(const struct body *body);

/* What the caller passed in @reg; and the untyped value that @at loads or gets from a call. */
struct absval origins__argument(const struct origins *origins, int reg);
struct absval origins__result(const struct origins *origins, const struct cfg_node *at);
/* What the code takes that value to point to the start of, or NULL. */
struct type *origins__result_type(const struct origins *origins, const struct cfg_node *at);
bool origins__is_returned(const struct origins *origins, const struct cfg_node *at);

/* @value, which may have a lineage, has turned out to point to @pos. */
void origins__learn(struct origins *origins, const struct absval *value,
		    const struct typed_offset *pos);
/* The function returns @value. */
void origins__return(struct origins *origins, const struct absval *value);
/* An access through @value has no type. */
void origins__miss(struct origins *origins, const struct absval *value);
/* Applies what has been learnt from now on. Returns whether that helps any access. */
bool origins__apply(struct origins *origins);

#endif /* __PERF_MEMLOC_ORIGINS_H */
