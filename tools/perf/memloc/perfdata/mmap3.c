// SPDX-License-Identifier: GPL-2.0
/*
 * The three forms of a mapping record. Each one's fixed part extends that of
 * the one before, and is followed by the padded file name and the sample_id.
 */
#include <byteswap.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include "util/build-id.h"
#include "util/event.h"
#include "util/memswap.h"
#include "memloc/compat.h"
#include "memloc/perfdata/mmap3.h"

static size_t fixed_size(u32 type)
{
	switch (type) {
	case PERF_RECORD_MMAP:
		return offsetof(struct perf_record_mmap, filename);
	case PERF_RECORD_MMAP2:
		return offsetof(struct perf_record_mmap2, filename);
	default:
		return offsetof(struct perf_record_mmap3, filename);
	}
}

static bool build_id_replaces_inode(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_MMAP2 &&
	       (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
}

const char *mmap_record__name(const union perf_event *event)
{
	return (const char *)event + fixed_size(event->header.type);
}

static const char *layout_fault(const union perf_event *event)
{
	size_t fixed = fixed_size(event->header.type), rest;

	if (event->header.size <= fixed)
		return "it is too short";
	rest = event->header.size - fixed;
	if (rest > PATH_MAX + MMAP_MAX_SAMPLE_ID)
		return "it is too long";
	if (!memchr(mmap_record__name(event), '\0', min_t(size_t, rest, PATH_MAX)))
		return "its file name has no end";
	if (event->header.type == PERF_RECORD_MMAP3 && rest % sizeof(u64))
		return "its size is not a multiple of 8";
	return NULL;
}

static u32 build_id_size(const union perf_event *event)
{
	if (event->header.type == PERF_RECORD_MMAP3)
		return event->mmap3.build_id_size;
	return build_id_replaces_inode(event) ? event->mmap2.build_id_size : 0;
}

const char *mmap_record__fault(const union perf_event *event)
{
	const char *fault = layout_fault(event);

	if (!fault && build_id_size(event) > BUILD_ID_SIZE)
		return "its build id is over 20 bytes long";
	return fault;
}

void mmap3__swap(union perf_event *event, bool sample_id_all)
{
	struct perf_record_mmap3 *record = &event->mmap3;
	size_t id_offset;

	/* It is reported on delivery. */
	if (layout_fault(event))
		return;

	record->pid = bswap_32(record->pid);
	record->tid = bswap_32(record->tid);
	record->start = bswap_64(record->start);
	record->len = bswap_64(record->len);
	record->pgoff = bswap_64(record->pgoff);
	record->maj = bswap_32(record->maj);
	record->min = bswap_32(record->min);
	record->ino = bswap_64(record->ino);
	record->ino_generation = bswap_64(record->ino_generation);
	record->prot = bswap_32(record->prot);
	record->flags = bswap_32(record->flags);
	record->build_id_size = bswap_32(record->build_id_size);

	id_offset = fixed_size(PERF_RECORD_MMAP3) +
		    PERF_ALIGN(strlen(record->filename) + 1, sizeof(u64));
	if (sample_id_all)
		mem_bswap_64((char *)event + id_offset, event->header.size - id_offset);
}

bool mmap_record__build_id(const union perf_event *event, struct build_id *bid)
{
	const u8 *data = event->header.type == PERF_RECORD_MMAP3 ? event->mmap3.build_id :
								    event->mmap2.build_id;

	memset(bid, 0, sizeof(*bid));
	build_id__init(bid, data, build_id_size(event));
	if (!build_id__is_defined(bid))
		bid->size = 0;
	return bid->size;
}

void mmap_record__set_build_id(union perf_event *event, const struct build_id *bid)
{
	u8 *data = event->mmap3.build_id;

	if (event->header.type == PERF_RECORD_MMAP3) {
		event->mmap3.build_id_size = bid->size;
	} else {
		event->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		event->mmap2.build_id_size = bid->size;
		event->mmap2.__reserved_1 = 0;
		event->mmap2.__reserved_2 = 0;
		data = event->mmap2.build_id;
	}
	memset(data, 0, BUILD_ID_SIZE);
	memcpy(data, bid->data, bid->size);
}

union perf_event *mmap_record__convert(const union perf_event *event, u32 type,
				       union mmap_buffer *to)
{
	size_t old_fixed = fixed_size(event->header.type), new_fixed = fixed_size(type);
	size_t rest = event->header.size - old_fixed;
	struct perf_record_mmap2 *record = &to->event.mmap2;

	memset(to, 0, new_fixed);
	memcpy(to, event, min(old_fixed, new_fixed));
	memcpy(to->bytes + new_fixed, mmap_record__name(event), rest);
	record->header.type = type;
	record->header.size = new_fixed + rest;
	record->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;

	if (build_id_replaces_inode(event)) {
		record->maj = 0;
		record->min = 0;
		record->ino = 0;
		record->ino_generation = 0;
	}
	/* All that MMAP tells of the protection. Flags of 0 say that it is not known in full. */
	if (event->header.type == PERF_RECORD_MMAP)
		record->prot = event->header.misc & PERF_RECORD_MISC_MMAP_DATA ?
			       PROT_READ : PROT_READ | PROT_EXEC;
	return &to->event;
}

size_t mmap3__fprintf(const union perf_event *event, FILE *fp)
{
	const struct perf_record_mmap3 *record = &event->mmap3;
	char hex[SBUILD_ID_SIZE] = "";
	struct build_id bid;

	if (mmap_record__build_id(event, &bid))
		build_id__snprintf(&bid, hex, sizeof(hex));

	return fprintf(fp, " %d/%d: [%#" PRI_lx64 "(%#" PRI_lx64 ") @ %#" PRI_lx64
		       " %02x:%02x %" PRI_lu64 " %" PRI_lu64 " <%s>]: %c%c%c%c %s\n",
		       record->pid, record->tid, record->start, record->len, record->pgoff,
		       record->maj, record->min, record->ino, record->ino_generation, hex,
		       record->prot & PROT_READ ? 'r' : '-',
		       record->prot & PROT_WRITE ? 'w' : '-',
		       record->prot & PROT_EXEC ? 'x' : '-',
		       record->flags & MAP_SHARED ? 's' : 'p', record->filename);
}
