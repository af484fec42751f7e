/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CLASSES_H
#define __PERF_MEMLOC_CLASSES_H

#include "memloc/perfdata/class_fact.h"
#include "memloc/runtime/hotspot/jvm.h"

/**
 * struct java_member - A field, the header, or an array's length or first element.
 * @place: Where it lies.
 * @type: As Java writes it, with no package.
 * @name: Its name.
 * @holder: The most general class that has it.
 */
struct java_member {
	struct member_fact	place;
	const char		*type, *name;
	struct java_class	*holder;
};

/**
 * struct java_class - A class or an array, or the static fields of a class.
 * @witness: Its name's address.
 * @name: As Java writes it.
 * @id: What facts call it, once it is declared.
 * @size: The bytes of an object; for an array, those before the elements.
 * @is_array: The last member is repeated.
 * @is_mirror: It is java.lang.Class, whose objects are followed by static fields.
 * @nr_members: The length of @members.
 * @members: Inherited ones too, by offset.
 */
struct java_class {
	struct witness		witness;
	const char		*name;
	u64			id, size;
	bool			is_array, is_mirror;
	u32			nr_members;
	struct java_member	members[];
};

/* NULL unless a sound Klass lies at @klass. With @statics, its static fields stand for it. */
struct java_class *jvm__class(struct jvm *jvm, u64 klass, bool statics);
/* The member that holds the byte at @offset, or NULL. An array has no end here. */
const struct java_member *java_class__member(const struct java_class *class, u64 offset);
/* Declares it the first time. Returns 0 if that fails. */
u64 java_class__id(struct java_class *class, struct jvm *jvm);

/* The bytes before an object's first field, or an array's length. */
u64 jvm__header_size(const struct jvm *jvm);
/* The name of the class or array at @klass as Java writes it, in the MAX_NAME bytes at @text. */
char *jvm__class_name(struct jvm *jvm, u64 klass, char *text);

#endif /* __PERF_MEMLOC_CLASSES_H */
