// SPDX-License-Identifier: GPL-2.0
/* Reads the file behind a mapping of code as the loader would lay it out. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/vdso.h"
#include "memloc/code/mapped_file.h"
#include "memloc/model/space.h"
#include "memloc/perfdata/binary_fact.h"
#include "memloc/sampler/elf_reader.h"

#define MAX_DYNAMIC	256

/* Every 64-bit process has the same vDSO as ours. */
static int open_vdso(void)
{
	unsigned long address = getauxval(AT_SYSINFO_EHDR);
	const Elf64_Ehdr *vdso = (void *)address;
	int fd = vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

/* @old is the file as it was when it was first opened, or NULL the first time. */
static int open_backing(const struct backing *backing, u32 tid, const struct stat *old)
{
	struct perf_record_mmap2 record;
	int found, fd = -1;
	struct stat st;
	char path[32];

	if (!strcmp(backing->name, VDSO__MAP_NAME))
		return open_vdso();
	backing__to_record(backing, tid, 0, 0, &record);
	found = mapped_file__open(&record, /*spare_mounts=*/true);
	if (found < 0)
		return -1;

	/* Opening a device can have effects. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
	if (!fstat(found, &st) && S_ISREG(st.st_mode) && (!old || stat__same_contents(&st, old)))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(found);
	return fd;
}

static void elf_reader__find_relocations(struct elf_reader *reader, const GElf_Phdr *dynamic)
{
	Elf64_Dyn entries[MAX_DYNAMIC];
	size_t size = elf_reader__read(reader, dynamic->p_vaddr, entries, sizeof(entries));

	for (size_t i = 0; i < size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == DT_RELA)
			reader->relocations = entries[i].d_un.d_ptr;
		if (entries[i].d_tag == DT_RELACOUNT)
			reader->nr_relocations = entries[i].d_un.d_val;
	}
}

static void elf_reader__read_segments(struct elf_reader *reader)
{
	Elf *elf = elf_begin(reader->fd, ELF_C_READ, NULL);
	u64 file_size = reader->stat.st_size;
	GElf_Phdr phdr, dynamic = {};

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_offset > file_size || phdr.p_filesz > file_size - phdr.p_offset)
			continue;
		if (phdr.p_type == PT_GNU_EH_FRAME)
			reader->eh_frame_hdr = phdr;
		if (phdr.p_type == PT_DYNAMIC)
			dynamic = phdr;
		if (phdr.p_type == PT_LOAD && reader->nr_segments < MAX_SEGMENTS)
			reader->segments[reader->nr_segments++] = phdr;
	}
	elf_end(elf);
	if (dynamic.p_filesz)
		elf_reader__find_relocations(reader, &dynamic);
}

bool elf_reader__open(struct elf_reader *reader, const struct backing *backing, u32 tid)
{
	*reader = (struct elf_reader){ .fd = open_backing(backing, tid, NULL) };
	if (reader->fd >= 0 && !fstat(reader->fd, &reader->stat))
		elf_reader__read_segments(reader);
	if (!reader->nr_segments)
		elf_reader__close(reader);
	return reader->nr_segments;
}

bool elf_reader__reopen(struct elf_reader *reader, const struct backing *backing, u32 tid)
{
	reader->fd = open_backing(backing, tid, &reader->stat);
	return reader->fd >= 0;
}

void elf_reader__close(struct elf_reader *reader)
{
	if (reader->fd >= 0)
		close(reader->fd);
	reader->fd = -1;
}

#define elf_reader__for_each_segment(reader, segment) \
	for (const GElf_Phdr *segment = (reader)->segments; \
	     segment < (reader)->segments + (reader)->nr_segments; segment++)

static const GElf_Phdr *elf_reader__segment_at(const struct elf_reader *reader, u64 addr)
{
	elf_reader__for_each_segment(reader, segment) {
		if (addr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

const GElf_Phdr *elf_reader__code_at(const struct elf_reader *reader, u64 addr)
{
	const GElf_Phdr *segment = elf_reader__segment_at(reader, addr);

	return segment && (segment->p_flags & PF_X) ? segment : NULL;
}

const GElf_Phdr *elf_reader__code_at_offset(const struct elf_reader *reader, u64 offset)
{
	elf_reader__for_each_segment(reader, segment) {
		if ((segment->p_flags & PF_X) && offset - segment->p_offset < segment->p_filesz)
			return segment;
	}
	return NULL;
}

size_t elf_reader__read(const struct elf_reader *reader, u64 addr, void *buf, size_t size)
{
	const GElf_Phdr *segment = elf_reader__segment_at(reader, addr);
	u64 skipped;

	if (!segment)
		return 0;
	skipped = addr - segment->p_vaddr;
	size = min_t(u64, size, segment->p_filesz - skipped);
	return max_t(ssize_t, pread(reader->fd, buf, size, segment->p_offset + skipped), 0);
}

/* Linkers sort these relocations by address. */
static u64 elf_reader__first_relocation(const struct elf_reader *reader, u64 addr)
{
	u64 low = 0, high = reader->nr_relocations;

	while (low < high) {
		u64 middle = low + (high - low) / 2;
		Elf64_Rela relocation = {};

		elf_reader__read(reader, reader->relocations + middle * sizeof(relocation),
				 &relocation, sizeof(relocation));
		if (relocation.r_offset < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return reader->relocations + low * sizeof(Elf64_Rela);
}

size_t elf_reader__read_relocated(const struct elf_reader *reader, u64 addr, void *buf, size_t size)
{
	static const u64 blank;
	Elf64_Rela some[256];
	size_t nr;

	/* GNU ld also writes each address in its place. lld leaves zeros there. */
	size = elf_reader__read(reader, addr, buf, size);
	if (size < sizeof(u64) || !reader->nr_relocations || memcmp(buf, &blank, sizeof(u64)) ||
	    !(elf_reader__segment_at(reader, addr)->p_flags & PF_W))
		return size;

	for (u64 at = elf_reader__first_relocation(reader, addr);; at += sizeof(some)) {
		nr = elf_reader__read(reader, at, some, sizeof(some)) / sizeof(*some);
		for (size_t i = 0; i < nr; i++) {
			if (some[i].r_info != R_X86_64_RELATIVE ||
			    some[i].r_offset - addr > size - sizeof(u64))
				return size;
			memcpy(buf + (some[i].r_offset - addr), &some[i].r_addend, sizeof(u64));
		}
		if (nr < ARRAY_SIZE(some))
			return size;
	}
}
