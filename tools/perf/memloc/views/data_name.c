// SPDX-License-Identifier: GPL-2.0
/* Each function has its own name for some data. This picks the one that says most. */
#include <string.h>
#include "util/symbol.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/assignee.h"
#include "memloc/names/binary.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/source_file.h"
#include "memloc/read/recording.h"
#include "memloc/types/field.h"
#include "memloc/types/pointer_name.h"
#include "memloc/types/typer.h"
#include "memloc/views/data_name.h"
#include "memloc/views/view.h"

/* A rare access may go through a pointer that has strayed, and its code is not worth reading. */
#define MINOR_SITE	200

const struct pointer_name *instruction__pointer(struct instruction code, bool is_store,
						const struct alloc_site *alloc,
						const struct recording *recording)
{
	if (!code.map || is_library_binary(map__dso(code.map)) ||
	    frames__own(instruction__frames(code))->library)
		return NULL;
	return typer__pointer(recording->typer, code, is_store, alloc);
}

const struct pointer_name *access_site__pointer(const struct access_site *site,
						const struct recording *recording)
{
	const struct counts *counts = &site->row.counts;

	if (!source__is_precise(counts->source))
		return NULL;
	return instruction__pointer(access_site__code(site), counts->stores > counts->loads,
				    site->key.alloc, recording);
}

/* The class whose method allocates, as in "vector<Order>::resize". */
static const char *allocating_class(const struct alloc_site *alloc)
{
	const char *label = alloc && alloc->callee ? alloc->callee->name : "";
	const char *end = strstr(label, ">::");

	return end && *label != '<' ? internf("%.*s", (int)(end + 1 - label), label) : NULL;
}

static const char *name_in_source(const struct alloc_site *alloc,
				  const struct analysis_options *options)
{
	struct source_file file;
	const char *name;

	if (!alloc || !frame__is_quotable(alloc->own) || options->no_source)
		return NULL;
	source_file__open(&file, alloc->own->file, alloc->own_call, options->source_path);
	name = alloc_site__assignee(alloc, source_file__line(&file, alloc->own->line));
	source_file__close(&file);
	return name;
}

static bool leads(const struct site_part *a, const struct site_part *b)
{
	return a->member.samples != b->member.samples ? a->member.samples > b->member.samples :
							a->member.order < b->member.order;
}

struct data_name counts__name(const struct counts *counts, const struct recording *recording,
			      const struct analysis_options *options,
			      const struct alloc_site *alloc)
{
	const struct site_part *busiest = NULL, *typed = NULL;
	const struct pointer_name *best = NULL;
	struct data_name name = {};
	struct type *container;
	u64 all = 0;

	set__for_each(part, &counts->sites)
		all += part->key->cost[COST_FAULTS] ? 0 : part->member.samples;
	set__for_each(part, &counts->sites) {
		const struct access_site *site = part->key;
		const struct pointer_name *own;

		if (MINOR_SITE * part->member.samples < all || !site->key.object ||
		    (alloc && (!site->key.alloc ||
			       alloc_site__place(site->key.alloc) != alloc_site__place(alloc))))
			continue;
		if (site->field && site->field->type && (!typed || leads(part, typed)))
			typed = part;
		own = site->key.variable || site->key.object->kind == OBJECT_STACK ? NULL :
		      access_site__pointer(site, recording);
		if (own && (!best || own->rank > best->rank ||
			    (own->rank == best->rank && leads(part, busiest)))) {
			best = own;
			busiest = part;
		}
	}
	container = best ? pointer_name__container(best) : NULL;
	/* The line that grows a container often has only a local reference to it. */
	if (counts->sites.set.nr &&
	    (!best || best->rank < RANK_MEMBER || best->is_element || !allocating_class(alloc)))
		name.variable = name_in_source(alloc, options);
	name.variable = name.variable ?: pointer_name__text(best);

	/*
	 * The demangler spells types better than DWARF does, but may know only a base class,
	 * or in Rust only "Vec<T,A>".
	 */
	name.type = allocating_class(alloc);
	if (container && (!name.type || *name.type == '_' || container->language == LANGUAGE_RUST))
		name.type = type__label(container);
	if (!name.type && typed) {
		struct type *type = typed->key->field->type;
		const struct symbol *variable = typed->key->key.variable;
		u64 size = variable ? symbol__size(variable) : alloc ? alloc->totals.max_size : 0;
		bool is_array = (!typed->key->field->path && !variable) ||
				(type->size && size >= 2 * (u64)type->size);

		name.type = internf("%s%s", type__label(type), is_array ? "[]" : "");
	}
	return name;
}
