/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SEARCH_H
#define __PERF_MEMLOC_SEARCH_H

#include <stddef.h>

/*
 * A binary search that, unlike bsearch(), also places a key between two entries.
 * @condition is an expression of the index @i that holds for the first entries of
 * a sorted array of @nr, and for none after them. The result is how many they are.
 */
#define count_leading(i, nr, condition) ({		\
	size_t __low = 0, __high = (nr);		\
							\
	while (__low < __high) {			\
		size_t i = (__low + __high) / 2;	\
							\
		if (condition)				\
			__low = i + 1;			\
		else					\
			__high = i;			\
	}						\
	__low;						\
})

#endif /* __PERF_MEMLOC_SEARCH_H */
