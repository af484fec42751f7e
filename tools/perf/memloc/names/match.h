/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MATCH_H
#define __PERF_MEMLOC_MATCH_H

/* Compares a name with a list of words, which ends in NULL. */
#include <string.h>
#include <linux/string.h>

static inline bool equals_any(const char *name, const char * const *words)
{
	while (*words && strcmp(name, *words))
		words++;
	return *words;
}

static inline bool starts_with_any(const char *name, const char * const *words)
{
	while (*words && !strstarts(name, *words))
		words++;
	return *words;
}

static inline bool contains_any(const char *name, const char * const *words)
{
	while (*words && !strstr(name, *words))
		words++;
	return *words;
}

#endif /* __PERF_MEMLOC_MATCH_H */
