/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ELF_READER_H
#define __PERF_MEMLOC_ELF_READER_H

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <linux/types.h>

struct backing;

#define MAX_SEGMENTS	16

/**
 * struct elf_reader - Reads an ELF file by the addresses that it was linked for.
 * @fd: The file while it is open, and otherwise -1.
 * @stat: The file as it was when it was first opened.
 * @nr_segments: The number of @segments.
 * @segments: The segments that are loaded.
 * @eh_frame_hdr: The segment that indexes the unwind table. Its size is 0 if there is none.
 * @relocations: The address of the relocations that only add the load address.
 * @nr_relocations: Their number.
 *
 * An open file keeps its file system from being unmounted, so it is open only
 * while code that was not seen before is being read.
 */
struct elf_reader {
	int		fd;
	struct stat	stat;
	unsigned int	nr_segments;
	GElf_Phdr	segments[MAX_SEGMENTS];
	GElf_Phdr	eh_frame_hdr;
	u64		relocations;
	u64		nr_relocations;
};

/* Opens the file that thread @tid maps with @backing. Fails if that is not to be had. */
bool elf_reader__open(struct elf_reader *reader, const struct backing *backing, u32 tid);
/* Opens it again after elf_reader__close(). Also fails if it was written to since. */
bool elf_reader__reopen(struct elf_reader *reader, const struct backing *backing, u32 tid);
void elf_reader__close(struct elf_reader *reader);

/* The executable segment that holds the file offset @offset, or the address @addr; or NULL. */
const GElf_Phdr *elf_reader__code_at_offset(const struct elf_reader *reader, u64 offset);
const GElf_Phdr *elf_reader__code_at(const struct elf_reader *reader, u64 addr);

/* Reads up to @size bytes of one segment, and returns how many there were. */
size_t elf_reader__read(const struct elf_reader *reader, u64 addr, void *buf, size_t size);
/* The same, with the addresses that are left for the dynamic linker to fill in. */
size_t elf_reader__read_relocated(const struct elf_reader *reader, u64 addr, void *buf,
				  size_t size);

#endif /* __PERF_MEMLOC_ELF_READER_H */
