/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CLASS_FACT_H
#define __PERF_MEMLOC_CLASS_FACT_H

/*
 * What a language's runtime declares of its classes, which no file has.
 *
 * FACT_CLASS:	A struct class_fact. Its bytes are texts that each end in a NUL: the class's name,
 *		with its package and dots, and then each member's type and name.
 * FACT_ACCESS:	A struct access_fact, which holds until the next for that instruction.
 * FACT_NO_CLASSES: Its bytes tell the user what could not be read, and why.
 */

#include <linux/types.h>

#define MAX_CLASS_MEMBERS	1024

/* Recordings hold the numbers in this file: add new ones, never renumber. */
enum member_kind {
	MEMBER_NUMBER,
	MEMBER_REFERENCE,
	MEMBER_HEADER,
};

/**
 * struct class_fact - The layout of a class or an array.
 * @id: What the accesses of its process call it, from now on. It is not 0.
 * @size: The bytes of one object; for an array, those before the elements.
 * @is_array: The last member is repeated.
 * @members: Inherited ones too, by offset. Only those that exist are written.
 * @members.offset: From the start of the object.
 * @members.size: In bytes.
 * @members.kind: An enum member_kind.
 */
struct class_fact {
	u64	id, size, is_array;
	struct member_fact {
		u64	offset, size, kind;
	}	members[MAX_CLASS_MEMBERS];
};

/* Why an access has no class. */
enum classless {
	CLASSLESS_UNCONFIRMED,
	CLASSLESS_STACK,
	CLASSLESS_RUNTIME,	/* the address is not in the heap */
	CLASSLESS_ALLOCATING,	/* it is a prefetch of the memory that new objects will get */
};

/**
 * struct access_fact - What an instruction accesses.
 * @ip: Its address.
 * @class: The id of the object's class, or 0.
 * @offset: That of the member; with no class, an enum classless.
 */
struct access_fact {
	u64	ip, class, offset;
};

#endif /* __PERF_MEMLOC_CLASS_FACT_H */
