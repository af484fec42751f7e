/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_WORDS_H
#define __PERF_MEMLOC_WORDS_H

/* Pieces of the sentences that findings are made of. */

#include "memloc/names/frames.h"
#include "memloc/read/source.h"

struct access_site;
struct field;

/* A text that lives until the end of the statement, as in printf("%s", words().text). */
struct words {
	char text[256];
};

/* "41% of the time (1.2 s)", or "41% of the sampled accesses" if @source has no time. */
struct words share_words(const struct source *source, double period);
/* A function and its line, as "revenue (shop.cpp:39)". */
struct words frame_words(const struct frame *frame);
/* "Order.price" if @field is known to be a member of a struct, or else NULL. */
const char *member_words(const struct field *field);
/* For such a field " See --layout Order.", and otherwise nothing. */
struct words layout_words(const struct field *field);

/* The user's line that @site is part of, or that calls it if a stack shows that. */
const struct frame *access_site__line(const struct access_site *site, struct instruction *code);
/* Whether that line is a library's, and whether it is known to be one that the user can edit. */
bool access_site__in_library(const struct access_site *site);
bool access_site__is_editable(const struct access_site *site);
/* Whether any of the @words, a list that ends in NULL, is in @text, which may be NULL. */
bool mentions(const char *text, const char *const *words);

#define MENTIONS(text, ...) mentions(text, (const char *const[]){ __VA_ARGS__, NULL })

#endif /* __PERF_MEMLOC_WORDS_H */
