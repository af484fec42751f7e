// SPDX-License-Identifier: GPL-2.0
/* What the formats share: walking a table, and making users' names safe to print. */
#include <errno.h>
#include <locale.h>
#include <stdint.h>
#include <wchar.h>
#include <wctype.h>
#include <linux/kernel.h>
#include "ui/progress.h"
#include "util/strbuf.h"
#include "memloc/output/output.h"

int table__visit_rows(const struct table *table, size_t top,
		      int (*visit)(const struct value *row, void *arg), void *arg)
{
	struct ui_progress progress;
	int err = 0;

	ui_progress__init(&progress, min(top, table->nr_rows), "Writing rows...");
	for (size_t s = 0; s < table->nr_sections; s++) {
		const struct section *section = &table->sections[s];

		for (size_t i = 0; !err && i < min(top, section->nr_rows); i++) {
			struct value *row = table->row(table, section->first + i);

			err = row ? visit(row, arg) : -ENOMEM;
			value__delete(row);
			ui_progress__update(&progress, 1);
		}
	}
	ui_progress__finish();
	return err;
}

struct character {
	size_t	bytes;
	bool	valid;
	int	columns;	/* -1 for a control */
};

/* Reports are UTF-8 whatever the user's locale. */
static struct character first_character(const char *text)
{
	struct character c = { .bytes = 1, .valid = true, .columns = 1 };
	static locale_t utf8;
	mbstate_t state = {};
	locale_t old;
	size_t bytes;
	wchar_t wide;

	if (*text >= ' ' && *text <= '~')
		return c;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	old = uselocale(utf8);
	bytes = mbrtowc(&wide, text, strnlen(text, 4), &state);
	c.valid = bytes <= 4 && wide <= 0x10ffff;
	c.bytes = c.valid ? bytes : 1;
	c.columns = c.valid ? wcwidth(wide) : -1;
	uselocale(old);

	/* These reverse the direction of what follows. */
	if (c.valid && ((wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069)))
		c.columns = -1;
	return c;
}

int text__escape(struct strbuf *to, const char *text, enum escape escape)
{
	int err = strbuf_grow(to, strlen(text)) ?: strbuf_addstr(to, "");

	while (*text && !err) {
		struct character c = first_character(text);

		while (c.columns >= 0 && text[c.bytes] >= ' ' && text[c.bytes] <= '~')
			c.bytes++;
		if (c.columns >= 0 || (c.valid && escape == ESCAPE_NOTHING) ||
		    (*text == '\n' && escape == ESCAPE_CONTROLS_BUT_NEWLINE)) {
			err = strbuf_add(to, text, c.bytes);
		} else if (*text == '\t' && escape == ESCAPE_CONTROLS_BUT_TABS) {
			err = strbuf_addstr(to, "    ");
		} else {
			for (size_t i = 0; i < c.bytes && !err; i++)
				err = strbuf_addf(to, "\\x%02x", (unsigned char)text[i]);
		}
		text += c.bytes;
	}
	return err;
}

static size_t measure(const char *text, size_t max_columns, size_t *columns)
{
	size_t bytes = 0;

	*columns = 0;
	while (text[bytes]) {
		struct character c = first_character(text + bytes);

		if (*columns + c.columns > max_columns)
			break;
		*columns += c.columns;
		bytes += c.bytes;
	}
	return bytes;
}

size_t text__width(const char *text)
{
	size_t columns;

	measure(text, SIZE_MAX, &columns);
	return columns;
}

size_t text__prefix(const char *text, size_t columns)
{
	size_t used;

	return measure(text, columns, &used);
}
