// SPDX-License-Identifier: GPL-2.0
/*
 * Names an access as its programmer would. The way to a counter may lead through
 * a hash table's node, a pair, the user's struct and an atomic. Only the user's
 * struct and its member are worth telling.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/model/key.h"
#include "memloc/names/intern.h"
#include "memloc/names/shorten.h"
#include "memloc/types/field.h"
#include "memloc/types/member_path.h"
#include "memloc/types/standard.h"

/* Of the members that share a place, this many are named. */
#define MAX_ALTERNATIVES	4
/* A type with a longer name than the first is shortened to the second. */
#define PLAIN_LENGTH		40
#define LABEL_LENGTH		44
#define BRIEF_LENGTH		20

static const struct {
	const char *key, *phrase;
} reasons[UNTYPED_MAX] = {
	[UNTYPED_NO_ACCESS]	= { "no_access", "not at a memory access" },
	[UNTYPED_PAGE_FAULT]	= { "page_fault", "in a page fault" },
	[UNTYPED_NO_BINARY]	= { "no_binary", "no file has the code" },
	[UNTYPED_NO_DEBUG_INFO]	= { "no_debug_info", "no debug info" },
	[UNTYPED_NO_DECODER]	= { "no_decoder", "the code cannot be decoded" },
	[UNTYPED_FOLDED]	= { "folded", "several functions share this code" },
	[UNTYPED_STACK]		= { "stack", "unnamed stack slots" },
	[UNTYPED_POINTER]	= { "untyped_pointer", "no type for the pointer" },
	[UNTYPED_BYTES]		= { "bytes", "copied or scanned as plain bytes" },
	[UNTYPED_DOUBTFUL]	= { "doubtful", "does not fit the pointer's type" },
	[UNTYPED_RUNTIME]	= { "runtime", "outside the managed heap" },
	[UNTYPED_ALLOCATING]	= { "allocating", "memory for new objects" },
	[UNTYPED_UNCONFIRMED]	= { "unconfirmed", "the object could not be confirmed" },
};

/* A field's path, while it is put together. */
struct naming {
	char	text[512];
	size_t	length;
	int	end;		/* the step that the text leads to */
	s64	offset, size;	/* of the place that it names, in that step's type */
};

struct field *field__untyped(enum untyped reason)
{
	static struct field untyped[UNTYPED_MAX];

	untyped[reason].untyped = reason;
	return &untyped[reason];
}

const char *untyped__key(enum untyped reason)
{
	return reasons[reason].key;
}

const char *untyped__phrase(enum untyped reason)
{
	return reasons[reason].phrase;
}

static void naming__add(struct naming *naming, const char *separator, const char *name)
{
	naming->length += scnprintf(naming->text + naming->length,
				    sizeof(naming->text) - naming->length, "%s%s",
				    naming->length ? separator : "", name);
}

static bool has_any_bit(const struct type_member *member, s64 offset, u64 bits)
{
	s64 first = (member->offset - offset) * 8 + member->first_bit;

	if (!bits || !member->bits)
		return true;
	for (s64 bit = first < 0 ? 0 : first; bit < first + member->bits && bit < 64; bit++) {
		if (bits >> bit & 1)
			return true;
	}
	return false;
}

/* Names the bit fields, or the members of a union, that the access overlaps. */
static void naming__add_alternatives(struct naming *naming, const struct member_path *path, int at,
				     u32 size)
{
	const struct path_step *step = &path->steps[at];
	bool is_union = step->type->kind == TYPE_UNION;
	s64 end = 0;
	int nr = 0;

	type__for_each_member(step->type, member) {
		if (!member->name || !(is_union || member->bits) ||
		    member->offset >= step->offset + (is_union || !size ? 1 : size) ||
		    member->offset + member->size <= step->offset ||
		    !has_any_bit(member, step->offset, path->bits))
			continue;
		if (!nr)
			naming->offset = member->offset;
		if (nr <= MAX_ALTERNATIVES)
			naming__add(naming, nr ? "|" : ".",
				    nr < MAX_ALTERNATIVES ? member->name : "...");
		end = max(end, member->offset + member->size);
		nr++;
	}
	if (nr) {
		naming->end = at;
		naming->size = end - naming->offset;
	}
}

static bool is_worth_naming(const struct path_step *step)
{
	const char *name = step->member->name;

	return name && (!step->type->is_library || !strcmp(name, "first") ||
			!strcmp(name, "second"));
}

static void naming__add_member(struct naming *naming, const struct member_path *path, int at)
{
	naming__add(naming, type__separator(path->steps[at].type), path->steps[at].member->name);
	naming->end = at;
	naming->offset = path->steps[at].member->offset;
	naming->size = path->steps[at].member->size;
}

/* An atomic, or an Option of a Box, is one scalar to its user, and may be a member of anything. */
static bool is_wrapped_scalar(const struct member_path *path, int at)
{
	const struct type *type = path->steps[at].type, *leaf = path->steps[path->nr - 1].type;

	return type->is_library && type__is_scalar(leaf) && leaf->size == type->size;
}

static void naming__init(struct naming *naming, const struct member_path *path, int first, u32 size)
{
	const struct path_step *last = &path->steps[path->certain - 1];
	int arrays = 0;

	*naming = (struct naming){ .end = first, .size = path->steps[first].type->size };
	if (path->is_nil_check && type__has_members(path->steps[first].type)) {
		naming__add(naming, "", "(nil check)");
		naming->size = 1;
		return;
	}
	if (is_wrapped_scalar(path, first))
		return;
	for (int i = first; i < path->certain - 1; i++) {
		const struct path_step *step = &path->steps[i];

		arrays += !step->member;
		if (!step->member || !is_worth_naming(step))
			continue;
		for (; arrays; arrays--)
			naming__add(naming, "", "[]");
		if (step->member->bits)
			naming__add_alternatives(naming, path, i, size);
		else
			naming__add_member(naming, path, i);
	}

	if (path->certain < path->nr && !last->type->is_library &&
	    (!naming->length || (last[-1].member && !last[-1].member->name)))
		naming__add_alternatives(naming, path, path->certain - 1, size);
	/* In a library's own struct, its words are all that there is. */
	for (int i = first; !naming->length && i < path->certain - 1; i++) {
		if (path->steps[i].member && path->steps[i].member->name)
			naming__add_member(naming, path, i);
	}
	if (path->rival && path->rival->name && naming->length && naming->end == path->nr - 2) {
		naming__add(naming, "|", path->rival->name);
		naming->size = path->rival->offset + path->rival->size - naming->offset;
	}
}

static int path__named_step(const struct member_path *path)
{
	int library = -1;

	for (int i = 0; i < path->certain; i++) {
		const struct type *type = path->steps[i].type;

		if (!type__has_members(type))
			continue;
		/* A library's struct has anonymous unions, which are not the user's. */
		if (!type->is_library && (type->name || type->alias || library < 0))
			return i;
		if (library < 0)
			library = i;
	}
	return library < 0 ? path->nr - 1 : library;
}

static struct field *field__new(const struct member_path *path, int first,
				const struct naming *naming)
{
	struct type_table *table = path->steps[0].type->table;
	struct field *field = type_table__alloc(table, sizeof(*field));
	struct field_holder *holders = type_table__alloc(table, (naming->end - first + 1) *
								 sizeof(*holders));
	s64 start = 0;

	if (!field || !holders)
		return NULL;
	field->holders = holders;
	field->type = type__canonical(path->steps[first].type);
	field->path = naming->length ? internf("%s", naming->text) : NULL;
	field->size = naming->size;
	field->offset = naming->offset;
	for (int i = first; i < naming->end; i++)
		field->offset += path->steps[i].member ? path->steps[i].member->offset : 0;

	for (int i = first; i <= naming->end; i++) {
		const struct path_step *step = &path->steps[i];

		if (type__has_members(step->type))
			field->holders[field->nr_holders++] = (struct field_holder){
				type__canonical(step->type), field->offset - start
			};
		start += step->member ? step->member->offset : 0;
	}
	return field;
}

static long fields__key(const struct type *type, const char *path, const struct field *via)
{
	return key__mix(key__mix(str_hash(path), (uintptr_t)type), (uintptr_t)via);
}

static struct field *fields__add(struct type_table *table, long key, struct field *field)
{
	if (!field || hashmap__add(&table->fields, key, field))
		return field__untyped(UNTYPED_DOUBTFUL);
	field->next = table->last_field;
	table->last_field = field;
	field->reach = field->offset + field->size;
	return field;
}

struct field *field__at(const struct member_path *path, u32 size, const struct field *via)
{
	struct type_table *table = path->steps[0].type->table;
	int first = path__named_step(path);
	struct type *type = type__canonical(path->steps[first].type);
	struct naming naming;
	struct field *field;
	long key;

	naming__init(&naming, path, first, size);
	if (type__has_members(type) && !type->is_library)
		via = NULL;
	key = fields__key(type, naming.text, via);
	if (hashmap__find(&table->fields, key, &field))
		return field;
	field = field__new(path, first, &naming);
	if (field)
		field->via = via;
	return fields__add(table, key, field);
}

struct field *field__of_any_instance(const struct field *field)
{
	const char *name = type__name(field->type);
	struct type_table *table = field->type->table;
	struct type *type = type_table__alloc(table, sizeof(*type));
	struct field *any;
	long key;

	if (!type)
		return field__untyped(UNTYPED_FOLDED);
	type->table = table;
	type->kind = TYPE_STRUCT;
	type->language = field->type->language;
	type->is_library = true;
	type->name = strchr(name, '<') ? internf("%.*s<..>", (int)strcspn(name, "<"), name) : name;
	type = type__canonical(type);
	key = key__mix(fields__key(type, field->path, NULL), field->offset);
	if (hashmap__find(&table->fields, key, &any))
		return any;
	any = type_table__alloc(table, sizeof(*any));
	if (any)
		*any = (struct field){ .type = type, .path = field->path, .offset = field->offset,
				       .size = field->size };
	return fields__add(table, key, any);
}

static const char *type__shorten(struct type *type, size_t length)
{
	const char *name = type__name(type);
	char *shortened = type->is_library ? standard__container_name(name) : NULL;

	if (shortened) {
		const char *container = intern(name__shorten(shortened, LABEL_LENGTH));

		free(shortened);
		return internf("%s node", container ?: "?") ?: name;
	}
	if (type->language == LANGUAGE_MANAGED && strchr(name, '.'))
		return strrchr(name, '.') + 1;
	if (type->language == LANGUAGE_GO)
		return intern(name__in_package(name)) ?: name;
	/* What would be parameters in C++ is part of the name in these. */
	if (type->language == LANGUAGE_FORTRAN || type->kind == TYPE_ARRAY)
		return name;
	if (type->kind == TYPE_POINTER && !type->name && type__has_members(type__target(type)))
		return internf("%s *", type__shorten(type->target, length)) ?: name;
	shortened = type__has_members(type) ? name__shorten(name, length) : NULL;
	name = shortened ? internf("%s", shortened) ?: name : name;
	free(shortened);
	return name;
}

const char *type__label(struct type *type)
{
	if (type->language == LANGUAGE_MANAGED || type->language == LANGUAGE_GO ||
	    strlen(type__name(type)) > PLAIN_LENGTH)
		return type__shorten(type, LABEL_LENGTH);
	return type__name(type);
}

const char *type__brief(struct type *type)
{
	return type__shorten(type, BRIEF_LENGTH);
}

const char *field__brief(const struct field *field)
{
	if (!field->path && field->via)
		return internf("%s[]", field__brief(field->via) ?: "?");
	return field->path ? internf("%s%s%s", type__brief(field->type),
				     type__separator(field->type), field->path) :
			     type__brief(field->type);
}

const char *field__name(const struct field *field)
{
	const char *name;

	if (!field || !field->type)
		return NULL;
	/* Where a container is named, its nodes need not be told from those of others. */
	name = field->via ? type__brief(field->type) : type__label(field->type);
	if (field->path)
		name = internf("%s%s%s", name, type__separator(field->type), field->path);
	if (name && field->via)
		name = internf("%s at %s", name, field__name(field->via) ?: "?");
	return name;
}

bool field__passes_through(const struct field *field, const struct type_member *member)
{
	for (const char *at = field->path; at && member->name && *at; at += !!*at) {
		size_t length = strcspn(at, ".%|[");

		if (length == strlen(member->name) && !strncmp(at, member->name, length))
			return true;
		at += length;
	}
	return false;
}

static bool name_matches(const char *full, const char *name)
{
	size_t length = strlen(name), end;

	if (!full)
		return false;
	if (!strcmp(full, name))
		return true;
	end = strcspn(full, "<");
	for (size_t at = 0; at < end; at++) {
		if ((!at || strchr(":./$", full[at - 1])) && !strncmp(full + at, name, length) &&
		    (!full[at + length] || (at + length == end && full[strlen(full) - 1] == '>')))
			return true;
	}
	return false;
}

bool type__is_called(struct type *type, const char *name)
{
	static const char * const keywords[] = { "struct ", "class ", "union " };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		name += strstarts(name, keywords[i]) ? strlen(keywords[i]) : 0;
	return name_matches(type__name(type), name) || name_matches(type->name, name);
}

bool field__lies_in(const struct field *field, const char *name)
{
	if (!field || !field->type)
		return false;
	for (int i = 1; i < field->nr_holders; i++) {
		if (type__is_called(field->holders[i].type, name))
			return true;
	}
	return type__is_called(field->type, name);
}
