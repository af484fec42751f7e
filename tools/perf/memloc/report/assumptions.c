// SPDX-License-Identifier: GPL-2.0
/* What a report takes for granted, because its recording cannot show it. */
#include <inttypes.h>
#include <stdio.h>
#include "util/strbuf.h"
#include "memloc/read/binaries.h"
#include "memloc/read/recording.h"
#include "memloc/report/assumptions.h"
#include "memloc/views/value.h"

static void assume(struct value *fields, struct strbuf *words, const char *key,
		   const char *sentence)
{
	value__text(fields, key, sentence);
	strbuf_addf(words, "%s%s", words->len ? " " : "", sentence);
}

void describe_assumptions(const struct recording *recording, struct value *summary,
			  struct value *overview)
{
	struct value *fields = value__record(summary, "assumptions");
	struct strbuf words = STRBUF_INIT;
	u64 addresses = 0, assumed = 0;
	char sentence[256];

	recording__for_each_source(source, recording) {
		addresses += source->with_address;
		assumed += source->assumed;
	}
	if (assumed) {
		snprintf(sentence, sizeof(sentence),
			 "For %" PRIu64 " address%s (%.1f%%), that a loop went on, or that a pointer or the code had not changed when it was read.",
			 assumed, assumed > 1 ? "es" : "", 100.0 * assumed / addresses);
		assume(fields, &words, "addresses", sentence);
	}
	if (addresses && !recording->sees_moves)
		assume(fields, &words, "mappings",
		       "That mremap() put no memory in the place of other memory; only root's 'perf mem record' traces it.");
	if (recording->sources && !recording->binaries->identified)
		assume(fields, &words, "binaries",
		       "That no binary was replaced before perf read it; --buildid-mmap rules that out.");
	if (words.len)
		value__text(overview, "Assumed", words.buf);
	strbuf_release(&words);
}
