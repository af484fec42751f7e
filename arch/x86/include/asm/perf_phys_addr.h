/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_PERF_PHYS_ADDR_H
#define _ASM_X86_PERF_PHYS_ADDR_H

#include <linux/mm.h>
#include <asm/sections.h>

/**
 * struct perf_page - what a page-table walk found at an address
 * @phys: The physical address, with its offset in the page.
 * @size: The size of the page in bytes. It is 0, like the other fields, if
 *	nothing is mapped there.
 * @may_be_secret: The page is small and has a struct page, as the pages of
 *	memfd_secret() do.
 */
struct perf_page {
	u64	phys;
	u32	size;
	bool	may_be_secret;
};

#define PERF_NO_PAGE ((struct perf_page) {})

/* Is virt_to_phys() right for @addr? */
static inline bool perf_arch_addr_is_linear(unsigned long addr)
{
#ifdef CONFIG_X86_64
	/* virt_addr_valid() also accepts the unmapped space around the image. */
	if (addr >= __START_KERNEL_map)
		return addr >= (unsigned long)_text && addr < (unsigned long)_end;
#else
	/* virt_addr_valid() also accepts pkmap and its neighbours. */
	if (addr >= (unsigned long)high_memory)
		return false;
#endif
	return virt_addr_valid((void *)addr);
}

struct perf_page perf_arch_walk_user(unsigned long addr);
struct perf_page perf_arch_walk_kernel(unsigned long addr);
u64 perf_arch_kernel_page_size(unsigned long addr);

#endif /* _ASM_X86_PERF_PHYS_ADDR_H */
