// SPDX-License-Identifier: GPL-2.0
/*
 * Code from an ELF file, function by function. Unlike a process's memory, the file
 * outlives a short process, and says where functions start.
 *
 * A compiler moves a function's rare paths into a cold part, which looks like a
 * function of its own, and the two jump into the middle of each other. Searching
 * the whole file for such jumps would take too long. But they go both ways, so it
 * is enough to read the functions that this one jumps to.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include "memloc/model/number_map.h"
#include "memloc/sampler/eh_frame.h"
#include "memloc/sampler/elf_reader.h"
#include "memloc/sampler/image.h"
#include "memloc/sampler/planner.h"
#include "memloc/sampler/x86/targets.h"

/* Longer than this, a "function" is a stretch without unwind entries. */
#define MAX_FUNCTION	(256 * 1024)
/* Such code is decoded in windows, with a margin for the jumps into each. */
#define WINDOW		16384
#define MARGIN		4096
/* The file is not kept open while more bytes than this are decoded. */
#define QUICK_TO_DECODE	2048
/* The most functions that are read for the sake of one. */
#define MAX_PARTNERS	64

/**
 * struct image - The code of one ELF file.
 * @reader: The file.
 * @index: Where its functions start, or NULL if it does not say.
 * @functions: The functions that have been read, by the key of their span.
 * @memory: The sum that has their sizes.
 * @backing: While functions are being read, the mapping by which the file is found.
 * @tid: The thread that has that mapping.
 */
struct image {
	struct elf_reader	reader;
	struct eh_index		*index;
	struct hashmap		functions;
	size_t			*memory;
	const struct backing	*backing;
	u32			tid;
};

/**
 * struct span - Where the code around an address is read from.
 * @extent: The function.
 * @start: The address of the first byte to read: the function's, or a window's.
 * @end: The address after the last.
 * @key: The same for all addresses that get this span.
 */
struct span {
	struct extent	extent;
	u64		start, end;
	u64		key;
};

/**
 * struct function - A function that has been read, or a window.
 * @planner: Its code and plans.
 * @start: The address of that code.
 * @linked: The functions that it jumps to have been searched for jumps back.
 * @orphan: It is a cold part, and no jump into it is known yet.
 */
struct function {
	struct planner	planner;
	u64		start;
	bool		linked;
	bool		orphan;
};

struct image *image__new(const struct backing *backing, u32 tid, size_t *memory)
{
	struct image *image = calloc(1, sizeof(*image));

	if (!image || !elf_reader__open(&image->reader, backing, tid)) {
		free(image);
		return NULL;
	}
	image->index = eh_index__read(&image->reader);
	elf_reader__close(&image->reader);
	number_map__init(&image->functions);
	image->memory = memory;
	return image;
}

static void function__delete(struct function *function)
{
	planner__exit(&function->planner);
	free(function);
}

void image__delete(struct image *image)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!image)
		return;
	hashmap__for_each_entry((&image->functions), entry, bucket)
		function__delete(entry->pvalue);
	hashmap__clear(&image->functions);
	free(image->index);
	free(image);
}

bool image__is_current(struct image *image, const struct backing *backing, u32 tid)
{
	bool current = elf_reader__reopen(&image->reader, backing, tid);

	elf_reader__close(&image->reader);
	return current;
}

static bool image__open(struct image *image)
{
	return image->reader.fd >= 0 ||
	       elf_reader__reopen(&image->reader, image->backing, image->tid);
}

static struct span image__span(const struct image *image, const GElf_Phdr *segment, u64 addr)
{
	struct extent extent = { segment->p_vaddr, segment->p_vaddr + segment->p_filesz, 0 };
	u64 window;

	eh_index__narrow(image->index, &image->reader, addr, &extent);
	if (extent.end - extent.start <= MAX_FUNCTION)
		return (struct span){ extent, extent.start, extent.end, extent.start };

	window = addr - (addr - extent.start) % WINDOW;
	return (struct span){
		.extent = extent,
		.start = window == extent.start ? window : window - MARGIN,
		.end = min(extent.end, window + WINDOW + MARGIN),
		.key = window,
	};
}

static size_t read_relocated(void *reader, u64 addr, void *buf, size_t size)
{
	return elf_reader__read_relocated(reader, addr, buf, size);
}

static struct routine *image__read_routine(struct image *image, const GElf_Phdr *segment,
					   const struct span *span)
{
	struct surroundings around = {
		.base = span->start,
		.code_start = segment->p_vaddr,
		.code_end = segment->p_vaddr + segment->p_filesz,
		.read = read_relocated,
		.context = &image->reader,
	};
	size_t size = span->end - span->start;
	struct routine *routine = NULL;
	u8 *bytes = malloc(size);

	if (bytes && elf_reader__read(&image->reader, span->start, bytes, size) == size) {
		if (size > QUICK_TO_DECODE)
			elf_reader__close(&image->reader);
		routine = routine__new(bytes, size, span->start == span->extent.start);
	}
	free(bytes);
	if (!routine || !image__open(image)) {
		routine__delete(routine);
		return NULL;
	}

	routine__follow_tables(routine, &around);
	if (size < span->extent.end - span->extent.start)
		routine__scan_nearby(routine, &around);
	return routine;
}

/* The function at @addr, which is read if it has to be. The file is open. */
static struct function *image__load(struct image *image, u64 addr)
{
	const GElf_Phdr *segment = elf_reader__code_at(&image->reader, addr);
	struct function *function;
	struct routine *routine;
	struct span span;

	if (!segment)
		return NULL;
	span = image__span(image, segment, addr);
	if (hashmap__find(&image->functions, span.key, &function))
		return function;

	routine = image__read_routine(image, segment, &span);
	function = routine ? calloc(1, sizeof(*function)) : NULL;
	if (!function) {
		routine__delete(routine);
		return NULL;
	}
	function->start = span.start;
	function->orphan = extent__read_entry(&span.extent, &image->reader, routine, span.start) &&
			   routine->size == span.extent.end - span.extent.start && !routine->open;
	routine->open |= function->orphan;
	planner__init(&function->planner, routine, image->memory);

	if (hashmap__add(&image->functions, span.key, function)) {
		function__delete(function);
		return NULL;
	}
	return function;
}

/* Notes in @to where @from jumps into it. */
static void function__enter(struct function *to, const struct function *from)
{
	const struct routine *source = from->planner.routine;
	struct routine *routine = to->planner.routine;
	bool changed = false;

	for (size_t i = 0; i < source->nr_references; i++) {
		const struct reference *reference = &source->references[i];
		u64 offset = from->start + reference->value - to->start;

		if ((reference->kind != REFERENCE_JUMP && reference->kind != REFERENCE_TARGET) ||
		    offset >= routine->size)
			continue;
		changed |= routine__add_entry(routine, offset) || to->orphan;
		routine->open &= !to->orphan;
		to->orphan = false;
	}
	if (changed)
		planner__start_over(&to->planner);
}

static void image__link(struct image *image, struct function *function)
{
	const struct routine *routine = function->planner.routine;
	struct function *partners[MAX_PARTNERS];
	unsigned int nr = 0;

	for (size_t i = 0; i < routine->nr_references && nr < MAX_PARTNERS; i++) {
		unsigned int seen = 0;

		if (routine->references[i].kind != REFERENCE_JUMP)
			continue;
		partners[nr] = image__load(image, function->start + routine->references[i].value);
		while (partners[seen] != partners[nr])
			seen++;
		nr += partners[nr] && seen == nr;
	}
	while (nr--) {
		function__enter(function, partners[nr]);
		function__enter(partners[nr], function);
	}
	/* Without the file, a partner may be missing. */
	function->linked = image->reader.fd >= 0;
}

struct planner *image__function(struct image *image, const struct backing *backing, u32 tid,
				u64 offset, u32 *place)
{
	const GElf_Phdr *segment = elf_reader__code_at_offset(&image->reader, offset);
	struct function *function = NULL;
	u64 addr;

	if (!segment)
		return NULL;
	addr = offset - segment->p_offset + segment->p_vaddr;
	hashmap__find(&image->functions, image__span(image, segment, addr).key, &function);

	if (!function || !function->linked) {
		image->backing = backing;
		image->tid = tid;
		function = image__open(image) ? image__load(image, addr) : NULL;
		if (function)
			image__link(image, function);
		elf_reader__close(&image->reader);
	}
	if (!function || !function->linked ||
	    addr - function->start >= function->planner.routine->size)
		return NULL;
	*place = addr - function->start;
	return &function->planner;
}
