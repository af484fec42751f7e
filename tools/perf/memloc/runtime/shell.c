// SPDX-License-Identifier: GPL-2.0
/* Writes commands for the user to copy. */
#include <string.h>
#include <linux/ctype.h>
#include "util/strbuf.h"
#include "memloc/runtime/shell.h"

int shell__quote(struct strbuf *to, const char *word)
{
	const char *plain = word;
	int err;

	/* NAME=VALUE could pass for an assignment, but an option or a dotted name cannot. */
	while (isalnum(*plain) || (*plain && strchr("+-./_:,", *plain)) ||
	       (*plain == '=' && strcspn(word, "-.:") < (size_t)(plain - word)))
		plain++;
	if (*word && !*plain)
		return strbuf_addstr(to, word);

	for (err = strbuf_addch(to, '\''); *word && !err; word++)
		err = *word == '\'' ? strbuf_addstr(to, "'\\''") : strbuf_addch(to, *word);
	return err ?: strbuf_addch(to, '\'');
}
