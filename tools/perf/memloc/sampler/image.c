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
#include "memloc/code/jump_tables.h"
#include "memloc/model/number_map.h"
#include "memloc/sampler/elf_reader.h"
#include "memloc/sampler/image.h"
#include "memloc/sampler/planner.h"
#include "memloc/sampler/span.h"

/* The file is not kept open while more bytes than this are decoded. */
#define QUICK_TO_DECODE	2048
/* The most functions that are read for the sake of one. */
#define MAX_PARTNERS	64

/**
 * struct image - The code of one ELF file.
 * @reader: The file.
 * @index: Where its functions start, or NULL if it does not say.
 * @functions: The functions that have been read, linked through their @next.
 * @by_key: The same, by their start if the unwind table has it, or else by each window.
 * @memory: The sum that has their sizes.
 * @backing: While functions are being read, the mapping by which the file is found.
 * @tid: The thread that has that mapping.
 */
struct image {
	struct elf_reader	reader;
	struct eh_index		*index;
	struct function		*functions;
	struct hashmap		by_key;
	size_t			*memory;
	const struct backing	*backing;
	u32			tid;
};

/**
 * struct function - The code of a span, which is mostly one function.
 * @next: The one that was read before it.
 * @planner: Its code and plans.
 * @start: The address of that code.
 * @exact: The unwind table gave its ends.
 * @linked: The functions that it jumps to have been searched for jumps back.
 * @orphan: It is a cold part, and no jump into it is known yet.
 */
struct function {
	struct function	*next;
	struct planner	planner;
	u64		start;
	bool		exact;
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
	number_map__init(&image->by_key);
	image->memory = memory;
	return image;
}

void image__delete(struct image *image)
{
	if (!image)
		return;
	while (image->functions) {
		struct function *function = image->functions;

		image->functions = function->next;
		planner__exit(&function->planner);
		free(function);
	}
	hashmap__clear(&image->by_key);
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

static struct extent image__extent(const struct image *image, const GElf_Phdr *segment, u64 addr)
{
	struct extent extent = { segment->p_vaddr, segment->p_vaddr + segment->p_filesz, 0 };

	eh_index__narrow(image->index, &image->reader, addr, &extent);
	return extent;
}

/* A window that is cut by the start of an extent has a key for each part. */
static u64 window_key(const struct extent *extent, u64 addr)
{
	return max(round_down(addr, SPAN_WINDOW), extent->start + 1);
}

static bool function__holds(const struct function *function, u64 addr)
{
	return addr - function->start < function->planner.cfg->ranges->size;
}

static struct function *image__find(const struct image *image, const struct extent *extent,
				    u64 addr)
{
	struct function *function;

	if (hashmap__find(&image->by_key, extent->start, &function) &&
	    function__holds(function, addr))
		return function;
	return hashmap__find(&image->by_key, window_key(extent, addr), &function) ? function : NULL;
}

/* A key that is taken, or that finds no memory, only has its code read again. */
static void image__add(struct image *image, struct function *function, const struct span *span,
		       const struct extent *extent, u64 addr)
{
	function->next = image->functions;
	image->functions = function;
	hashmap__add(&image->by_key, span->exact ? span->start : window_key(extent, addr),
		     function);

	for (u64 window = round_up(span->good_start, SPAN_WINDOW);
	     !span->exact && window + SPAN_WINDOW <= span->good_end; window += SPAN_WINDOW)
		hashmap__add(&image->by_key, window_key(extent, window), function);
}

static size_t read_relocated(void *reader, u64 addr, void *buf, size_t size)
{
	return elf_reader__read_relocated(reader, addr, buf, size);
}

static struct cfg *image__read_routine(struct image *image, const GElf_Phdr *segment,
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
	struct cfg *cfg = NULL;
	u8 *bytes = malloc(size);

	if (bytes && elf_reader__read(&image->reader, span->start, bytes, size) == size) {
		if (size > QUICK_TO_DECODE)
			elf_reader__close(&image->reader);
		cfg = cfg__new(&(struct code_range){ 0, size, bytes }, 1,
			       span->good_start == span->start);
	}
	free(bytes);
	if (!cfg || !image__open(image)) {
		cfg__delete(cfg);
		return NULL;
	}

	cfg__follow_tables(cfg, &around);
	if (span->good_start != span->start || span->good_end != span->end)
		cfg__scan_nearby(cfg, &around);
	return cfg;
}

/* The function at @addr, which is read if it has to be. */
static struct function *image__load(struct image *image, u64 addr)
{
	const GElf_Phdr *segment = elf_reader__code_at(&image->reader, addr);
	struct function *function;
	struct cfg *cfg;
	struct extent extent;
	struct span span;

	if (!segment || image->reader.fd < 0)
		return NULL;
	extent = image__extent(image, segment, addr);
	function = image__find(image, &extent, addr);
	if (function)
		return function;

	span = span__find(&image->reader, &extent, addr);
	cfg = image__read_routine(image, segment, &span);
	function = cfg ? calloc(1, sizeof(*function)) : NULL;
	if (!function) {
		cfg__delete(cfg);
		return NULL;
	}
	unwind_entry__add_landing_pads(&span.entry, &image->reader, extent.start, cfg,
				       span.start);
	function->start = span.start;
	function->exact = span.exact;
	function->orphan = span.exact && span.entry.mid_frame && !cfg->open;
	cfg->open |= function->orphan;
	planner__init(&function->planner, cfg, image->memory);
	image__add(image, function, &span, &extent, addr);
	return function;
}

/* Notes in @to where @from jumps into it. */
static void function__enter(struct function *to, const struct function *from)
{
	const struct cfg *source = from->planner.cfg;
	struct cfg *cfg = to->planner.cfg;
	bool changed = false;

	for (size_t i = 0; i < source->nr_references; i++) {
		const struct reference *reference = &source->references[i];
		u64 offset = from->start + reference->value - to->start;

		if (!reference__is_way_out(reference) || offset >= cfg->ranges->size)
			continue;
		changed |= cfg__add_entry(cfg, offset) || to->orphan;
		cfg->open &= !to->orphan;
		to->orphan = false;
	}
	if (changed)
		planner__start_over(&to->planner);
}

static void image__link(struct image *image, struct function *function)
{
	const struct cfg *cfg = function->planner.cfg;
	struct function *partners[MAX_PARTNERS];
	unsigned int nr = 0;

	for (size_t i = 0; i < cfg->nr_references && nr < MAX_PARTNERS; i++) {
		enum reference_kind kind = cfg->references[i].kind;
		unsigned int seen = 0;

		/* A span of several functions has too many tail calls to follow. */
		if (kind != REFERENCE_BRANCH && (kind != REFERENCE_JUMP || !function->exact))
			continue;
		partners[nr] = image__load(image, function->start + cfg->references[i].value);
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
	struct function *function;
	struct extent extent;
	u64 addr;

	if (!segment)
		return NULL;
	addr = offset - segment->p_offset + segment->p_vaddr;
	extent = image__extent(image, segment, addr);
	function = image__find(image, &extent, addr);

	if (!function || !function->linked) {
		image->backing = backing;
		image->tid = tid;
		function = image__open(image) ? image__load(image, addr) : NULL;
		if (function)
			image__link(image, function);
		elf_reader__close(&image->reader);
	}
	if (!function || !function->linked || !function__holds(function, addr))
		return NULL;
	*place = addr - function->start;
	return &function->planner;
}
