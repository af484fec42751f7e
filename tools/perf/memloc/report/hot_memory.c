// SPDX-License-Identifier: GPL-2.0
/* How much of the program's memory holds most of its time, against what is resident. */
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/strbuf.h"
#include "memloc/estimate/footprint.h"
#include "memloc/read/recording.h"
#include "memloc/report/hot_memory.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"

/* Nobody sizes a cache for less, or moves it to a slower tier. */
#define WORTH_SAYING	SZ_32M

/* As "90M", as "90M (20M to 120M)" if that may be off by more than two, or as "20M to 120M". */
static int add_size(struct strbuf *words, struct range bytes)
{
	if (bytes.best && bytes.best <= 2 * bytes.low && bytes.high <= 2 * bytes.best)
		return strbuf_addstr(words, size_words(bytes.best).text);
	if (bytes.best)
		return strbuf_addf(words, "%s (%s to %s)", size_words(bytes.best).text,
				   size_words(bytes.low).text, size_words(bytes.high).text);
	return strbuf_addf(words, "%s to %s", size_words(bytes.low).text,
			   size_words(bytes.high).text);
}

static int say(struct strbuf *words, const struct footprint *footprint, u64 resident)
{
	int err = 0;

	for (int i = 0; !err && i < NR_HOT_SHARES; i++) {
		if (footprint->hot[i].high)
			err = strbuf_addf(words, words->len ? ", %d%% in " :
					  "About %d%% of the time on data is in ",
					  hot_share__percent(i)) ?:
			      add_size(words, footprint->hot[i]);
	}
	if (err || !words->len)
		return err;
	if (resident)
		err = strbuf_addf(words, "; %s is resident", size_words(resident).text);
	return err ?: strbuf_addstr(words, ". Rare accesses escape sampling. See --by hot.");
}

void report__add_hot_memory(struct report *report, const struct access_sites *sites)
{
	struct value *out = value__record(report->summary, "hot_memory");
	struct strbuf words = STRBUF_INIT;
	struct footprint footprint;
	u64 resident;

	value__known_if(out, sites);
	if (!sites || !value__require(out, !access_sites__footprint(sites, &footprint)))
		return;
	resident = resident_set__bytes(&sites->recording->resident, sites->recording->filter);
	describe_footprint(out, &footprint);
	value__size(out, "resident_bytes", resident);
	if (max(resident, footprint.spanned) >= WORTH_SAYING &&
	    value__require(out, !say(&words, &footprint, resident)) && words.len)
		value__text(report->overview, "Hot memory", words.buf);
	strbuf_release(&words);
}
