// SPDX-License-Identifier: GPL-2.0
/* The names and layouts of classes, from HotSpot's Klass and its FieldInfo. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/runtime/hotspot/classes.h"

#define MAX_SUPERCLASSES	64
/* These two are from the format of class files. */
#define ACC_STATIC		0x0008
#define MAX_FIELDS		0xffff

static const struct primitive {
	char		letter;
	u8		size;
	const char	*name;
} primitives[] = {
	{ 'Z', 1, "boolean" }, { 'B', 1, "byte" }, { 'C', 2, "char" }, { 'S', 2, "short" },
	{ 'I', 4, "int" }, { 'J', 8, "long" }, { 'F', 4, "float" }, { 'D', 8, "double" },
};

/* @name and @signature are indexes into the constant pool. */
struct field_info {
	u64	name, signature, offset, access;
};

static const struct primitive *find_primitive(char letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		if (primitives[i].letter == letter)
			return &primitives[i];
	}
	return NULL;
}

/* A hidden class, such as a lambda's, has an address at the end of its name. That goes. */
static size_t spell_class(const char *internal, char *text)
{
	const char *end = strstr(internal, "+0x") ?: strchrnul(internal, ';');
	size_t length = scnprintf(text, MAX_NAME, "%.*s", (int)(end - internal), internal);

	strreplace(text, '/', '.');
	return length;
}

/* Makes "java.lang.String[]" of "[Ljava/lang/String;". */
static void jvm__spell_type(struct jvm *jvm, const char *descriptor, char *text)
{
	size_t dimensions = strspn(descriptor, "["), length = 0;
	const struct primitive *primitive = find_primitive(descriptor[dimensions]);

	*text = '\0';
	if (descriptor[dimensions] == 'L')
		length = spell_class(descriptor + dimensions + 1, text);
	else if (primitive && !descriptor[dimensions + 1])
		length = scnprintf(text, MAX_NAME, "%s", primitive->name);
	jvm->failed |= !length;
	while (dimensions--)
		length += scnprintf(text + length, MAX_NAME - length, "[]");
}

char *jvm__class_name(struct jvm *jvm, u64 klass, char *text)
{
	char internal[MAX_NAME];

	if (*jvm__symbol(jvm, jvm__get(jvm, klass, KLASS_NAME), internal) == '[')
		jvm__spell_type(jvm, internal, text);
	else
		spell_class(internal, text);
	return text;
}

u64 jvm__header_size(const struct jvm *jvm)
{
	if (jvm->flags[COMPACT_HEADERS])
		return sizeof(u64);
	return sizeof(u64) + (jvm->flags[COMPRESSED_CLASSES] ? sizeof(u32) : sizeof(u64));
}

static void java_class__add(struct java_class *class, struct jvm *jvm, u64 offset,
			    const char *descriptor, const char *name)
{
	const struct primitive *primitive = find_primitive(*descriptor);
	struct member_fact place = { offset, jvm->flags[COMPRESSED_OOPS] ? 4 : 8,
				     MEMBER_REFERENCE };
	char type[MAX_NAME];
	const char *dot;

	if (primitive)
		place = (struct member_fact){ offset, primitive->size, MEMBER_NUMBER };
	jvm__spell_type(jvm, descriptor, type);
	dot = strrchr(type, '.');
	jvm->failed |= class->nr_members == MAX_CLASS_MEMBERS;
	if (!jvm->failed)
		class->members[class->nr_members++] = (struct java_member){
			place, jvm__keep(jvm, dot ? dot + 1 : type), jvm__keep(jvm, name), NULL
		};
}

static struct field_info field_from_array(struct jvm *jvm, u64 data, u64 index)
{
	static const enum vm_entry slots[] = {
		FIELD_NAME, FIELD_SIGNATURE, FIELD_LOW, FIELD_HIGH, FIELD_ACCESS,
	};
	u64 first = index * jvm__entry(jvm, FIELD_SLOTS), value[ARRAY_SIZE(slots)];

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		u64 slot = first + jvm__entry(jvm, slots[i]);

		value[i] = jvm__number(jvm, data + slot * sizeof(u16), sizeof(u16));
	}
	return (struct field_info){
		.name = value[0],
		.signature = value[1],
		.offset = (value[3] << 16 | value[2]) >> jvm__entry(jvm, FIELD_TAG_BITS) % 32,
		.access = value[4],
	};
}

static struct field_info field_from_stream(struct jvm *jvm, struct vm_stream *stream)
{
	struct field_info field;
	u32 flags;

	field.name = vm_stream__number(stream, jvm);
	field.signature = vm_stream__number(stream, jvm);
	field.offset = vm_stream__number(stream, jvm);
	field.access = vm_stream__number(stream, jvm);
	flags = vm_stream__number(stream, jvm);
	/* Each of these flags brings one more number. */
	for (int flag = FIELD_INITIALIZED; flag <= FIELD_CONTENDED; flag++) {
		if (flags >> jvm__entry(jvm, flag) % 32 & 1)
			vm_stream__number(stream, jvm);
	}
	jvm->failed |= stream->overrun;
	return field;
}

/* The few fields that the JVM itself adds to some of the JDK's classes come last, and stay out. */
static void java_class__add_fields(struct java_class *class, struct jvm *jvm, u64 klass,
				   bool statics)
{
	bool is_stream = jvm__has(jvm, KLASS_FIELD_STREAM);
	u64 array = jvm__get(jvm, klass, is_stream ? KLASS_FIELD_STREAM : KLASS_FIELDS);
	u64 data = array + jvm__entry(jvm, ARRAY_DATA), pool = jvm__get(jvm, klass, KLASS_POOL), nr;
	char descriptor[MAX_NAME], name[MAX_NAME];
	struct vm_stream stream = {};

	if (is_stream) {
		stream = jvm__copy(jvm, data, jvm__get(jvm, array, ARRAY_LENGTH));
		nr = vm_stream__number(&stream, jvm);
		vm_stream__number(&stream, jvm);
	} else {
		nr = jvm__get(jvm, klass, KLASS_NR_FIELDS);
	}
	jvm->failed |= nr > MAX_FIELDS;
	for (u64 i = 0; i < nr && !jvm->failed; i++) {
		struct field_info field = is_stream ? field_from_stream(jvm, &stream) :
						      field_from_array(jvm, data, i);

		if (!!(field.access & ACC_STATIC) == statics)
			java_class__add(class, jvm, field.offset,
					jvm__pool_symbol(jvm, pool, field.signature, descriptor),
					jvm__pool_symbol(jvm, pool, field.name, name));
	}
}

static int java_member__cmp(const void *first, const void *second)
{
	const struct java_member *a = first, *b = second;

	return (a->place.offset > b->place.offset) - (a->place.offset < b->place.offset);
}

static struct java_class *jvm__find_class(struct jvm *jvm, u64 klass, bool statics, int depth);

/* The layout helper is an instance's size, or is negative and describes an array. */
static void java_class__read(struct java_class *class, struct jvm *jvm, u64 klass, bool statics,
			     const struct java_class *super)
{
	s32 layout = jvm__get(jvm, klass, KLASS_LAYOUT);
	char internal[MAX_NAME];
	u64 end = 0;

	class->is_array = layout < 0;
	if (super) {
		class->nr_members = class->is_array ? 1 : super->nr_members;
		memcpy(class->members, super->members, class->nr_members * sizeof(*class->members));
	} else if (!statics) {
		class->members[class->nr_members++] = (struct java_member){
			{ 0, jvm__header_size(jvm), MEMBER_HEADER }, "", "(header)", NULL
		};
	}
	if (class->is_array) {
		class->size = (u32)layout >> jvm__entry(jvm, LAYOUT_HEADER_SHIFT) % 32 &
			      jvm__entry(jvm, LAYOUT_HEADER_MASK) & 0xff;
		jvm__symbol(jvm, class->witness.value, internal);
		jvm->failed |= *internal != '[' || !super;
		java_class__add(class, jvm, jvm__header_size(jvm), "I", "length");
		java_class__add(class, jvm, class->size, jvm->failed ? "" : internal + 1,
				"(elements)");
	} else {
		class->size = round_down(layout, 8);
		java_class__add_fields(class, jvm, klass, statics);
	}

	qsort(class->members, class->nr_members, sizeof(*class->members), java_member__cmp);
	for (u32 i = 0; i < class->nr_members; i++) {
		struct java_member *member = &class->members[i];

		jvm->failed |= member->place.offset < end;
		end = member->place.offset + member->place.size;
		/* The superclass of String[] is Object[]. */
		if (super && super->is_array && i < super->nr_members)
			member->holder = super->members[i].holder;
	}
	if (statics)
		class->size = end;
	jvm->failed |= class->size > SZ_1M || (!class->is_array && end > class->size);
}

static struct java_class *jvm__read_class(struct jvm *jvm, u64 klass, bool statics, int depth)
{
	u64 super_klass = statics ? 0 : jvm__get(jvm, klass, KLASS_SUPER);
	struct java_class *super = NULL, *draft, *class;
	char name[MAX_NAME], whole[MAX_NAME];
	size_t size;

	/* Most words that are no Klass fail here: a class's constant pool points back at it. */
	if (*jvm__class_name(jvm, klass, name) && (s32)jvm__get(jvm, klass, KLASS_LAYOUT) >= 0 &&
	    jvm__get(jvm, jvm__get(jvm, klass, KLASS_POOL), POOL_HOLDER) != klass)
		return NULL;
	if (!jvm->failed && super_klass)
		super = jvm__find_class(jvm, super_klass, false, depth + 1);
	if (jvm->failed || (super_klass && !super))
		return NULL;

	draft = malloc(sizeof(*draft) + MAX_CLASS_MEMBERS * sizeof(*draft->members));
	if (!draft)
		return NULL;
	scnprintf(whole, sizeof(whole), "%s%s", name, statics ? " (static)" : "");
	*draft = (struct java_class){
		.witness = jvm__witness(jvm, klass, KLASS_NAME),
		.name = jvm__keep(jvm, whole),
		.is_mirror = !strcmp(whole, "java.lang.Class"),
	};
	java_class__read(draft, jvm, klass, statics, super);
	size = sizeof(*draft) + draft->nr_members * sizeof(*draft->members);
	class = jvm__alloc(jvm, size);
	if (class)
		memcpy(class, draft, size);
	free(draft);
	for (u32 i = 0; class && i < class->nr_members; i++)
		class->members[i].holder = class->members[i].holder ?: class;
	return class;
}

static struct java_class *jvm__find_class(struct jvm *jvm, u64 klass, bool statics, int depth)
{
	struct java_class *class;

	if (klass % sizeof(u64) || depth > MAX_SUPERCLASSES)
		return NULL;
	if (hashmap__find(&jvm->classes, klass + statics, &class) &&
	    witness__holds(&class->witness, jvm))
		return class;
	class = jvm__read_class(jvm, klass, statics, depth);
	return class && !hashmap__set(&jvm->classes, klass + statics, class, NULL, NULL) ? class :
											   NULL;
}

struct java_class *jvm__class(struct jvm *jvm, u64 klass, bool statics)
{
	jvm->failed = false;
	return jvm__find_class(jvm, klass, statics, 0);
}

const struct java_member *java_class__member(const struct java_class *class, u64 offset)
{
	if (class->is_array && offset >= class->size)
		return &class->members[class->nr_members - 1];
	for (u32 i = 0; i < class->nr_members; i++) {
		if (offset - class->members[i].place.offset < class->members[i].place.size)
			return &class->members[i];
	}
	return NULL;
}

u64 java_class__id(struct java_class *class, struct jvm *jvm)
{
	struct strbuf texts = STRBUF_INIT;
	struct class_fact fact;
	int err;

	if (class->id)
		return class->id;
	fact.id = ++jvm->last_id;
	fact.size = class->size;
	fact.is_array = class->is_array;
	err = strbuf_addf(&texts, "%s%c", class->name, 0);
	for (u32 i = 0; !err && i < class->nr_members; i++) {
		fact.members[i] = class->members[i].place;
		err = strbuf_addf(&texts, "%s%c%s%c", class->members[i].type, 0,
				  class->members[i].name, 0);
	}
	if (!err && jvm__declare(jvm, FACT_CLASS, &fact,
				 offsetof(struct class_fact, members[class->nr_members]), &texts))
		class->id = fact.id;
	strbuf_release(&texts);
	return class->id;
}
