/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JVM_H
#define __PERF_MEMLOC_JVM_H

/* The memory of a JVM, none of which is trusted. */

#include <stdbool.h>
#include <stddef.h>
#include <linux/time64.h>
#include "util/hashmap.h"
#include "memloc/perfdata/fact.h"

/* The members, sizes and constants that we need of HotSpot. vm_structs.c has their names. */
enum vm_entry {
	HEAP, HEAP_RESERVED, HEAP_COLLECTIONS, REGION_START, REGION_WORDS,
	OOP_BASE, OOP_SHIFT, KLASS_BASE, KLASS_SHIFT, MIRROR_KLASS,
	FLAGS, NR_FLAGS, FLAG_NAME, FLAG_ADDR, SIZEOF_FLAG,
	KLASS_NAME, KLASS_SUPER, KLASS_LAYOUT, KLASS_POOL,
	LAYOUT_HEADER_SHIFT, LAYOUT_HEADER_MASK,
	POOL_HOLDER, POOL_LENGTH, POOL_SOURCE_FILE, SIZEOF_POOL,
	SYMBOL_LENGTH, SYMBOL_BODY, ARRAY_LENGTH, ARRAY_DATA,
	METHOD_CONST, CONST_POOL, CONST_WORDS, CONST_FLAGS, CONST_CODE_SIZE, CONST_NAME,
	CONST_HAS_LINES, SIZEOF_CONST,
	CODE_HEAPS, LIST_LENGTH, LIST_DATA,
	CODE_HEAP_MEMORY, CODE_HEAP_SEGMAP, CODE_HEAP_SHIFT, SPACE_START, SPACE_END,
	BLOCK_USED, SIZEOF_BLOCK, BLOB_NAME, BLOB_DATA_OFFSET,
	NMETHOD_METHOD, NMETHOD_ID, NMETHOD_PCS, NMETHOD_NULL_CHECKS, NMETHOD_HANDLERS,
	PC_OFFSET, PC_SCOPE, SIZEOF_PC, ENTRY_BCI,

	/* Each JVM has only some of the rest. */
	VM_OPTIONAL,
	MARK_KLASS_SHIFT = VM_OPTIONAL,
	/* Fields are described by an array of u2 ... */
	KLASS_FIELDS, KLASS_NR_FIELDS, FIELD_SLOTS, FIELD_ACCESS, FIELD_NAME, FIELD_SIGNATURE,
	FIELD_LOW, FIELD_HIGH, FIELD_TAG_BITS,
	/* ... or by a compressed stream. */
	KLASS_FIELD_STREAM, FIELD_INITIALIZED, FIELD_GENERIC, FIELD_CONTENDED,
	/* A compiled method has its tables after its code ... */
	BLOB_CODE_BEGIN, NMETHOD_METADATA, NMETHOD_SCOPES_BEGIN, NMETHOD_DEPENDENCIES, NMETHOD_END,
	/* ... or apart from it. */
	BLOB_CODE_OFFSET, BLOB_MUTABLE, BLOB_RELOCATION_SIZE,
	NMETHOD_IMMUTABLE, NMETHOD_IMMUTABLE_SIZE, NMETHOD_SCOPES,
	NR_VM_ENTRIES
};

enum vm_flag {
	USE_G1, USE_PARALLEL, USE_SERIAL, COMPRESSED_OOPS, COMPRESSED_CLASSES, COMPACT_HEADERS,
	DEBUG_NON_SAFEPOINTS, NR_VM_FLAGS
};

/* No name is longer, with its NUL. */
#define MAX_NAME	512
#define JVM_BLOCK	1024

/* Reads up to @size bytes of the process, and returns how many there were. */
typedef size_t (*jvm_read_t)(void *context, u64 addr, void *buf, size_t size);

/**
 * struct code_heap - A part of the code cache, which is divided into segments.
 * @start: Its first address.
 * @end: The address after all that it can grow to.
 * @map: Has a byte for each segment: how far to go back towards the first of its block.
 * @shift: The logarithm of a segment's size.
 */
struct code_heap {
	u64	start, end, map, shift;
};

/**
 * struct jvm - One JVM.
 * @read: The way to its memory.
 * @context: The first argument of that.
 * @pid: Its process.
 * @out: Gets the facts.
 * @time: That of the sample at hand, and so of the facts.
 * @error: The first error in writing them.
 * @round: Counts the recorder's rounds, from 1.
 * @now: When this one started, by rdclock().
 * @failed: A read has failed, and given zeros. Callers clear it, read on, and look once.
 * @entries: What its tables say.
 * @entries.value: A member's offset, a static member's address, a size or a constant.
 * @entries.size: The bytes of a member.
 * @entries.found: It is in the tables.
 * @flags: Its options.
 * @heap_start: The first address of its heap.
 * @heap_end: The address after the last.
 * @oop_base: A compressed reference counts from here.
 * @oop_shift: And is shifted by this.
 * @klass_base: The same for a compressed pointer to a class.
 * @klass_shift: Likewise.
 * @code_heaps: Where its generated code lies.
 * @classes: The struct java_class of each Klass.
 * @methods: The struct java_method of each Method.
 * @blobs: The struct code_blob of each CodeBlob.
 * @last_id: That of the latest class to be declared.
 * @allocations: All that those maps lead to.
 * @allocated: Its bytes.
 * @blocks: What was read outside the heap in this round. Each system call costs a microsecond.
 */
struct jvm {
	jvm_read_t	read;
	void		*context;
	u32		pid;
	struct strbuf	*out;
	u64		time;
	int		error;
	u64		round, now;
	bool		failed;

	struct {
		u64	value;
		u8	size;
		bool	found;
	}		entries[NR_VM_ENTRIES];
	bool		flags[NR_VM_FLAGS];
	u64		heap_start, heap_end, oop_base, klass_base;
	u8		oop_shift, klass_shift;
	struct code_heap code_heaps[4];

	struct hashmap	classes, methods, blobs;
	u64		last_id;
	void		*allocations;
	size_t		allocated;
	struct jvm_block {
		u64	addr, round;
		u8	bytes[JVM_BLOCK];
	}		blocks[32];
};

/**
 * struct witness - A word that changes if the JVM frees a structure and reuses its memory.
 * @addr: Where it is.
 * @value: What it was.
 * @checked: When it last was, by rdclock().
 * @size: Its bytes.
 */
struct witness {
	u64	addr, value, checked;
	u8	size;
};

/* Bytes that hold numbers in the UNSIGNED5 coding. Past @end there are zeros, and @at stays. */
struct vm_stream {
	const u8	*at, *end;
	bool		overrun;
};

static inline bool jvm__has(const struct jvm *jvm, enum vm_entry entry)
{
	return jvm->entries[entry].found;
}

static inline u64 jvm__entry(const struct jvm *jvm, enum vm_entry entry)
{
	return jvm->entries[entry].value;
}

static inline bool jvm__in_heap(const struct jvm *jvm, u64 addr)
{
	return addr >= jvm->heap_start && addr < jvm->heap_end;
}

static inline void jvm__check(struct jvm *jvm, int err)
{
	jvm->error = jvm->error ?: err;
}

/* What is there at this moment. Only this function reads the heap. */
bool jvm__read_now(struct jvm *jvm, u64 addr, void *buf, size_t size);
/* What was there at some time in this round. */
bool jvm__read(struct jvm *jvm, u64 addr, void *buf, size_t size);
u64 jvm__number(struct jvm *jvm, u64 addr, size_t size);
/* A member of the struct at @base, with no sign. For a static member @base is 0. */
u64 jvm__get(struct jvm *jvm, u64 base, enum vm_entry member);

/* These put a text into MAX_NAME bytes, and return it. It is empty if they fail. */
char *jvm__string(struct jvm *jvm, u64 addr, char *text);
char *jvm__symbol(struct jvm *jvm, u64 symbol, char *text);
char *jvm__pool_symbol(struct jvm *jvm, u64 pool, u64 index, char *text);

/* These give memory that lives until jvm__forget(), or fail and give NULL. */
void *jvm__alloc(struct jvm *jvm, size_t size);
char *jvm__keep(struct jvm *jvm, const char *text);
struct vm_stream jvm__copy(struct jvm *jvm, u64 addr, u64 size);
bool jvm__is_full(const struct jvm *jvm);
void jvm__forget(struct jvm *jvm);

struct witness jvm__witness(struct jvm *jvm, u64 base, enum vm_entry member);
bool witness__holds(struct witness *witness, struct jvm *jvm);

u8 vm_stream__byte(struct vm_stream *stream);
u32 vm_stream__number(struct vm_stream *stream, const struct jvm *jvm);

/* Writes a fact of this process and time. @texts may be NULL. Fails if it is too long. */
bool jvm__declare(struct jvm *jvm, enum fact_kind kind, const void *numbers, size_t size,
		  const struct strbuf *texts);

#endif /* __PERF_MEMLOC_JVM_H */
