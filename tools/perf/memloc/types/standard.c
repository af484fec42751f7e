// SPDX-License-Identifier: GPL-2.0
/* What we know of the standard libraries, whose types stand between users and their data. */
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/names/match.h"
#include "memloc/types/standard.h"

/* The node's type is named in the container, or this few template arguments away. */
#define MAX_NODE_DISTANCE	3
#define GO_MAX_ELEMENT		128
#define MAX_VISITS		1024

#define C_LIBRARY "pthread_", "__pthread_", "sem_t", "atomic_", "atomic64_", "refcount_", \
		  "spinlock", "raw_spinlock", "qspinlock"

static const char * const library_prefixes[][16] = {
	[LANGUAGE_C]	= { C_LIBRARY },
	[LANGUAGE_CXX]	= { C_LIBRARY, "std::", "__gnu_cxx::", "boost::", "absl::" },
	[LANGUAGE_FORTRAN] = { "__class_" },
	[LANGUAGE_RUST]	= { "core::", "alloc::", "std::", "hashbrown::", "&", "*", "(" },
	[LANGUAGE_GO]	= { "sync.", "sync/", "internal/", "runtime.iface", "runtime.eface", "[]",
			    "string", "hash<", "bucket<", "hchan<", "map<", "table<",
			    "groupReference<", "noalg." },
};

static const char * const storage_prefixes[] = {
	"__gnu_cxx::__aligned_buffer<", "__gnu_cxx::__aligned_membuf<", NULL
};

bool standard__owns(const char *name, enum language language)
{
	/* In Go, "string" is a type, and "strings" a package. */
	return name && starts_with_any(name, library_prefixes[language]) &&
	       !strstarts(name, "strings.");
}

void standard__name_by_typedef(struct type *type, const char *name)
{
	if ((!type__has_members(type) && type->kind != TYPE_OPAQUE) || type->alias ||
	    (type->name && (type->language != LANGUAGE_C || *type->name != '_')))
		return;
	type->alias = name;
	type->is_library |= standard__owns(name, type->language);
}

void standard__open_storage(struct type *type)
{
	if (!type->nr_members || !type->nr_related || type->related[0]->size > type->size ||
	    !starts_with_any(type->name ?: "", storage_prefixes))
		return;
	type->members[0] = (struct type_member){ .type = type->related[0], .size = type->size };
	type->nr_members = 1;
}

struct type *standard__map_element(struct type *map)
{
	/* The members that lead there: in a Swiss table, and before Go 1.24. */
	static const char * const way[] = { "dirPtr", "groups", "data", "slots", "elem",
					    "buckets", "values" };
	struct type *type = map;

	for (size_t i = 0; i < ARRAY_SIZE(way) && map->is_library && map->name; i++) {
		struct type *next = NULL;

		for (int depth = 0; depth < 2 && !type__has_members(type); depth++)
			type = type__target(type);
		type__for_each_member(type, member) {
			if (member->name && !strcmp(member->name, way[i]))
				next = member->type;
		}
		type = next ?: type;
		if (!next || (strcmp(way[i], "elem") && strcmp(way[i], "values")))
			continue;
		type = *way[i] == 'v' ? type__target(type) : type;
		/* A large element lies apart, and the runtime follows the pointer to it. */
		return type->kind == TYPE_POINTER && type__target(type)->size > GO_MAX_ELEMENT &&
		       !strstr(map->name, ",*") ? type->target : type;
	}
	return NULL;
}

static bool type__extends(struct type *type, struct type *base)
{
	for (int depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
		if (type->kind != TYPE_STRUCT || !type__complete(type)->nr_members ||
		    !type->members[0].is_base || type->members[0].offset)
			return false;
		type = type->members[0].type;
		if (type__same(type, base))
			return true;
	}
	return false;
}

/* The length of the template argument that @text starts with. */
static int argument_length(const char *text)
{
	int length = 0;

	for (int depth = 0; text[length] && (depth || !strchr(",>", text[length])); length++)
		depth += (text[length] == '<') - (text[length] == '>');
	return length;
}

char *standard__container_name(const char *node)
{
	static const struct {
		const char *node, *of_pairs, *of_others;
	} containers[] = {
		{ "_Hash_node<", "unordered_map", "unordered_set" },
		{ "_Rb_tree_node<", "map", "set" },
		{ "_List_node<", NULL, "list" },
	};
	const char *value = strchr(node, '<'), *class = memrchr(node, ':', strcspn(node, "<"));
	char *name;

	for (size_t i = 0; value && class && i < ARRAY_SIZE(containers); i++) {
		bool is_map = containers[i].of_pairs && strstarts(value, "<std::pair<");
		const char *start = value + (is_map ? strlen("<std::pair<") : 1);
		int length;

		if (!strstarts(class + 1, containers[i].node))
			continue;
		start += is_map && strstarts(start, "const ") ? strlen("const ") : 0;
		length = argument_length(start);
		if (is_map && start[length])
			length += 1 + argument_length(start + length + 1);
		return asprintf(&name, "std::%s<%.*s>", is_map ? containers[i].of_pairs :
				containers[i].of_others, length, start) < 0 ? NULL : name;
	}
	return NULL;
}

bool standard__is_node(struct type *type, struct type *base)
{
	return type->is_library && type->size > base->size && type->name &&
	       memmem(type->name, strcspn(type->name, "<"), "_node", 5) &&
	       strchr(type->name, '<') && type__extends(type, base);
}

static struct type *find_node(struct type *type, struct type *base, int distance, int *visits)
{
	struct type *node = NULL;

	if (type->kind == TYPE_POINTER)
		type = type__target(type);
	if (!type->is_library || !type__has_members(type) || --*visits < 0)
		return NULL;
	if (!distance)
		return standard__is_node(type, base) ? type : NULL;

	type__for_each_member(type, member) {
		if (!node && (member->is_base || type__is_empty(member->type)))
			node = find_node(member->type, base, distance - 1, visits);
	}
	/* Typedefs first: a template argument can be another container, with other nodes. */
	for (u32 i = type->nr_related; i-- && !node; )
		node = find_node(type->related[i], base, distance - 1, visits);
	return node;
}

struct type *standard__node_pointer(struct type *container, struct type *pointer)
{
	struct type *base = type__target(pointer), *node = NULL;
	bool buckets = base->kind == TYPE_POINTER;
	int visits = MAX_VISITS;

	/* A vector in Rust points to bytes, so that all can share the code that grows them. */
	if (container->nr_related && container->name &&
	    strstarts(container->name, "alloc::raw_vec::RawVec<"))
		return type__pointer_to(container->related[0]);
	if (buckets)
		base = type__target(base);
	if (container->language != LANGUAGE_CXX || !base->is_library || !base->name ||
	    base->kind != TYPE_STRUCT ||
	    !(memmem(base->name, strcspn(base->name, "<"), "node_base", 9) ||
	      strstr(base->name, "::__tree_end_node<")))
		return NULL;

	for (int distance = 0; distance <= MAX_NODE_DISTANCE && !node; distance++)
		node = find_node(container, base, distance, &visits);
	if (!node)
		return NULL;
	return buckets ? type__pointer_to(type__pointer_to(node)) : type__pointer_to(node);
}
