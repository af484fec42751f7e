// SPDX-License-Identifier: GPL-2.0
/* A struct line by line, as pahole lists it, with the samples of each member. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/views/describe.h"
#include "memloc/views/layout.h"

static void describe_declaration(struct value *out, const struct type_member *member,
				 enum language language)
{
	const char *type = type__brief(member->type), *name = member->name;
	const char *bounds = member->type->kind == TYPE_ARRAY ? strchrnul(type, '[') : "";
	int length = strlen(type) - strlen(bounds);

	if (!name)
		value__textf(out, "declaration", member->is_virtual ? "%s (virtual base)" :
			     member->is_base ? "%s (base class)" : "%s", type);
	else if (language == LANGUAGE_FORTRAN)
		value__textf(out, "declaration", "%s :: %s", type, name);
	else if (language == LANGUAGE_MANAGED)
		value__textf(out, "declaration", "%s%s%s", type, *type ? " " : "", name);
	else if (language >= LANGUAGE_RUST)
		value__textf(out, "declaration", language == LANGUAGE_GO ? "%s %s" : "%s: %s", name,
			     type);
	else if (member->bits)
		value__textf(out, "declaration", "%s %s:%u", type, name, member->bits);
	else
		value__textf(out, "declaration", "%.*s%s%s%s", length, type,
			     length && type[length - 1] == '*' ? "" : " ", name, bounds);
}

static struct value *add_item(struct value *list, const char *kind, s64 offset, s64 size)
{
	struct value *out = value__record(list, NULL);

	value__text(out, "kind", kind);
	value__count(out, "offset", offset);
	value__count(out, "size", size);
	return out;
}

static void add_member(const struct layout *layout, const struct member_heat *heat,
		       const struct source *source, bool sees_stores, struct value *list)
{
	const struct type_member *member = heat->member;
	struct value *out = add_item(list, "member", member->offset, member->size);

	value__text(out, "name", member_heat__name(heat));
	value__text(out, "type", type__name(member->type));
	value__known_if(value__count(out, "bits", member->bits), member->bits);
	value__count(out, "samples", heat->samples);
	value__percent(out, "percent", heat->samples, layout->samples);
	describe_time(out, source, heat->period);
	value__known_if(value__count(out, "loads", heat->loads), source->gives_ops);
	value__known_if(value__count(out, "stores", heat->stores), source->gives_ops);
	value__known_if(value__count(out, "writers", heat->writers),
			heat->writers || (source->gives_ops && sees_stores));
	describe_declaration(out, member, layout->type->language);
}

/* Marks the line that holds @offset, if it is not the one that was last marked. */
static void add_line(const struct layout *layout, s64 offset, s64 *marked, struct value *list)
{
	s64 line = offset / layout->line_size;

	if (line <= *marked)
		return;
	*marked = line;
	value__textf(add_item(list, "line", line * layout->line_size, layout->line_size),
		     "declaration", "/* --- cache line %" PRId64 " --- */", line);
}

static void add_hole(const struct layout *layout, s64 start, s64 end, s64 *marked,
		     struct value *list)
{
	if (end <= start)
		return;
	add_line(layout, start, marked, list);
	value__text(add_item(list, "hole", start, end - start), "declaration",
		    end == layout->type->size ? "/* padding */" : "/* hole */");
}

void layout__list(const struct layout *layout, const struct source *source, bool sees_stores,
		  struct value *list)
{
	s64 end = 0, marked = 0;

	layout__for_each_member(heat, layout) {
		const struct type_member *member = heat->member;

		if (member->is_base && type__is_empty(member->type))
			continue;
		add_hole(layout, end, member->offset, &marked, list);
		add_line(layout, member->offset, &marked, list);
		add_member(layout, heat, source, sees_stores, list);
		end = max(end, member->offset + member->size);
	}
	add_hole(layout, end, layout->type->size, &marked, list);
}
