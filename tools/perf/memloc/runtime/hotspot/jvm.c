// SPDX-License-Identifier: GPL-2.0
/* Reads the numbers and names of a JVM, within bounds, and keeps what was learned. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include "util/strbuf.h"
#include "memloc/runtime/hotspot/jvm.h"

#define MAX_MEMORY	SZ_64M
#define MAX_COPY	SZ_1M
/*
 * A class or a compiled method is freed only after a collection or a sweep has found
 * it unused. One that was in use is taken to last this long.
 */
#define WITNESS_NS	(200 * NSEC_PER_MSEC)

bool jvm__read_now(struct jvm *jvm, u64 addr, void *buf, size_t size)
{
	/* A read ends where its mapping does. */
	for (size_t done = 0, more; done < size; done += more) {
		more = jvm->read(jvm->context, addr + done, buf + done, size - done);
		if (!more) {
			memset(buf, 0, size);
			jvm->failed = true;
			return false;
		}
	}
	return true;
}

static const u8 *jvm__block(struct jvm *jvm, u64 addr)
{
	struct jvm_block *block = &jvm->blocks[hash_64(addr, ilog2(ARRAY_SIZE(jvm->blocks)))];

	if (block->addr != addr || block->round != jvm->round) {
		block->addr = addr;
		block->round = jvm__read_now(jvm, addr, block->bytes, JVM_BLOCK) ? jvm->round : 0;
	}
	return block->round ? block->bytes : NULL;
}

/* A stray pointer into the heap must not turn an object's content into a name. */
bool jvm__read(struct jvm *jvm, u64 addr, void *buf, size_t size)
{
	bool ok = !jvm->failed && addr + size >= addr &&
		  (addr >= jvm->heap_end || addr + size <= jvm->heap_start);

	if (ok && size > JVM_BLOCK)
		return jvm__read_now(jvm, addr, buf, size);
	for (size_t done = 0, more; ok && done < size; done += more) {
		size_t at = (addr + done) % JVM_BLOCK;
		const u8 *block = jvm__block(jvm, addr + done - at);

		more = min(size - done, JVM_BLOCK - at);
		ok = block;
		if (ok)
			memcpy(buf + done, block + at, more);
	}
	if (!ok)
		memset(buf, 0, size);
	jvm->failed |= !ok;
	return ok;
}

u64 jvm__number(struct jvm *jvm, u64 addr, size_t size)
{
	u64 number = 0;

	jvm__read(jvm, addr, &number, min(size, sizeof(number)));
	return number;
}

u64 jvm__get(struct jvm *jvm, u64 base, enum vm_entry member)
{
	jvm->failed |= !jvm__has(jvm, member);
	return jvm__number(jvm, base + jvm__entry(jvm, member), jvm->entries[member].size);
}

static char *jvm__check_text(struct jvm *jvm, char *text, size_t length)
{
	jvm->failed |= length >= MAX_NAME;
	for (size_t i = 0; !jvm->failed && i < length; i++)
		jvm->failed = (u8)text[i] < ' ';
	text[jvm->failed ? 0 : length] = '\0';
	return text;
}

char *jvm__string(struct jvm *jvm, u64 addr, char *text)
{
	size_t length = 0, more, found;

	/* In aligned steps, as the text may end just before its mapping does. */
	do {
		more = min_t(size_t, 64 - (addr + length) % 64, MAX_NAME - length);
		jvm__read(jvm, addr + length, text + length, more);
		found = strnlen(text + length, more);
		length += found;
	} while (found == more && length < MAX_NAME);
	return jvm__check_text(jvm, text, length);
}

char *jvm__symbol(struct jvm *jvm, u64 symbol, char *text)
{
	u64 length = jvm__get(jvm, symbol, SYMBOL_LENGTH);

	jvm->failed |= !length;
	if (length < MAX_NAME)
		jvm__read(jvm, symbol + jvm__entry(jvm, SYMBOL_BODY), text, length);
	return jvm__check_text(jvm, text, length);
}

char *jvm__pool_symbol(struct jvm *jvm, u64 pool, u64 index, char *text)
{
	u64 slot = pool + jvm__entry(jvm, SIZEOF_POOL) + index * sizeof(u64);

	if (index >= jvm__get(jvm, pool, POOL_LENGTH))
		jvm->failed = true;
	return jvm__symbol(jvm, jvm__number(jvm, slot, sizeof(u64)), text);
}

void *jvm__alloc(struct jvm *jvm, size_t size)
{
	void **link = jvm->failed || jvm__is_full(jvm) ? NULL : calloc(1, sizeof(*link) + size);

	if (!link) {
		jvm->failed = true;
		return NULL;
	}
	*link = jvm->allocations;
	jvm->allocations = link;
	jvm->allocated += 4 * sizeof(*link) + size;
	return link + 1;
}

char *jvm__keep(struct jvm *jvm, const char *text)
{
	char *copy = jvm__alloc(jvm, strlen(text) + 1);

	return copy ? strcpy(copy, text) : NULL;
}

struct vm_stream jvm__copy(struct jvm *jvm, u64 addr, u64 size)
{
	u8 *copy;

	jvm->failed |= size > MAX_COPY;
	copy = jvm__alloc(jvm, size);
	if (!copy || !jvm__read(jvm, addr, copy, size))
		return (struct vm_stream){};
	return (struct vm_stream){ .at = copy, .end = copy + size };
}

bool jvm__is_full(const struct jvm *jvm)
{
	return jvm->allocated > MAX_MEMORY;
}

void jvm__forget(struct jvm *jvm)
{
	while (jvm->allocations) {
		void **link = jvm->allocations;

		jvm->allocations = *link;
		free(link);
	}
	jvm->allocated = 0;
	hashmap__clear(&jvm->classes);
	hashmap__clear(&jvm->methods);
	hashmap__clear(&jvm->blobs);
}

struct witness jvm__witness(struct jvm *jvm, u64 base, enum vm_entry member)
{
	return (struct witness){
		.addr = base + jvm__entry(jvm, member),
		.value = jvm__get(jvm, base, member),
		.checked = jvm->now,
		.size = jvm->entries[member].size,
	};
}

bool witness__holds(struct witness *witness, struct jvm *jvm)
{
	u64 value = 0;

	if (jvm->now - witness->checked < WITNESS_NS)
		return true;
	/* A process that has ended has changed nothing. */
	if (jvm->read(jvm->context, witness->addr, &value, witness->size) &&
	    value != witness->value)
		return false;
	witness->checked = jvm->now;
	return true;
}

u8 vm_stream__byte(struct vm_stream *stream)
{
	stream->overrun |= stream->at >= stream->end;
	return stream->overrun ? 0 : *stream->at++;
}

/* UNSIGNED5 is from Pack200. Since fields have been kept in it too, it avoids the byte 0. */
u32 vm_stream__number(struct vm_stream *stream, const struct jvm *jvm)
{
	u32 excess = jvm__has(jvm, KLASS_FIELD_STREAM), sum = 0;

	for (int i = 0; i < 5; i++) {
		u32 byte = vm_stream__byte(stream);

		sum += (byte - excess) << 6 * i;
		if (byte < 192)
			break;
	}
	return stream->overrun ? 0 : sum;
}

bool jvm__declare(struct jvm *jvm, enum fact_kind kind, const void *numbers, size_t size,
		  const struct strbuf *texts)
{
	int err = fact__write(&(struct fact){ kind, jvm->pid, jvm->time, numbers, size,
					      texts ? texts->buf : NULL, texts ? texts->len : 0 },
			      jvm->out);

	if (err != -E2BIG)
		jvm__check(jvm, err);
	return !err;
}
