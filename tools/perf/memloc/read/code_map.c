// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/dso.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/thread.h"
#include "memloc/compat.h"
#include "memloc/model/locator.h"
#include "memloc/model/neighbours.h"
#include "memloc/names/segments.h"
#include "memloc/perfdata/mmap3_read.h"
#include "memloc/read/access.h"
#include "memloc/read/code_map.h"
#ifdef HAVE_LIBDW_SUPPORT
#include "memloc/names/debug_file.h"
#endif

static struct map *map_from_mmap2(struct machine *machine, union perf_event *event,
				  const union perf_event *mmap3, struct thread *thread)
{
	struct perf_record_mmap2 *record = &event->mmap2;
	struct dso_id id = dso_id__of_inode(record->maj, record->min, record->ino,
					    record->ino_generation);
	struct build_id storage, *build_id = NULL;
	struct map *map;

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		build_id = &storage;
		build_id__init(build_id, record->build_id, record->build_id_size);
	} else if (mmap3) {
		build_id = mmap3__identify_dso(mmap3, &id, &storage);
	}

	map = map__of_build(machine, &event->mmap, id, record->prot, record->flags, build_id,
			    record->filename, thread);
	if (map && mmap3 && !build_id)
		mmap3__vet_dso(record, map__dso(map));
	return map;
}

struct map *code_map__new(struct machine *machine, union perf_event *event,
			  const struct perf_sample *sample)
{
	struct perf_record_mmap *record = &event->mmap;
	bool old = event->header.type == PERF_RECORD_MMAP;
	struct thread *thread;
	struct map *map;

	if (old ? event->header.misc & PERF_RECORD_MISC_MMAP_DATA :
		  !(event->mmap2.prot & PROT_EXEC))
		return NULL;
	thread = machine__findnew_thread(machine, record->pid, record->tid);
	if (!thread)
		return NULL;

	if (old)
		map = map__of_build(machine, record, (struct dso_id){}, PROT_EXEC, 0, NULL,
				    record->filename, thread);
	else
		map = map_from_mmap2(machine, event, sample->mmap3, thread);
	thread__put(thread);
	return map;
}

u64 end_of_bss(const struct object *binary __maybe_unused)
{
	u64 end = 0;
#ifdef HAVE_LIBDW_SUPPORT
	struct debug_file *file = binary->map ? debug_file__of(map__dso(binary->map)) : NULL;
	GElf_Phdr segment;

	for (int i = 0; file && file->elf && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W))
			end = segment.p_offset + segment.p_memsz;
	}
#endif
	return end;
}

void access__settle_position(struct access *access, struct locator *locator,
			     struct machine *machine)
{
	struct object *binary = access->place.object;
	const struct segments *segments;
	const struct region *code;
	const struct mapping *vma;

	if (!binary || binary->kind != OBJECT_BINARY || !binary->map)
		return;
	segments = segments__if_overlapping(binary->map, machine);
	if (!segments)
		return;
	vma = spaces__mapping(&locator->regions.vmas, access->task->process->pid,
			      access__data(access));
	code = vma__code_below(vma, binary);
	if (!code)
		return;
	access->place.position = access__data(access) - code->bias + segments->code_shift;
	binary->end = max(binary->end, access->place.position + 1);
}
