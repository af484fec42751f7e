// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/names/binary.h"
#include "memloc/names/frames.h"
#include "memloc/views/describe_code.h"

void describe_frame(struct value *list, const struct frame *frame)
{
	struct value *item = value__record(list, NULL);
	struct value *name = value__text(item, "function", frame->function);

	if (name)
		name->label = frame->label;
	value__text(item, "source", frame->source);
}

void describe_code(struct value *out, struct instruction code)
{
	const struct frames *frames = instruction__frames(code);
	const struct frame *function = frames__outermost(frames), *own = frames__own(frames);
	struct value *inlined, *name;

	value__text(out, "function", function->function);
	value__flag(out, "folded", function->folded);
	value__text(out, "source", own->source);
	inlined = value__list(out, "inlined");
	for (size_t i = frames->own + own->inlined; i--; )
		describe_frame(inlined, &frames->frame[i]);
	value__text(out, "binary", code.map ? binary__name(map__dso(code.map)) : NULL);
	value__hex(out, "ip", instruction__ip(code));

	name = value__text(out, "code", function->function ?: function->label);
	if (name)
		name->label = frames->label;
}

int add_lasting_function(struct strbuf *name, const char *function)
{
	static const char *const suffixes[] = {
		" [clone .", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.",
	};
	size_t length = strlen(function);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(function, suffixes[i]);

		/* Go's "main.coldStart" is a function of its own. */
		if (suffix && !(strstarts(suffix, ".cold") && isalnum(suffix[strlen(".cold")])))
			length = min(length, (size_t)(suffix - function));
	}
	return strbuf_add(name, function, length);
}
