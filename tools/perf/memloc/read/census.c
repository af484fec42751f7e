// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "util/strlist.h"
#include "memloc/model/number_map.h"
#include "memloc/read/census.h"

#define MAX_LISTED	10

void census__init(struct census *census)
{
	census->matched = false;
	number_map__init(&census->samples);
}

void census__exit(struct census *census)
{
	hashmap__clear(&census->samples);
}

bool census__count(struct census *census, bool passes, long item)
{
	long samples = 0;

	census->matched |= passes;
	if (census->matched)
		return passes;
	hashmap__find(&census->samples, item, &samples);
	/* Without memory, the list is only shorter. */
	hashmap__set(&census->samples, item, samples + 1, NULL, NULL);
	return false;
}

static int most_first(const void *first, const void *second)
{
	const struct hashmap_entry *a = first, *b = second;

	return (a->value < b->value) - (a->value > b->value);
}

int census__list(const struct census *census, int (*name)(long item, struct strbuf *to),
		 struct strbuf *to)
{
	struct hashmap_entry *sorted = calloc(census->samples.sz + 1, sizeof(*sorted)), *entry;
	struct strlist *listed = strlist__new(NULL, NULL);
	struct strbuf text = STRBUF_INIT;
	int err = sorted && listed ? 0 : -ENOMEM;
	size_t nr = 0, bucket;

	if (!err) {
		hashmap__for_each_entry((&census->samples), entry, bucket)
			sorted[nr++] = *entry;
		qsort(sorted, nr, sizeof(*sorted), most_first);
	}
	for (size_t i = 0; !err && i < nr; i++) {
		err = strbuf_setlen(&text, 0) ?: name(sorted[i].key, &text);
		if (err || strlist__has_entry(listed, text.buf))
			continue;
		if (strlist__nr_entries(listed) == MAX_LISTED) {
			err = strbuf_addstr(to, " and more");
			break;
		}
		err = strbuf_addf(to, "%s%s", i ? ", " : "", text.buf) ?:
		      strlist__add(listed, text.buf);
	}
	strbuf_release(&text);
	strlist__delete(listed);
	free(sorted);
	return err;
}
