// SPDX-License-Identifier: GPL-2.0
/*
 * Even a stripped binary has an unwind table. It says where functions start, which
 * of them are the cold parts of others, and where exceptions land. libdw reads
 * neither the index nor the landing pads for its callers.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/code/cfg.h"
#include "memloc/sampler/eh_frame.h"
#include "memloc/sampler/elf_reader.h"

/* .eh_frame_hdr as all linkers write it. Offsets count from its own address. */
struct eh_index {
	u8	version, frame_encoding, count_encoding, entry_encoding;
	s32	frame;
	u32	count;
	struct {
		s32 function, entry;
	} entries[];
};

struct eh_index *eh_index__read(const struct elf_reader *reader)
{
	size_t size = reader->eh_frame_hdr.p_filesz;
	struct eh_index *index = size < sizeof(*index) ? NULL : malloc(size);

	if (!index || elf_reader__read(reader, reader->eh_frame_hdr.p_vaddr, index, size) != size ||
	    index->version != 1 || (index->frame_encoding & 7) != DW_EH_PE_udata4 ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    index->count > (size - sizeof(*index)) / sizeof(index->entries[0])) {
		free(index);
		return NULL;
	}
	return index;
}

void eh_index__narrow(const struct eh_index *index, const struct elf_reader *reader, u64 addr,
		      struct extent *extent)
{
	u64 origin = reader->eh_frame_hdr.p_vaddr;
	u32 low = 0, high = index ? index->count : 0;

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		u64 function = origin + index->entries[middle].function;

		if (function > addr) {
			extent->end = min(extent->end, function);
			high = middle;
			continue;
		}
		if (function >= extent->start) {
			extent->start = function;
			extent->entry = origin + index->entries[middle].entry;
		}
		low = middle + 1;
	}
}

/**
 * struct field_reader - Reads one field of a table after the other.
 * @reader: The file.
 * @addr: The address of the next field.
 * @failed: A field was cut off, or has an encoding that compilers do not use here.
 * @start: The address of the first byte of @buffer.
 * @size: How many bytes @buffer holds.
 * @buffer: What was read last.
 */
struct field_reader {
	const struct elf_reader	*reader;
	u64			addr;
	bool			failed;
	u64			start;
	size_t			size;
	u8			buffer[256];
};

static u8 field_reader__byte(struct field_reader *cursor)
{
	if (cursor->addr - cursor->start >= cursor->size) {
		cursor->start = cursor->addr;
		cursor->size = elf_reader__read(cursor->reader, cursor->addr, cursor->buffer,
						sizeof(cursor->buffer));
	}
	cursor->failed |= !cursor->size;
	return cursor->failed ? 0 : cursor->buffer[cursor->addr++ - cursor->start];
}

/* @encoding is a DW_EH_PE_* value. */
static u64 field_reader__number(struct field_reader *cursor, u8 encoding)
{
	u64 origin = (encoding & 0x70) == DW_EH_PE_pcrel ? cursor->addr : 0, value = 0;
	u8 format = encoding & 7, byte = 0x80;

	if (format == DW_EH_PE_uleb128) {
		for (int shift = 0; (byte & 0x80) && shift < 64; shift += 7) {
			byte = field_reader__byte(cursor);
			value |= (u64)(byte & 0x7f) << shift;
		}
		return value;
	}
	cursor->failed |= format == DW_EH_PE_udata2 || format > DW_EH_PE_udata8;
	for (int shift = 0; shift < (format == DW_EH_PE_udata4 ? 32 : 64); shift += 8)
		value |= (u64)field_reader__byte(cursor) << shift;
	if ((encoding & 15) == DW_EH_PE_sdata4)
		value = (s32)value;
	return value ? origin + value : 0;
}

/* What the entries that share a CIE use for their own addresses, and for their LSDA's. */
struct encodings {
	u8 address, lsda;
};

static bool read_cie(const struct elf_reader *reader, u64 addr, struct encodings *encodings)
{
	/* Its length, id and version come first. */
	struct field_reader cie = { .reader = reader, .addr = addr + 9 };
	char letters[8] = {};

	for (size_t i = 0; i < sizeof(letters) - 1 && (!i || letters[i - 1]); i++)
		letters[i] = field_reader__byte(&cie);
	/* Two alignments, the return address's column, and the length of what follows. */
	for (int i = 0; i < 4; i++)
		field_reader__number(&cie, DW_EH_PE_uleb128);

	*encodings = (struct encodings){ DW_EH_PE_absptr, DW_EH_PE_omit };
	for (const char *letter = letters + 1; *letter; letter++) {
		if (*letter == 'P')
			field_reader__number(&cie, field_reader__byte(&cie));
		if (*letter == 'L')
			encodings->lsda = field_reader__byte(&cie);
		if (*letter == 'R')
			encodings->address = field_reader__byte(&cie);
	}
	return letters[0] == 'z' && !cie.failed;
}

struct unwind_entry extent__read_entry(const struct extent *extent, const struct elf_reader *reader)
{
	struct field_reader fde = { .reader = reader, .addr = extent->entry };
	struct unwind_entry entry = {};
	struct encodings encodings;
	u64 end, cie, rules;
	u8 rule;

	if (!extent->entry)
		return entry;
	end = extent->entry + 4 + field_reader__number(&fde, DW_EH_PE_udata4);
	cie = extent->entry + 4 - field_reader__number(&fde, DW_EH_PE_udata4);
	if (!read_cie(reader, cie, &encodings))
		return entry;

	/* The function's start is known from the index. */
	field_reader__number(&fde, encodings.address);
	entry.size =
		min(field_reader__number(&fde, encodings.address & 7), extent->end - extent->start);
	rules = field_reader__number(&fde, DW_EH_PE_uleb128);
	rules += fde.addr;
	if (encodings.lsda != DW_EH_PE_omit)
		entry.lsda = field_reader__number(&fde, encodings.lsda);

	/* A function that is called has to run an instruction before its frame changes. */
	fde.addr = rules;
	rule = rules < end ? field_reader__byte(&fde) : DW_CFA_nop;
	entry.mid_frame = rule == DW_CFA_def_cfa || rule == DW_CFA_def_cfa_offset ||
			  rule == DW_CFA_def_cfa_register || rule == DW_CFA_def_cfa_expression;
	return fde.failed ? (struct unwind_entry){} : entry;
}

/* The LSDA lists the function's calls, each with where an exception from it lands. */
void unwind_entry__add_landing_pads(const struct unwind_entry *entry,
				    const struct elf_reader *reader, u64 function,
				    struct cfg *cfg, u64 base)
{
	struct field_reader lsda = { .reader = reader, .addr = entry->lsda };
	u64 origin = function, end;
	u8 encoding;

	if (!entry->lsda)
		return;
	encoding = field_reader__byte(&lsda);
	if (encoding != DW_EH_PE_omit)
		origin = field_reader__number(&lsda, encoding);
	if (field_reader__byte(&lsda) != DW_EH_PE_omit)
		field_reader__number(&lsda, DW_EH_PE_uleb128);
	encoding = field_reader__byte(&lsda);
	end = field_reader__number(&lsda, DW_EH_PE_uleb128);
	end += lsda.addr;

	while (lsda.addr < end && !lsda.failed) {
		u64 pad;

		/* The call's start and length, its pad, and what is done there. */
		field_reader__number(&lsda, encoding);
		field_reader__number(&lsda, encoding);
		pad = field_reader__number(&lsda, encoding);
		field_reader__number(&lsda, DW_EH_PE_uleb128);
		if (pad)
			cfg__add_target(cfg, origin + pad - base);
	}
	cfg->open |= lsda.failed;
}
