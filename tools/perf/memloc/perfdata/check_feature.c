// SPDX-License-Identifier: GPL-2.0
/* Whether a header feature has the shape that its parser in util/header.c expects. */
#include <inttypes.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/bpf.h>
#include <linux/kernel.h>
#include <perf/event.h>

#include "memloc/perfdata/check.h"
#include "memloc/perfdata/input.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/header.h"

/* Tools size their tables by the number of CPUs. Linux runs on at most 8192. */
#define MAX_CPUS	65536

/* PERF_BPIL_JITED_KSYMS and PERF_BPIL_JITED_FUNC_LENS, which only a libbpf build defines. */
#define BPF_SYMBOL_ARRAYS	(BIT(3) | BIT(4))

/*
 * 4 8	a number of that many bytes
 * s	a u32 length, and a string that ends within it
 * l	such a string that lists CPUs
 * b	a u32 length, and that many bytes
 * m	a u64 number of bits, and the bitmap
 * n	the u32 number of CPUs
 * c	a u32 for each CPU
 * [ ]	a u32 count, and that many of what is inside
 * { }	the same with a u64 count
 * ?	older versions end here
 */
static const char * const shapes[HEADER_LAST_FEATURE] = {
	[HEADER_HOSTNAME]	 = "s",
	[HEADER_OSRELEASE]	 = "s",
	[HEADER_VERSION]	 = "s",
	[HEADER_ARCH]		 = "s",
	[HEADER_NRCPUS]		 = "n4",
	[HEADER_CPUDESC]	 = "s",
	[HEADER_CPUID]		 = "s",
	[HEADER_TOTAL_MEM]	 = "8",
	[HEADER_CMDLINE]	 = "[s]",
	[HEADER_CPU_TOPOLOGY]	 = "[s][s]?cc?[s]c",
	[HEADER_NUMA_TOPOLOGY]	 = "[488l]",
	[HEADER_PMU_MAPPINGS]	 = "[4s]",
	[HEADER_GROUP_DESC]	 = "[s44]",
	[HEADER_AUXTRACE]	 = "{88}",
	[HEADER_CACHE]		 = "4[4444sss]",
	[HEADER_SAMPLE_TIME]	 = "88",
	[HEADER_MEM_TOPOLOGY]	 = "88{88m}",
	[HEADER_CLOCKID]	 = "8",
	[HEADER_DIR_FORMAT]	 = "8",
	[HEADER_BPF_BTF]	 = "[4b]",
	[HEADER_COMPRESSED]	 = "44444",
	[HEADER_CPU_PMU_CAPS]	 = "[ss]",
	[HEADER_CLOCK_DATA]	 = "4488",
	[HEADER_HYBRID_TOPOLOGY] = "[ss]",
	[HEADER_PMU_CAPS]	 = "[[ss]s]",
};

/* Once bad, it stays bad and gives zeros. */
struct section_reader {
	const struct input *in;
	const void *at;
	u64 left;
	u32 *nr_cpus;
	bool bad;
};

static const void *take(struct section_reader *c, u64 size)
{
	const void *start = c->at;

	c->bad |= size > c->left;
	if (c->bad)
		return NULL;
	c->at += size;
	c->left -= size;
	return start;
}

static u64 take_number(struct section_reader *c, size_t size)
{
	const void *field = take(c, size);

	if (!field)
		return 0;
	return size == sizeof(u32) ? input__u32(c->in, field) : input__u64(c->in, field);
}

static void take_terminated(struct section_reader *c, u64 size)
{
	const char *text = take(c, size);

	c->bad |= !text || !memchr(text, 0, size);
}

/* perf expands a range of CPUs in quadratic time, however long it is. */
static void take_cpu_list(struct section_reader *c)
{
	u64 size = take_number(c, sizeof(u32));
	const char *text = c->at;

	take_terminated(c, size);
	while (!c->bad && *text) {
		size_t digits = strspn(text, "0123456789");

		c->bad = digits > 4 || !strchr(",-\n", text[digits]);
		text += digits ?: 1;
	}
}

static void take_field(struct section_reader *c, char kind)
{
	u64 number;

	switch (kind) {
	case 's':
		take_terminated(c, take_number(c, sizeof(u32)));
		break;
	case 'l':
		take_cpu_list(c);
		break;
	case 'b':
		take(c, take_number(c, sizeof(u32)));
		break;
	case 'm':
		number = take_number(c, sizeof(u64));
		c->bad |= number > INT_MAX;
		take(c, BITS_TO_U64(number) * sizeof(u64));
		break;
	case 'n':
		number = take_number(c, sizeof(u32));
		c->bad |= number > MAX_CPUS;
		*c->nr_cpus = c->bad ? 0 : number;
		break;
	case 'c':
		take(c, *c->nr_cpus * sizeof(u32));
		break;
	default:
		take(c, kind - '0');
	}
}

static const char *closing_bracket(const char *shape)
{
	int depth = 0;

	do {
		depth += !!strchr("[{", *shape) - !!strchr("]}", *shape);
	} while (depth && shape++);
	return shape;
}

static void take_shape(struct section_reader *c, const char *shape)
{
	for (; *shape && !strchr("]}", *shape); shape++) {
		if (*shape == '?') {
			if (!c->left)
				return;
		} else if (strchr("[{", *shape)) {
			u64 count = take_number(c, *shape == '[' ? sizeof(u32) : sizeof(u64));

			while (count-- && !c->bad)
				take_shape(c, shape + 1);
			shape = closing_bracket(shape);
		} else {
			take_field(c, *shape);
		}
	}
}

static void take_event_descs(struct section_reader *c)
{
	u32 count = take_number(c, sizeof(u32));
	u32 attr_size = take_number(c, sizeof(u32));

	c->bad |= attr_size < PERF_ATTR_SIZE_VER0 || attr_size > MAX_ATTR_SIZE;
	while (count-- && !c->bad) {
		const void *attr = take(c, attr_size);
		u64 nr_ids = take_number(c, sizeof(u32));

		/* Swapping an attr goes by the size that it claims. */
		c->bad |= attr && input__u32(c->in, attr + sizeof(u32)) > attr_size;
		take_field(c, 's');
		take(c, nr_ids * sizeof(u64));
	}
}

static void take_build_ids(struct section_reader *c)
{
	const size_t fixed = sizeof(struct perf_record_header_build_id);

	while (c->left && !c->bad) {
		const struct perf_record_header_build_id *entry = take(c, fixed);
		u16 size;

		if (!entry)
			return;
		size = input__u16(c->in, &entry->header.size);
		c->bad |= size < fixed || size > fixed + PATH_MAX;
		if (input__u16(c->in, &entry->header.misc) & PERF_RECORD_MISC_BUILD_ID_SIZE)
			c->bad |= entry->size > BUILD_ID_SIZE;
		take_terminated(c, size - fixed);
	}
}

/* A program's info holds the offsets of its arrays in the data after it. */
static void take_bpf_program(struct section_reader *c)
{
	u64 info_size = take_number(c, sizeof(u32));
	u64 data_size = take_number(c, sizeof(u32));
	u64 arrays = take_number(c, sizeof(u64));
	const void *raw = take(c, info_size);
	struct bpf_prog_info info = {};

	if (!take(c, data_size) || c->in->swapped)
		return;
	memcpy(&info, raw, min_t(u64, info_size, sizeof(info)));
	if (!info.nr_jited_ksyms)
		return;

	c->bad |= (arrays & BPF_SYMBOL_ARRAYS) != BPF_SYMBOL_ARRAYS ||
		  info.jited_ksyms > data_size || info.jited_func_lens > data_size ||
		  info.nr_jited_ksyms > (data_size - info.jited_ksyms) / sizeof(u64) ||
		  info.nr_jited_ksyms > (data_size - info.jited_func_lens) / sizeof(u32);
}

bool check__feature(const struct input *in, int feat, const void *data, u64 size, u32 *nr_cpus)
{
	struct section_reader c = { .in = in, .at = data, .left = size, .nr_cpus = nr_cpus };

	if (feat == HEADER_EVENT_DESC) {
		take_event_descs(&c);
	} else if (feat == HEADER_BUILD_ID) {
		take_build_ids(&c);
	} else if (feat == HEADER_BPF_PROG_INFO) {
		for (u32 count = take_number(&c, sizeof(u32)); count && !c.bad; count--)
			take_bpf_program(&c);
	} else if (shapes[feat]) {
		take_shape(&c, shapes[feat]);
	}
	return !c.bad;
}

void check__ignore_feature(const struct input *in, u64 offset, int feat)
{
	pr_warning("%s: offset %#" PRIx64 ": ignoring header feature %d: damaged\n",
		   in->path, offset, feat);
}
