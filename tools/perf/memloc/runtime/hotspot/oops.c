// SPDX-License-Identifier: GPL-2.0
/*
 * From an address in the heap to its object, an "oop" to HotSpot. Nothing maps the one to
 * the other, but the code has just had a pointer to the object. A guess is believed if a
 * header lies there whose class has a member at the address.
 */
#include <string.h>
#include <linux/kernel.h>
#include "memloc/code/insn.h"
#include "memloc/runtime/hotspot/oops.h"

static u64 jvm__klass_of(const struct jvm *jvm, const u64 *header)
{
	u64 narrow = (u32)header[1];

	if (jvm->flags[COMPACT_HEADERS])
		narrow = header[0] >> jvm__entry(jvm, MARK_KLASS_SHIFT) % 64;
	else if (!jvm->flags[COMPRESSED_CLASSES])
		return header[1];
	return narrow ? jvm->klass_base + (narrow << jvm->klass_shift) : 0;
}

/* Static fields lie after the java.lang.Class of their class, which points at the Klass. */
static struct java_class *jvm__statics(struct jvm *jvm, u64 mirror)
{
	u64 klass;

	jvm__read_now(jvm, mirror + jvm__get(jvm, 0, MIRROR_KLASS), &klass, sizeof(klass));
	return klass ? jvm__class(jvm, klass, /*statics=*/true) : NULL;
}

static struct java_access jvm__try_object(struct jvm *jvm, u64 object, u64 addr, bool is_base)
{
	struct java_access none = {}, access = {};
	u64 header[3], offset = addr - object, klass;
	u32 length;

	if (object > addr || object % sizeof(u64) || !jvm__in_heap(jvm, object) ||
	    !jvm__read_now(jvm, object, header, sizeof(header)))
		return none;
	klass = jvm__klass_of(jvm, header);
	access.class = klass ? jvm__class(jvm, klass, /*statics=*/false) : NULL;
	if (access.class && access.class->is_mirror && offset >= access.class->size)
		access.class = jvm__statics(jvm, object);
	if (!access.class || (is_base && !access.class->is_array))
		return none;

	offset = is_base ? access.class->size : offset;
	access.member = java_class__member(access.class, offset);
	if (!access.member)
		return none;
	if (!access.class->is_array || offset < access.class->size)
		return offset == access.member->place.offset || offset < jvm__header_size(jvm) ?
		       access : none;
	memcpy(&length, (u8 *)header + jvm__header_size(jvm), sizeof(length));
	return (offset - access.class->size) / access.member->place.size < length ? access : none;
}

/* The highest address up to @addr that a register points at, other than @tried. */
static u64 jvm__nearest_register(const struct jvm *jvm, const u64 *regs, u64 addr, u64 tried)
{
	u64 nearest = 0;

	for (int i = 0; i < 2 * NR_GPRS; i++) {
		u64 value = regs[i / 2];

		if (i % 2 && jvm->flags[COMPRESSED_OOPS] && value == (u32)value)
			value = jvm->oop_base + (value << jvm->oop_shift);
		if (value <= addr && value > nearest && value != tried && !(value % sizeof(u64)))
			nearest = value;
	}
	return nearest;
}

struct java_access jvm__find_object(struct jvm *jvm, u64 addr, bool is_base,
				    const struct operand *op, const u64 *regs)
{
	u64 base = op->reg < NR_GPRS ? regs[op->reg] : 0;
	/* The index may also be a compressed reference. The base is then below the heap. */
	bool is_indexed = op->index != REG_NONE && jvm__in_heap(jvm, base);
	u64 guess = is_indexed ? base : addr - op->value;
	struct java_access access = jvm__try_object(jvm, guess, addr, is_base);

	if (access.class) {
		/* An offset in a register, or none at all, is how Unsafe reaches any field. */
		access.is_fixed = access.class->is_array ? is_indexed || op->value :
				  !is_indexed && (op->value || !access.member->place.offset);
		return access;
	}
	/* A loop or a barrier has computed a pointer into the object. */
	return jvm__try_object(jvm, jvm__nearest_register(jvm, regs, addr, guess), addr, is_base);
}
