// SPDX-License-Identifier: GPL-2.0
/* Finds the feature sections of a file that are there, whole and well-formed. */
#include <errno.h>
#include <stdlib.h>
#include <linux/bitmap.h>

#include "memloc/perfdata/check.h"
#include "memloc/perfdata/early_features.h"
#include "memloc/perfdata/input.h"
#include "memloc/perfdata/sections.h"

struct search {
	const struct input *in;
	struct perf_file_section *sections;
	u32 nr_cpus;
	bool cut;
};

static bool is_well_formed(struct search *f, int feat, const struct perf_file_section *section)
{
	void *data = malloc(section->size ?: 1);
	bool good = data && input__read(f->in, section->offset, data, section->size) &&
		    check__feature(f->in, feat, data, section->size, &f->nr_cpus);

	free(data);
	return good;
}

/* Takes from a table of sections the features that are still missing. */
static void read_table(struct search *f, u64 offset, const unsigned long *features)
{
	struct perf_file_section section;
	unsigned int feat;

	for_each_set_bit(feat, features, HEADER_FEAT_BITS) {
		if (!input__read(f->in, offset, &section, sizeof(section))) {
			f->cut = true;
			return;
		}
		offset += sizeof(section);
		section.offset = input__u64(f->in, &section.offset);
		section.size = input__u64(f->in, &section.size);

		if (!input__holds(f->in, section.offset, section.size))
			f->cut = true;
		else if (feat >= HEADER_LAST_FEATURE || f->sections[feat].offset)
			continue;
		else if (section.offset >= offset && is_well_formed(f, feat, &section))
			f->sections[feat] = section;
		else
			check__ignore_feature(f->in, section.offset, feat);
	}
}

static void read_early_table(struct search *f, const struct perf_file_header *on_disk)
{
	u64 table = on_disk->attrs.offset + on_disk->attrs.size;
	u64 end = on_disk->data.offset;
	DECLARE_BITMAP(features, HEADER_FEAT_BITS) = {};
	struct early_features trailer;

	if (end < table + sizeof(trailer) ||
	    !input__read(f->in, end - sizeof(trailer), &trailer, sizeof(trailer)) ||
	    input__u64(f->in, &trailer.magic) != EARLY_FEATURES_MAGIC)
		return;

	for (int feat = 0; feat < 64; feat++) {
		if (input__u64(f->in, &trailer.features) >> feat & 1)
			__set_bit(feat, features);
	}
	read_table(f, table, features);
}

/* Sets header->sections, and header->cut_short if the file lacks its end. */
int sections__find(struct perf_header *header, const struct input *in,
		   const struct perf_file_header *on_disk)
{
	struct search f = { .in = in };

	f.sections = calloc(HEADER_LAST_FEATURE, sizeof(*f.sections));
	if (!f.sections)
		return -ENOMEM;
	header->sections = f.sections;

	/* The size of the data is the last thing that perf record writes. */
	f.cut = !on_disk->data.size || !input__holds(in, on_disk->data.offset, on_disk->data.size);
	if (!f.cut)
		read_table(&f, header->feat_offset, header->adds_features);
	header->cut_short = f.cut;

	read_early_table(&f, on_disk);
	return 0;
}

/* One feature that cannot be processed is no reason to do without the others. */
int sections__process(struct perf_header *header, int fd, void *data,
		      int (*process)(struct perf_file_section *section, struct perf_header *header,
				     int feat, int fd, void *data))
{
	int first_err = 0;

	for (int feat = 0; feat < HEADER_LAST_FEATURE; feat++) {
		struct perf_file_section *section = &header->sections[feat];
		int err = section->offset ? process(section, header, feat, fd, data) : 0;

		if (err < 0 && !first_err)
			first_err = err;
	}
	return first_err;
}
