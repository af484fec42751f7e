// SPDX-License-Identifier: GPL-2.0
/*
 * Code from an ELF file. Unlike a process's memory, the file outlives a short
 * process, and its unwind table says where functions start even when stripped.
 */
#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include "util/symbol.h"
#include "util/vdso.h"
#include "memloc/model/number_map.h"
#include "memloc/model/space.h"
#include "memloc/sampler/image.h"
#include "memloc/sampler/x86/routine.h"

/* Longer than this, a "function" is a stretch without unwind entries. */
#define MAX_FUNCTION	(256 * 1024)
/* Such code is decoded in windows, with a margin for the jumps into each. */
#define WINDOW		16384
#define MARGIN		4096

#define MAX_SEGMENTS	8

/* .eh_frame_hdr as all linkers write it. Offsets count from its own address. */
struct unwind_table {
	u8	version, frame_encoding, count_encoding, entry_encoding;
	s32	frame;
	u32	count;
	struct {
		s32 function, entry;
	} entries[];
};

struct image {
	int			fd;
	struct timespec		mtime;
	GElf_Phdr		code[MAX_SEGMENTS];
	unsigned int		nr_code;
	struct unwind_table	*unwind;
	u64			unwind_addr;
	struct hashmap		routines;	/* by file offset */
};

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

static int open_if_recorded(const char *path, const struct backing *backing)
{
	struct build_id id = {};
	struct stat st;

	/* Opening a device can have effects. Devices differ on overlayfs and btrfs. */
	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return -1;
	if (backing->has_inode ? st.st_ino != backing->ino :
	    filename__read_build_id(path, &id) <= 0 || id.size != backing->build_id.size ||
	    memcmp(id.data, backing->build_id.data, id.size))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int open_backing(const struct backing *backing, u32 tid)
{
	char path[PATH_MAX + 32];
	int fd;

	if (!strcmp(backing->name, VDSO__MAP_NAME))
		return open_vdso();

	snprintf(path, sizeof(path), "/proc/%u/root%s", tid, backing->name);
	fd = open_if_recorded(path, backing);
	if (fd < 0)
		fd = open_if_recorded(backing->name, backing);
	if (fd >= 0)
		return fd;

	/* A program that was upgraded while it ran. */
	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	return open_if_recorded(path, backing);
}

static void *image__read(const struct image *image, u64 offset, size_t size)
{
	void *data = malloc(size);

	if (data && pread(image->fd, data, size, offset) != (ssize_t)size) {
		free(data);
		return NULL;
	}
	return data;
}

static void image__read_unwind_table(struct image *image, const GElf_Phdr *phdr)
{
	struct unwind_table *table;

	if (image->unwind || phdr->p_filesz < sizeof(*table))
		return;
	table = image__read(image, phdr->p_offset, phdr->p_filesz);
	if (!table || table->version != 1 || (table->frame_encoding & 7) != DW_EH_PE_udata4 ||
	    table->count_encoding != DW_EH_PE_udata4 ||
	    table->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    table->count > (phdr->p_filesz - sizeof(*table)) / sizeof(table->entries[0])) {
		free(table);
		return;
	}
	image->unwind = table;
	image->unwind_addr = phdr->p_vaddr;
}

static void image__read_segments(struct image *image, u64 file_size)
{
	Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_offset > file_size || phdr.p_filesz > file_size - phdr.p_offset)
			continue;
		if (phdr.p_type == PT_GNU_EH_FRAME)
			image__read_unwind_table(image, &phdr);
		if (phdr.p_type == PT_LOAD && (phdr.p_flags & PF_X) &&
		    image->nr_code < MAX_SEGMENTS)
			image->code[image->nr_code++] = phdr;
	}
	elf_end(elf);
}

struct image *image__new(const struct backing *backing, u32 tid)
{
	struct image *image = calloc(1, sizeof(*image));
	struct stat st;

	if (!image)
		return NULL;
	number_map__init(&image->routines);
	image->fd = open_backing(backing, tid);
	if (image->fd >= 0 && !fstat(image->fd, &st)) {
		image->mtime = st.st_mtim;
		image__read_segments(image, st.st_size);
	}
	if (!image->nr_code) {
		image__delete(image);
		return NULL;
	}
	return image;
}

void image__delete(struct image *image)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!image)
		return;
	hashmap__for_each_entry((&image->routines), entry, bucket)
		routine__delete(entry->pvalue);
	hashmap__clear(&image->routines);
	if (image->fd >= 0)
		close(image->fd);
	free(image->unwind);
	free(image);
}

bool image__changed(const struct image *image)
{
	struct stat st;

	return fstat(image->fd, &st) || st.st_mtim.tv_sec != image->mtime.tv_sec ||
	       st.st_mtim.tv_nsec != image->mtime.tv_nsec;
}

/* Narrows the file range [@start, @end) in @segment to the function that holds @offset. */
static void image__find_function(const struct image *image, const GElf_Phdr *segment, u64 offset,
				 u64 *start, u64 *end)
{
	u32 low = 0, high = image->unwind ? image->unwind->count : 0;

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		s64 function = image->unwind_addr + image->unwind->entries[middle].function -
			       segment->p_vaddr + segment->p_offset;

		if (function <= (s64)offset) {
			*start = max_t(s64, *start, function);
			low = middle + 1;
		} else {
			*end = min_t(s64, *end, function);
			high = middle;
		}
	}
}

const struct routine *image__routine(struct image *image, u64 offset, u64 *start, size_t *memory)
{
	const GElf_Phdr *segment = image->code;
	struct routine *routine;
	u64 first, end, key;
	u8 *bytes;

	while (offset - segment->p_offset >= segment->p_filesz) {
		if (++segment == image->code + image->nr_code)
			return NULL;
	}
	first = segment->p_offset;
	end = first + segment->p_filesz;
	image__find_function(image, segment, offset, &first, &end);

	key = first;
	*start = first;
	if (end - first > MAX_FUNCTION) {
		key += (offset - first) / WINDOW * WINDOW;
		*start = key == first ? first : key - MARGIN;
		end = min(end, key + WINDOW + MARGIN);
	}
	if (hashmap__find(&image->routines, key, &routine))
		return routine;

	bytes = image__read(image, *start, end - *start);
	routine = bytes ? routine__new(bytes, end - *start, *start == first) : NULL;
	free(bytes);
	if (!routine || hashmap__add(&image->routines, key, routine)) {
		routine__delete(routine);
		return NULL;
	}
	*memory += 3 * routine->size;
	return routine;
}
