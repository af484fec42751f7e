// SPDX-License-Identifier: GPL-2.0
/* From an instruction in the code cache to its method, the inlined ones and their lines. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/model/search.h"
#include "memloc/perfdata/runtime_fact.h"
#include "memloc/runtime/hotspot/code_blobs.h"

#define MAX_SCOPES	64
#define MAX_HOPS	4096
#define FREE_SEGMENT	0xff
/* The code that handles a null pointer calls the JVM within so many bytes. */
#define MAX_HANDLER	256

void jvm__find_code_heaps(struct jvm *jvm)
{
	u64 list = jvm__get(jvm, 0, CODE_HEAPS), nr = jvm__get(jvm, list, LIST_LENGTH);

	for (u64 i = 0; i < nr && i < ARRAY_SIZE(jvm->code_heaps); i++) {
		u64 heap = jvm__number(jvm, jvm__get(jvm, list, LIST_DATA) + i * sizeof(u64),
				       sizeof(u64));
		u64 memory = heap + jvm__entry(jvm, CODE_HEAP_MEMORY);

		jvm->code_heaps[i] = (struct code_heap){
			.start = jvm__get(jvm, memory, SPACE_START),
			.end = jvm__get(jvm, memory, SPACE_END),
			.map = jvm__get(jvm, heap + jvm__entry(jvm, CODE_HEAP_SEGMAP), SPACE_START),
			.shift = jvm__get(jvm, heap, CODE_HEAP_SHIFT) % 32,
		};
	}
}

const struct code_heap *jvm__code_heap(const struct jvm *jvm, u64 ip)
{
	for (size_t i = 0; i < ARRAY_SIZE(jvm->code_heaps); i++) {
		if (ip >= jvm->code_heaps[i].start && ip < jvm->code_heaps[i].end)
			return &jvm->code_heaps[i];
	}
	return NULL;
}

static u64 jvm__find_block(struct jvm *jvm, u64 ip)
{
	const struct code_heap *heap = jvm__code_heap(jvm, ip);
	u64 segment = heap ? (ip - heap->start) >> heap->shift : 0;

	for (int i = 0; heap && i < MAX_HOPS; i++) {
		u64 hop = jvm__number(jvm, heap->map + segment, 1);

		if (!hop)
			return heap->start + (segment << heap->shift);
		if (hop == FREE_SEGMENT || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

static struct vm_stream vm_stream__part(struct vm_stream whole, u64 start, u64 end)
{
	if (start >= end || end > (u64)(whole.end - whole.at))
		return (struct vm_stream){};
	return (struct vm_stream){ .at = whole.at + start, .end = whole.at + end };
}

static u32 vm_stream__word(struct vm_stream stream, u64 at)
{
	u32 word = 0;

	stream = vm_stream__part(stream, at, at + sizeof(word));
	if (stream.at)
		memcpy(&word, stream.at, sizeof(word));
	return word;
}

/* A method whose tables cannot be read still has its name. */
static void code_blob__read_tables(struct code_blob *blob, struct jvm *jvm, u64 addr)
{
	u64 pcs = jvm__get(jvm, addr, NMETHOD_PCS),
	    checks = jvm__get(jvm, addr, NMETHOD_NULL_CHECKS);
	u64 handlers = jvm__get(jvm, addr, NMETHOD_HANDLERS), scopes, size;
	struct vm_stream all;

	if (jvm__has(jvm, NMETHOD_IMMUTABLE)) {
		blob->metadata = jvm__get(jvm, addr, BLOB_MUTABLE) +
				 jvm__get(jvm, addr, BLOB_RELOCATION_SIZE);
		scopes = jvm__get(jvm, addr, NMETHOD_SCOPES);
		size = jvm__get(jvm, addr, NMETHOD_IMMUTABLE_SIZE);
		all = jvm__copy(jvm, jvm__get(jvm, addr, NMETHOD_IMMUTABLE), size);
		blob->null_checks = vm_stream__part(all, checks, handlers);
		blob->pcs = vm_stream__part(all, pcs, scopes);
		blob->scopes = vm_stream__part(all, scopes, size);
	} else {
		blob->metadata = addr + jvm__get(jvm, addr, NMETHOD_METADATA);
		scopes = jvm__get(jvm, addr, NMETHOD_SCOPES_BEGIN) - addr;
		size = jvm__get(jvm, addr, NMETHOD_END) - scopes;
		all = jvm__copy(jvm, addr + scopes, size);
		blob->scopes = vm_stream__part(all, 0, pcs - scopes);
		blob->pcs = vm_stream__part(all, pcs - scopes,
					    jvm__get(jvm, addr, NMETHOD_DEPENDENCIES) - scopes);
		blob->null_checks = vm_stream__part(all, checks - scopes, size);
	}
	jvm->failed = false;
}

static struct code_blob *jvm__read_blob(struct jvm *jvm, u64 addr)
{
	struct code_blob *blob;
	char name[MAX_NAME];

	jvm__string(jvm, jvm__get(jvm, addr, BLOB_NAME), name);
	blob = jvm__alloc(jvm, sizeof(*blob));
	if (!blob)
		return NULL;
	blob->start = jvm__has(jvm, BLOB_CODE_BEGIN) ? jvm__get(jvm, addr, BLOB_CODE_BEGIN) :
						       addr + jvm__get(jvm, addr, BLOB_CODE_OFFSET);
	blob->end = addr + jvm__get(jvm, addr, BLOB_DATA_OFFSET);
	if (blob->start < addr || blob->end - addr > SZ_16M)
		return NULL;
	if (strcmp(name, "nmethod") && strcmp(name, "native nmethod")) {
		blob->witness = jvm__witness(jvm, addr, BLOB_NAME);
		blob->name = jvm__keep(jvm, name);
		return jvm->failed || !*name ? NULL : blob;
	}
	blob->witness = jvm__witness(jvm, addr, NMETHOD_ID);
	blob->method = jvm__method(jvm, jvm__get(jvm, addr, NMETHOD_METHOD));
	if (!blob->method || jvm->failed)
		return NULL;
	blob->name = blob->method->name;
	code_blob__read_tables(blob, jvm, addr);
	return blob;
}

struct code_blob *jvm__blob(struct jvm *jvm, u64 ip)
{
	struct code_blob *blob;
	u64 block, addr;

	jvm->failed = false;
	block = jvm__find_block(jvm, ip);
	if (!block || jvm->failed)
		return NULL;
	addr = block + jvm__entry(jvm, SIZEOF_BLOCK);
	if (!hashmap__find(&jvm->blobs, addr, &blob) || !witness__holds(&blob->witness, jvm)) {
		blob = jvm__get(jvm, block, BLOCK_USED) ? jvm__read_blob(jvm, addr) : NULL;
		if (!blob || hashmap__set(&jvm->blobs, addr, blob, NULL, NULL))
			return NULL;
	}
	return ip >= blob->start && ip < blob->end ? blob : NULL;
}

static s32 code_blob__pc(const struct code_blob *blob, const struct jvm *jvm, u64 index,
			 enum vm_entry member)
{
	return vm_stream__word(blob->pcs, index * jvm__entry(jvm, SIZEOF_PC) +
					  jvm__entry(jvm, member));
}

/* The index of the first PcDesc after @offset. Each is at the end of what it describes. */
static size_t code_blob__pc_after(const struct code_blob *blob, const struct jvm *jvm, s64 offset)
{
	size_t nr = (blob->pcs.end - blob->pcs.at) / (jvm__entry(jvm, SIZEOF_PC) ?: 1);

	return count_leading(i, nr, code_blob__pc(blob, jvm, i, PC_OFFSET) <= offset);
}

/* Returns 0 unless the PcDesc has scopes, and they lead out to the blob's own method. */
static size_t code_blob__scopes(const struct code_blob *blob, struct jvm *jvm, u64 index,
				struct jit_frame *frames)
{
	u32 scope = code_blob__pc(blob, jvm, index, PC_SCOPE);
	const struct java_method *method = NULL;
	size_t nr = 0;

	jvm->failed = false;
	while (scope) {
		struct vm_stream stream = vm_stream__part(blob->scopes, scope,
							  blob->scopes.end - blob->scopes.at);
		u64 slot;
		s64 bci;

		scope = vm_stream__number(&stream, jvm);
		slot = blob->metadata + (vm_stream__number(&stream, jvm) - 1ULL) * sizeof(u64);
		bci = (s32)(vm_stream__number(&stream, jvm) + jvm__entry(jvm, ENTRY_BCI));
		if (stream.overrun || nr == MAX_SCOPES)
			return 0;
		method = jvm__method(jvm, jvm__number(jvm, slot, sizeof(u64)));
		if (!method || bci > (s64)method->code_size)
			return 0;
		frames[nr++] = (struct jit_frame){ method->name, method->file,
						   java_method__line(method, jvm, bci) };
	}
	return method == blob->method ? nr : 0;
}

/* The table has its length, and then pairs of offsets in the code. */
static u32 code_blob__null_handler(const struct code_blob *blob, u64 offset)
{
	struct vm_stream table = blob->null_checks;
	u64 nr = min_t(u64, vm_stream__word(table, 0), (table.end - table.at) / 8);

	for (u64 i = 0; i < nr; i++) {
		if (vm_stream__word(table, 4 + 8 * i) == offset)
			return vm_stream__word(table, 8 + 8 * i);
	}
	return 0;
}

/* Leaves in @frames those outer ones that @other has too, and returns how many. */
static size_t frames__in_common(struct jit_frame *frames, size_t nr,
				const struct jit_frame *other, size_t nr_other)
{
	size_t common = 0;

	while (common < min(nr, nr_other)) {
		struct jit_frame *a = &frames[nr - 1 - common];
		const struct jit_frame *b = &other[nr_other - 1 - common];

		if (a->function != b->function)
			break;
		common++;
		if (a->line != b->line) {
			a->line = 0;
			break;
		}
	}
	memmove(frames, frames + nr - common, common * sizeof(*frames));
	return common;
}

/*
 * By default only calls and safepoints have a scope, and the next one may be far off. But
 * the first access to an object, which is the one that misses, mostly doubles as the test
 * for null, and its handler has the scope. Other instructions get what their neighbours share.
 */
static size_t code_blob__frames(const struct code_blob *blob, struct jvm *jvm, u64 ip,
				struct jit_frame *frames)
{
	u32 offset = ip - blob->start, handler = code_blob__null_handler(blob, offset);
	size_t next = code_blob__pc_after(blob, jvm, handler ?: offset), nr = 0;
	struct jit_frame before[MAX_SCOPES];

	if (!handler || code_blob__pc(blob, jvm, next, PC_OFFSET) - handler <= MAX_HANDLER)
		nr = code_blob__scopes(blob, jvm, next, frames);
	if (nr && !handler && !jvm->flags[DEBUG_NON_SAFEPOINTS])
		nr = frames__in_common(frames, nr, before,
				       next ? code_blob__scopes(blob, jvm, next - 1, before) : 0);
	return nr;
}

void code_blob__declare(struct code_blob *blob, struct jvm *jvm, u64 ip)
{
	struct jit_frame frames[MAX_SCOPES];
	size_t nr = blob->method ? code_blob__frames(blob, jvm, ip, frames) : 0;

	if (!blob->is_declared)
		jvm__check(jvm, jit_symbol_fact__write(jvm->out, jvm->pid, jvm->time, blob->start,
						       blob->end, blob->name));
	blob->is_declared = true;
	/* The fact has the outermost first. */
	for (size_t i = 0; i < nr / 2; i++) {
		struct jit_frame inner = frames[i];

		frames[i] = frames[nr - 1 - i];
		frames[nr - 1 - i] = inner;
	}
	if (nr > 1 || (nr && frames->line))
		jvm__check(jvm,
			   jit_lines_fact__write(jvm->out, jvm->pid, jvm->time, ip, frames, nr));
}
