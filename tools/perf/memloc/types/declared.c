// SPDX-License-Identifier: GPL-2.0
/* Makes types and fields of what a language's runtime has declared in the recording. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/model/key.h"
#include "memloc/model/number_map.h"
#include "memloc/model/space.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/perfdata/class_fact.h"
#include "memloc/perfdata/fact.h"
#include "memloc/types/declared.h"
#include "memloc/types/member_path.h"

void declared_types__init(struct declared_types *declared)
{
	type_table__init(&declared->table);
	number_map__init(&declared->classes);
	number_map__init(&declared->accesses);
}

void declared_types__exit(struct declared_types *declared)
{
	hashmap__clear(&declared->accesses);
	hashmap__clear(&declared->classes);
	type_table__exit(&declared->table);
}

static long key_in(const struct space *space, u64 number)
{
	return key__mix(key__mix(0, space ? space->id : 0), number);
}

/* The text at *@at in the fact's bytes, or NULL past the last. */
static const char *next_text(const struct fact *fact, size_t *at)
{
	const char *text = fact->bytes + *at;
	const char *end = memchr(text, '\0', fact->nr_bytes - *at);

	if (!end)
		return NULL;
	*at += end + 1 - text;
	return intern(strdup(text));
}

static struct type *declared_types__new(struct declared_types *declared, enum type_kind kind,
					const char *name, u64 size)
{
	struct type *type = type_table__alloc(&declared->table, sizeof(*type));

	if (type)
		*type = (struct type){ .table = &declared->table, .kind = kind, .name = name,
				       .language = LANGUAGE_MANAGED, .size = size };
	return type;
}

/* Returns NULL if the fact is damaged. */
static struct type *declared_types__class(struct declared_types *declared, const struct fact *fact,
					  const struct class_fact *class)
{
	size_t at = 0, nr = 0;
	const char *name = next_text(fact, &at);
	struct type *type;
	u64 end = 0;

	while (nr < MAX_CLASS_MEMBERS && class->members[nr].size)
		nr++;
	if (!name || class->size > SZ_1G)
		return NULL;
	type = declared_types__new(declared, TYPE_STRUCT, name, class->size);
	if (!type)
		return NULL;
	type->is_library = is_library_class(name);
	type->members = type_table__alloc(&declared->table, nr * sizeof(*type->members));
	for (; type->members && type->nr_members < nr; type->nr_members++) {
		const struct member_fact *place = &class->members[type->nr_members];
		struct type_member *member = &type->members[type->nr_members];
		bool is_repeated = class->is_array && type->nr_members == nr - 1;
		enum type_kind kind = place->kind == MEMBER_REFERENCE ? TYPE_POINTER : TYPE_INTEGER;
		struct type *scalar = declared_types__new(declared, kind, next_text(fact, &at),
							  place->size);

		if (!scalar || place->offset < end || place->offset > class->size ||
		    place->size > (is_repeated ? SZ_1K : class->size - place->offset))
			return NULL;
		end = place->offset + place->size;
		*member = (struct type_member){
			.name = next_text(fact, &at),
			.type = is_repeated ? declared_types__new(declared, TYPE_ARRAY, NULL, 0) :
					      scalar,
			.offset = place->offset,
			.size = is_repeated ? 0 : place->size,
			.is_hidden = place->kind == MEMBER_HEADER,
		};
		if (!member->name || !member->type)
			return NULL;
		if (is_repeated)
			member->type->target = scalar;
	}
	return type__canonical(type);
}

static struct field *declared_types__access(const struct declared_types *declared,
					    const struct access_fact *access,
					    const struct space *space)
{
	static const enum untyped reasons[] = {
		[CLASSLESS_UNCONFIRMED] = UNTYPED_UNCONFIRMED,
		[CLASSLESS_STACK]	= UNTYPED_STACK,
		[CLASSLESS_RUNTIME]	= UNTYPED_RUNTIME,
		[CLASSLESS_ALLOCATING]	= UNTYPED_ALLOCATING,
	};
	struct typed_offset pos = { .offset = access->offset, .is_single = true };
	struct member_path path;

	if (!access->class && access->offset < ARRAY_SIZE(reasons))
		return field__untyped(reasons[access->offset]);
	if (access->offset < SZ_1G &&
	    hashmap__find(&declared->classes, key_in(space, access->class), &pos.type) &&
	    pos.type && path__find(&path, &pos, 0))
		return field__at(&path, 0, NULL);
	return field__untyped(UNTYPED_UNCONFIRMED);
}

int declared_types__apply(struct declared_types *declared, const struct fact *fact,
			  const struct space *space)
{
	struct access_fact access;
	struct class_fact class;
	struct field *field;
	struct type *type;

	if (fact->kind == FACT_NO_CLASSES) {
		declared->obstacle = intern(strndup(fact->bytes, fact->nr_bytes));
		return 0;
	}
	if (fact->kind == FACT_CLASS) {
		fact__numbers(fact, &class, sizeof(class));
		type = declared_types__class(declared, fact, &class);
		return hashmap__set(&declared->classes, key_in(space, class.id), type, NULL, NULL);
	}
	fact__numbers(fact, &access, sizeof(access));
	field = declared_types__access(declared, &access, space);
	return hashmap__set(&declared->accesses, key_in(space, access.ip), field, NULL, NULL);
}

const struct field *declared_types__field(const struct declared_types *declared,
					  const struct space *space, u64 ip)
{
	const struct field *field;

	return hashmap__find(&declared->accesses, key_in(space, ip), &field) ? field : NULL;
}
