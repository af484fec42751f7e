// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a return address from a pointer to a function, and from a number that happens to lie
 * in the code. A stack can hold a thousand of those, so code is searched a page at a time.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/zalloc.h>
#include "memloc/model/space.h"
#include "memloc/sampler/elf_reader.h"
#include "memloc/sampler/remote.h"
#include "memloc/sampler/returns.h"

#define CACHE_BITS	11
#define CODE_PAGE	SZ_4K
/* Without its prefixes. */
#define LONGEST_CALL	7

/**
 * struct return_page - A page of a process's code.
 * @addr: Its address.
 * @space: The id of the process's space.
 * @mapped: The time of the record of its mapping.
 * @round: The round in which it was read.
 * @ends_call: A bit for each byte that may be the last of a call.
 */
struct return_page {
	u64 addr, space, mapped, round;
	DECLARE_BITMAP(ends_call, CODE_PAGE);
};

void returns__exit(struct returns *returns)
{
	zfree(&returns->pages);
}

/* The length of the "call rel32" or "call r/m" at @code, or 0 if it is neither. */
static unsigned int call_length(const u8 *code)
{
	unsigned int mod = code[1] >> 6, has_sib = (code[1] & 7) == 4;

	if (code[0] == 0xe8)
		return 5;
	if (code[0] != 0xff || (code[1] & 0x38) != 0x10)
		return 0;
	if (mod == 3)
		return 2;
	return 2 + has_sib + (mod == 1 ? 1 : mod == 2 || (code[1 + has_sib] & 7) == 5 ? 4 : 0);
}

/* The file outlives a short process. */
static void read_code(struct remote *remote, const struct mapping *mapping, u64 addr, u8 *code,
		      size_t size)
{
	u64 offset = mapping__offset(mapping, addr);
	const GElf_Phdr *segment;
	struct elf_reader reader;

	if (remote__read(remote, addr, code, size) ||
	    !elf_reader__open(&reader, mapping->backing, remote->tid))
		return;
	/* A segment need not start with its page. */
	segment = elf_reader__code_at_offset(&reader, offset) ?:
		  elf_reader__code_at_offset(&reader, offset + size - 1);
	if (segment) {
		size_t skipped = segment->p_offset > offset ? segment->p_offset - offset : 0;

		elf_reader__read(&reader, offset + skipped - segment->p_offset + segment->p_vaddr,
				 code + skipped, size - skipped);
	}
	elf_reader__close(&reader);
}

static void return_page__read(struct return_page *page, struct remote *remote,
			      const struct mapping *mapping, u64 addr)
{
	u8 bytes[LONGEST_CALL + CODE_PAGE + LONGEST_CALL] = {}, *code = bytes + LONGEST_CALL;
	int before = addr > mapping->start ? LONGEST_CALL : 0;

	*page = (struct return_page){ addr, remote->space->id, mapping->backing->time,
				      .round = remote->round };
	read_code(remote, mapping, addr - before, code - before, before + CODE_PAGE);
	for (int at = -before; at < CODE_PAGE; at++) {
		int length = call_length(code + at), last = at + length - 1;

		if (length && last >= 0 && last < CODE_PAGE)
			__set_bit(last, page->ends_call);
	}
}

bool returns__has(struct returns *returns, struct remote *remote, u64 addr)
{
	const struct mapping *mapping = space__find(remote->space, addr - 1);
	u64 start = round_down(addr - 1, CODE_PAGE), last = addr - 1 - start;
	struct return_page *page;

	if (!mapping || !(mapping->backing->prot & PROT_EXEC))
		return false;
	returns->pages = returns->pages ?: calloc(1 << CACHE_BITS, sizeof(*page));
	if (!returns->pages)
		return false;

	page = &returns->pages[hash_64(start ^ remote->space->id << 40, CACHE_BITS)];
	/* A JIT compiler adds calls to pages that it has. */
	if (page->addr != start || page->space != remote->space->id ||
	    page->mapped != mapping->backing->time ||
	    (!test_bit(last, page->ends_call) && page->round != remote->round &&
	     (!backing__is_file(mapping->backing) || (mapping->backing->flags & MAP_SHARED))))
		return_page__read(page, remote, mapping, start);
	return test_bit(last, page->ends_call);
}
