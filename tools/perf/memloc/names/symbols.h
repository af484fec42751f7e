/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SYMBOLS_H
#define __PERF_MEMLOC_SYMBOLS_H

#include "memloc/model/place.h"

struct machine;
struct symbol;

/* The variable at @position of @object, or NULL. @offset gets the position within it. */
struct symbol *variable_at(struct machine *machine, const struct object *object, u64 position,
			   u64 *offset);

/* NULL if it is unknown. It lives as long as the map. For names and lines, see frames.h. */
struct symbol *instruction__function(struct instruction instruction);

#endif /* __PERF_MEMLOC_SYMBOLS_H */
