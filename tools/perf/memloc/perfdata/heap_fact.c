// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include "memloc/perfdata/heap_fact.h"

#define MAX_LEB128	10
/* With -z, a record has to fit into the smallest ring buffer, which is one page. */
#define FULL_LIST	3800

static u8 *put_leb128(u8 *at, s64 value)
{
	for (; value < -64 || value > 63; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value & 0x7f;
	return at;
}

/* Returns NULL if the number does not end in time. */
static const u8 *get_leb128(const u8 *at, const u8 *end, u64 *value)
{
	*value = 0;
	for (unsigned int shift = 0; at < end && shift < 64; shift += 7, at++) {
		*value |= (u64)(*at & 0x7f) << shift;
		if (*at & 0x80)
			continue;
		if ((*at & 0x40) && shift + 7 < 64)
			*value |= ~0ULL << (shift + 7);
		return at + 1;
	}
	return NULL;
}

int heap_list__add(struct heap_list *list, const void *entry, size_t size, u64 time,
		   struct strbuf *out)
{
	u8 bytes[HEAP_MAX_FIELDS * MAX_LEB128], *end = bytes;
	const u64 *fields = entry;
	int err;

	if (!list->bytes.len) {
		memset(list->last, 0, sizeof(list->last));
		list->nr_fields = size / sizeof(u64);
		list->time = time;
	}
	for (size_t i = 0; i < list->nr_fields; i++) {
		end = put_leb128(end, fields[i] - list->last[i]);
		list->last[i] = fields[i];
	}
	err = strbuf_add(&list->bytes, bytes, end - bytes);
	return err || list->bytes.len < FULL_LIST ? err : heap_list__flush(list, out);
}

int heap_list__flush(struct heap_list *list, struct strbuf *out)
{
	const struct fact fact = {
		.kind = list->kind,
		.time = list->time,
		.numbers = &list->nr_fields,
		.numbers_size = sizeof(list->nr_fields),
		.bytes = list->bytes.buf,
		.nr_bytes = list->bytes.len,
	};

	if (!list->bytes.len)
		return 0;
	return fact__write(&fact, out) ?: strbuf_setlen(&list->bytes, 0);
}

int heap_list__read(const struct fact *fact, int take(void *arg, const void *entry), void *arg)
{
	const u8 *at = fact->bytes, *end = at + fact->nr_bytes;
	u64 nr_fields, entry[HEAP_MAX_FIELDS] = {};
	int err = 0;

	fact__numbers(fact, &nr_fields, sizeof(nr_fields));
	if (!nr_fields || nr_fields > HEAP_MAX_FIELDS)
		return -EINVAL;

	while (at < end && !err) {
		for (size_t i = 0; i < nr_fields; i++) {
			u64 difference;

			at = get_leb128(at, end, &difference);
			if (!at)
				return -EINVAL;
			entry[i] += difference;
		}
		err = take(arg, entry);
	}
	return err;
}
