// SPDX-License-Identifier: GPL-2.0
/* What is kept of a function once its types have been followed. */
#include <linux/kernel.h>
#include "memloc/model/search.h"
#include "memloc/types/member_path.h"
#include "memloc/types/typed_access.h"

/* Accesses this few bytes of code apart are taken to be of one statement or loop. */
#define NEIGHBOURHOOD	128

void typed_access__fill(struct typed_access *access, const struct member_path *path,
			const struct field *via)
{
	access->field = field__at(path, access->size, via);
	for (int i = 0; i < path->nr; i++) {
		struct type *type = path->steps[i].type;

		if (type__canonical(type) == access->field->type) {
			access->offset = path->steps[i].offset;
			/* Pools often align their objects to no more than a word. */
			access->alignment = min_t(u32, type__alignment(type), sizeof(u64));
			return;
		}
	}
}

static struct counted_access *last_before(struct typed_accesses *accesses, u64 address)
{
	struct counted_access *first = accesses->entries;
	size_t nr = count_leading(i, accesses->nr, first[i].access.address < address);

	return nr ? &first[nr - 1] : NULL;
}

const struct typed_access *typed_accesses__call(struct typed_accesses *accesses, u64 address)
{
	struct counted_access *found = last_before(accesses, address + 1);

	return found ? &found->access : NULL;
}

struct typed_access typed_accesses__find(struct typed_accesses *accesses, u64 address,
					 bool is_after, bool is_store)
{
	struct counted_access *found = last_before(accesses, address + !is_after);

	if (!found || found->access.address + (is_after ? found->access.length : 0) != address)
		return typed_access__unknown(UNTYPED_NO_ACCESS);
	if (found > accesses->entries && found[-1].access.address == found->access.address &&
	    found[-1].access.is_store == is_store)
		found--;
	found->access.samples = &found->samples;
	return found->access;
}

void typed_accesses__credit_neighbours(const struct typed_accesses *accesses)
{
	const struct counted_access *first = accesses->entries, *end = first + accesses->nr;

	for (const struct counted_access *at = first; at < end; at++) {
		const struct typed_access *sampled = &at->access;

		if (!at->samples || !sampled->field->path)
			continue;
		while (first->access.address + NEIGHBOURHOOD < sampled->address)
			first++;
		for (const struct counted_access *near = first;
		     near < end && near->access.address <= sampled->address + NEIGHBOURHOOD;
		     near++) {
			struct field *field = near->access.field;
			const struct counted_access *earlier = first;

			while (earlier->access.field != field)
				earlier++;
			if (earlier == near && field != sampled->field &&
			    field->type == sampled->field->type)
				field->alongside += at->samples;
		}
	}
}
