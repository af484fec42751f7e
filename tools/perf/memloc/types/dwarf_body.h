/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DWARF_BODY_H
#define __PERF_MEMLOC_DWARF_BODY_H

#include "memloc/types/body.h"
#include "memloc/types/dwarf_types.h"

/* Fills in @body from a DW_TAG_subprogram. Check @body->failed after it. */
void dwarf_body__read(Dwarf_Die subprogram, struct dwarf_types *types, struct body *body);

#endif /* __PERF_MEMLOC_DWARF_BODY_H */
