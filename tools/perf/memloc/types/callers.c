// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a function's callers without decoding the whole binary: whatever looks like a call
 * or an address is indexed. One too many only costs time, or the types of some arguments.
 */
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/sizes.h>
#include "memloc/code/x86/arch.h"
#include "memloc/model/search.h"
#include "memloc/types/callers.h"

#define MAX_CODE	SZ_16M
#define SHORT_JUMP	128
/* In place of a caller: the address is in data, or is taken. */
#define ESCAPES		UINT32_MAX

/* The addresses in @uses count from @start, and @size bytes from there hold all the code. */
struct call_index {
	u64		start, size;
	size_t		nr, room;
	struct code_use {
		u32	to, from;
	}		uses[];
};

static int code_use__cmp(const void *a, const void *b)
{
	const struct code_use *x = a, *y = b;

	return x->to != y->to ? (x->to > y->to) - (x->to < y->to) :
				(x->from > y->from) - (x->from < y->from);
}

static void call_index__add(struct call_index *index, u64 to, u32 from)
{
	if (to - index->start < index->size && index->nr < index->room)
		index->uses[index->nr++] = (struct code_use){ to - index->start, from };
}

static void call_index__scan(struct call_index *index, const GElf_Shdr *section, const u8 *bytes,
			     size_t size, bool is_absolute)
{
	s32 distance;
	u64 word;

	/* Tables of pointers, relocations and exported symbols all have the address in a word. */
	if (!(section->sh_flags & SHF_EXECINSTR)) {
		for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
			memcpy(&word, bytes + at, sizeof(word));
			call_index__add(index, word, ESCAPES);
		}
		return;
	}
	for (size_t at = 2; at + sizeof(distance) <= size; at++) {
		u64 here = section->sh_addr + at;

		memcpy(&distance, bytes + at, sizeof(distance));
		word = here + sizeof(distance) + distance;
		if (arch__precedes_distance(bytes + at))
			call_index__add(index, word, here - index->start);
		else if (arch__precedes_address(bytes + at))
			call_index__add(index, word, ESCAPES);
		else if (is_absolute)
			call_index__add(index, (u32)distance, ESCAPES);
	}
}

static Elf_Scn *next_loaded(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
		if ((header->sh_flags & SHF_ALLOC) && header->sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

struct call_index *call_index__new(struct debug_file *file)
{
	u64 start = UINT64_MAX, end = 0;
	struct call_index *index;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Ehdr elf;

	while ((section = next_loaded(file->elf, section, &header))) {
		if (header.sh_flags & SHF_EXECINSTR) {
			start = header.sh_addr < start ? header.sh_addr : start;
			end = header.sh_addr + header.sh_size;
		}
	}
	if (!gelf_getehdr(file->elf, &elf) || elf.e_type == ET_REL || end - start > MAX_CODE)
		return NULL;
	index = malloc(sizeof(*index) + (end - start) * sizeof(*index->uses));
	if (!index)
		return NULL;
	*index = (struct call_index){ .start = start, .size = end - start, .room = end - start };

	while ((section = next_loaded(file->elf, section, &header))) {
		Elf_Data *data = elf_rawdata(section, NULL);

		if (data && data->d_buf)
			call_index__scan(index, &header, data->d_buf, data->d_size,
					 elf.e_type == ET_EXEC);
	}
	qsort(index->uses, index->nr, sizeof(*index->uses), code_use__cmp);
	return index;
}

static void callers__add(struct callers *callers, struct debug_file *file, u64 address)
{
	Dwarf_Die function;

	if (!debug_file__function(file, address, &function)) {
		callers->are_all = false;
		return;
	}
	for (int i = 0; i < callers->nr; i++) {
		if (callers->functions[i].addr == function.addr)
			return;
	}
	if (callers->nr < MAX_CALLERS)
		callers->functions[callers->nr++] = function;
	else
		callers->are_all = false;
}

struct callers call_index__find(const struct call_index *index, struct debug_file *file, u64 entry)
{
	struct callers callers = { .are_all = index->nr < index->room };
	u64 to = entry - index->start;
	size_t size;

	for (size_t i = count_leading(n, index->nr, index->uses[n].to < to);
	     i < index->nr && index->uses[i].to == to; i++, callers.nr_uses++) {
		if (index->uses[i].from == ESCAPES)
			callers.are_all = false;
		else if (callers.are_all || callers.nr < MAX_CALLERS)
			callers__add(&callers, file, index->start + index->uses[i].from);
	}
	/* A tail call from a neighbour. */
	for (u64 at = entry - SHORT_JUMP; at != entry + SHORT_JUMP; at++) {
		const u8 *bytes = debug_file__bytes(file, at - 1, &size);

		if (bytes && size > 1 && arch__precedes_short_distance(bytes + 1) &&
		    at + 1 + (s8)bytes[1] == entry)
			callers__add(&callers, file, at);
	}
	return callers;
}
