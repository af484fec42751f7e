/* SPDX-License-Identifier: GPL-2.0 */
/* The mapping record that an event should get, built without asking perf. */
#ifndef SELFTESTS_PERF_EVENTS_MMAP_RECORDS_H
#define SELFTESTS_PERF_EVENTS_MMAP_RECORDS_H

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include "ring.h"

#define GET_GENERATION	_IOR('v', 1, long)	/* FS_IOC_GETVERSION */

struct build_id {
	__u32 size;
	__u8 bytes[20];
};

struct mapping {
	char *start;
	__u64 len, pgoff;
	__u32 prot, flags;
	struct {
		__u32 maj, min;
		__u64 ino, generation;
	} inode;
	struct build_id build_id;
	char name[PATH_MAX];
};

union record {
	struct perf_event_header header;
	char bytes[PATH_MAX + 128];
};

static inline int readelf_build_id(const char *path, struct build_id *id)
{
	char line[PATH_MAX + 32], *hex;
	FILE *readelf;

	snprintf(line, sizeof(line), "LC_ALL=C readelf -n %s", path);
	readelf = popen(line, "r");
	while (readelf && fgets(line, sizeof(line), readelf)) {
		hex = strstr(line, "Build ID: ");
		if (!hex)
			continue;
		hex += strlen("Build ID: ");
		while (id->size < sizeof(id->bytes) &&
		       sscanf(hex + 2 * id->size, "%2hhx", &id->bytes[id->size]) == 1)
			id->size++;
	}
	return readelf && !pclose(readelf) && id->size ? 0 : -1;
}

static inline int read_generation(const char *path, __u64 *generation)
{
	struct { struct file_handle head; __u32 words[3]; } handle = { .head.handle_bytes = 12 };
	int fd, mount, err;
	struct statfs fs;

	*generation = 0;
	if (statfs(path, &fs))
		return -1;

	/* hugetlbfs does not set one. */
	if (fs.f_type == HUGETLBFS_MAGIC)
		return 0;

	if (fs.f_type == TMPFS_MAGIC) {
		err = name_to_handle_at(AT_FDCWD, path, &handle.head, &mount, AT_SYMLINK_FOLLOW);
		*generation = handle.words[0];
		return err;
	}

	fd = open(path, O_RDONLY);
	err = ioctl(fd, GET_GENERATION, generation);
	close(fd);
	return err;
}

/* Fills in the name and inode from /proc. Fails if there is no way to the generation. */
static inline int identify(struct mapping *map)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", (unsigned long)map->start,
		 (unsigned long)(map->start + map->len));
	if (readlink(path, map->name, sizeof(map->name) - 1) < 0 || stat(path, &st))
		return -1;

	map->inode.maj = major(st.st_dev);
	map->inode.min = minor(st.st_dev);
	map->inode.ino = st.st_ino;
	return read_generation(path, &map->inode.generation);
}

static inline void append(union record *record, const void *data, size_t size)
{
	memcpy(record->bytes + record->header.size, data, size);
	record->header.size += size;
}

/* For an event whose sample_id is PERF_SAMPLE_TID. */
static inline void expected_record(union record *record, const struct perf_event_attr *attr,
				   const struct mapping *map)
{
	const __u64 range[] = { (unsigned long)map->start, map->len, map->pgoff };
	const __u32 task[] = { getpid(), gettid() };
	const __u32 mode[] = { map->prot, map->flags };
	struct perf_event_header *header = &record->header;

	header->type = attr->mmap3 ? PERF_RECORD_MMAP3 :
		       attr->mmap2 ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP;
	header->misc = PERF_RECORD_MISC_USER;
	header->size = sizeof(*header);
	if (!(map->prot & PROT_EXEC))
		header->misc |= PERF_RECORD_MISC_MMAP_DATA;

	append(record, task, sizeof(task));
	append(record, range, sizeof(range));

	if (header->type == PERF_RECORD_MMAP2 && attr->build_id && map->build_id.size) {
		const __u8 size[4] = { map->build_id.size };

		header->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		append(record, size, sizeof(size));
		append(record, map->build_id.bytes, sizeof(map->build_id.bytes));
	} else if (header->type != PERF_RECORD_MMAP) {
		append(record, &map->inode, sizeof(map->inode));
	}

	if (header->type != PERF_RECORD_MMAP)
		append(record, mode, sizeof(mode));
	if (header->type == PERF_RECORD_MMAP3)
		append(record, &map->build_id, sizeof(map->build_id));

	append(record, map->name, (strlen(map->name) + 8) & ~7);
	append(record, task, sizeof(task));
}

#endif /* SELFTESTS_PERF_EVENTS_MMAP_RECORDS_H */
