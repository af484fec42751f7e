// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that the program calls in place of its allocator's. Each passes its
 * arguments on and returns the result as it is.
 *
 * Nothing is left to undo while the allocator runs, so an exception may pass through.
 * A hook that records nothing ends in a tail call: a hook further in then sees the
 * program as its caller.
 */
#include <dlfcn.h>
#include <unistd.h>
#include <sys/mman.h>
#include "memloc/heap/preload/events.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/process.h"

/* From this size on, the time that it takes to clear or copy a block is worth an event. */
#define SLOW_SIZE	1024

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP	4
#endif

#define MALLOCX_ALIGN_MASK	0x3f
#define MALLOCX_ZERO		0x40

static __always_inline void *call(struct next *next, u64 a, u64 b, u64 c)
{
	next_function *function = load_acquire(&next->function);

	if (likely(function))
		return function(a, b, c);
	return next__look_up(next) ? next->function(a, b, c) : NULL;
}

static __always_inline void *allocate(struct next *next, u64 a, u64 b, u64 c, u64 size)
{
	void *block = call(next, a, b, c);

	if (likely(block))
		events__block(NULL, block, size, CALLER);
	return block;
}

static __always_inline void *release(struct next *next, void *block, u64 b, u64 c)
{
	if (block)
		events__free(block);
	return call(next, (u64)block, b, c);
}

/* For a call that clears or copies the block, and gives up @old if it succeeds. */
static __always_inline void *allocate_slowly(struct next *next, u64 a, u64 b, u64 c,
					     void *old, u64 size)
{
	void *block;

	if (old && size && size < SLOW_SIZE) {
		block = call(next, a, b, c);
		if (block)
			events__block(old, block, size, CALLER);
		return block;
	}
	if (!next__find(next) || !caller__is_program(CALLER))
		return call(next, a, b, c);

	events__add(WIRE_ENTER, old, 0, NULL);
	block = call(next, a, b, c);
	events__add(block || !size ? WIRE_LEAVE : WIRE_FAIL, block, size, block ? CALLER : NULL);
	return block;
}

static u64 product(u64 count, u64 size)
{
	return __builtin_mul_overflow(count, size, &size) ? ~0ULL : size;
}

HOOK(malloc, u64 size)
{
	return allocate(&next_malloc, size, 0, 0, size);
}

HOOK(free, void *block)
{
	return release(&next_free, block, 0, 0);
}

HOOK(calloc, u64 count, u64 each)
{
	u64 size = product(count, each);

	if (size < SLOW_SIZE)
		return allocate(&next_calloc, count, each, 0, size);
	return allocate_slowly(&next_calloc, count, each, 0, NULL, size);
}

HOOK(realloc, void *old, u64 size)
{
	if (!old)
		return allocate(&next_realloc, 0, size, 0, size);
	return allocate_slowly(&next_realloc, (u64)old, size, 0, old, size);
}

HOOK(memalign, u64 alignment, u64 size)
{
	return allocate(&next_memalign, alignment, size, 0, size);
}

HOOK(aligned_alloc, u64 alignment, u64 size)
{
	return allocate(&next_aligned_alloc, alignment, size, 0, size);
}

HOOK(valloc, u64 size)
{
	return allocate(&next_valloc, size, 0, 0, size);
}

HOOK(pvalloc, u64 size)
{
	return allocate(&next_pvalloc, size, 0, 0, whole_pages(size));
}

HOOK(posix_memalign, void **block, u64 alignment, u64 size)
{
	void *err = call(&next_posix_memalign, (u64)block, alignment, size);

	if (!(int)(long)err && *block)
		events__block(NULL, *block, size, CALLER);
	return err;
}

/* Whether the function is recorded in its own hook, or in one that it goes on to call. */
static __always_inline bool is_direct(struct next *next)
{
	return next__find(next) && next->is_direct;
}

HOOK(reallocarray, void *old, u64 count, u64 each)
{
	if (!is_direct(&next_reallocarray))
		return call(&next_reallocarray, (u64)old, count, each);
	return allocate_slowly(&next_reallocarray, (u64)old, count, each, old,
			       product(count, each));
}

static __always_inline void *duplicate(struct next *next, const char *text, u64 limit)
{
	u64 length = 0;

	if (!is_direct(next) || !text)
		return call(next, (u64)text, limit, 0);
	while (length < limit && text[length])
		length++;
	return allocate(next, (u64)text, limit, 0, length + 1);
}

HOOK(strdup, const char *text)
{
	return duplicate(&next_strdup, text, ~0ULL);
}

HOOK(strndup, const char *text, u64 limit)
{
	return duplicate(&next_strndup, text, limit);
}

/* C++: new and new[], with or without an alignment and std::nothrow. */
#define NEW(symbol)							\
	static struct next next_##symbol = { .name = #symbol };		\
	EXPORTED void *symbol(u64 size, u64 b, u64 c)			\
	{								\
		return is_direct(&next_##symbol) ?			\
		       allocate(&next_##symbol, size, b, c, size) :	\
		       call(&next_##symbol, size, b, c);		\
	}

NEW(_Znwm)
NEW(_Znam)
NEW(_ZnwmRKSt9nothrow_t)
NEW(_ZnamRKSt9nothrow_t)
NEW(_ZnwmSt11align_val_t)
NEW(_ZnamSt11align_val_t)
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t)
NEW(_ZnamSt11align_val_tRKSt9nothrow_t)

/*
 * The other ways to free a block. A weak reference is bound before idle hooks are
 * withdrawn, so free() stands in for those that the allocator lacks.
 */
static __always_inline void *release_otherwise(struct next *next, void *block, u64 b, u64 c)
{
	if (!next__find(next))
		return release(&next_free, block, 0, 0);
	return next->is_direct ? release(next, block, b, c) : call(next, (u64)block, b, c);
}

#define DELETE(symbol)							\
	static struct next next_##symbol = { .name = #symbol };		\
	EXPORTED void *symbol(void *block, u64 b, u64 c)		\
	{								\
		return release_otherwise(&next_##symbol, block, b, c);	\
	}

DELETE(_ZdlPv)
DELETE(_ZdaPv)
DELETE(_ZdlPvm)
DELETE(_ZdaPvm)
DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t)
DELETE(_ZdaPvSt11align_val_t)
DELETE(_ZdlPvmSt11align_val_t)
DELETE(_ZdaPvmSt11align_val_t)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)
DELETE(dallocx)
DELETE(sdallocx)

/* C23's. glibc has them from 2.43 on, and there they need not call free(). */
HOOK(free_sized, void *block, u64 size)
{
	return release(next__find(&next_free_sized) ? &next_free_sized : &next_free,
		       block, size, 0);
}

HOOK(free_aligned_sized, void *block, u64 alignment, u64 size)
{
	return release(next__find(&next_free_aligned_sized) ? &next_free_aligned_sized : &next_free,
		       block, alignment, size);
}

/* jemalloc's own interface. Without jemalloc, these do what their flags ask for. */
HOOK(mallocx, u64 size, int flags)
{
	char *block;

	if (next__find(&next_mallocx))
		return allocate(&next_mallocx, size, flags, 0, size);
	block = allocate(&next_memalign, 1ULL << (flags & MALLOCX_ALIGN_MASK), size, 0, size);
	if (block && (flags & MALLOCX_ZERO))
		__builtin_memset(block, 0, size);
	return block;
}

HOOK(rallocx, void *old, u64 size, int flags)
{
	return allocate_slowly(next__find(&next_rallocx) ? &next_rallocx : &next_realloc,
			       (u64)old, size, flags, old, size);
}

static __always_inline void *map(struct next *next, u64 wanted, u64 size, int prot, int flags,
				 int fd, u64 offset)
{
	void *addr = next__need(next)(wanted, size, prot, flags, fd, offset);

	if (addr == MAP_FAILED || !caller__is_program(CALLER))
		return addr;

	/* A file has a name already. */
	if (flags & MAP_ANONYMOUS)
		events__add(prot ? WIRE_MAP : WIRE_RESERVE, addr, whole_pages(size), CALLER);
	else if (flags & MAP_FIXED)
		events__add(WIRE_UNMAP, addr, whole_pages(size), NULL);
	return addr;
}

HOOK(mmap, u64 wanted, u64 size, int prot, int flags, int fd, u64 offset)
{
	return map(&next_mmap, wanted, size, prot, flags, fd, offset);
}

HOOK(mmap64, u64 wanted, u64 size, int prot, int flags, int fd, u64 offset)
{
	return map(&next_mmap64, wanted, size, prot, flags, fd, offset);
}

HOOK(munmap, void *addr, u64 size)
{
	/* The kernel refuses the others. */
	if (!((u64)addr % PAGE_BYTES) && size && size <= WIRE_MAX_SIZE)
		events__add(WIRE_UNMAP, addr, whole_pages(size), NULL);
	return call(&next_munmap, (u64)addr, size, 0);
}

HOOK(mremap, void *old, u64 old_size, u64 size, int flags, u64 wanted)
{
	void *addr;

	next__find(&next_mremap);
	if (!caller__is_program(CALLER))
		return next_mremap.function((u64)old, old_size, size, flags, wanted);

	/* The old range stays, so this is one more mapping. */
	if (flags & MREMAP_DONTUNMAP) {
		addr = next_mremap.function((u64)old, old_size, size, flags, wanted);
		if (addr != MAP_FAILED)
			events__add(WIRE_MAP, addr, whole_pages(size), CALLER);
		return addr;
	}

	events__add(WIRE_ENTER_REMAP, old, whole_pages(old_size), NULL);
	addr = next_mremap.function((u64)old, old_size, size, flags, wanted);
	if (addr == MAP_FAILED)
		events__add(WIRE_FAIL, NULL, 0, NULL);
	else
		events__add(WIRE_LEAVE, addr, whole_pages(size), CALLER);
	return addr;
}

/* It must end in a tail call, since dlopen() searches the RUNPATH of its caller. */
HOOK(dlopen, const char *path, int flags)
{
	/* Such a library frees blocks behind the hooks' back. */
	if (flags & RTLD_DEEPBIND)
		process__stop(HEAP_DEEP_BINDING);
	return call(&next_dlopen, (u64)path, flags, 0);
}

HOOK(dlclose, void *handle)
{
	void *err = call(&next_dlclose, (u64)handle, 0, 0);

	next__forget_unloaded();
	process__forget_code();
	return err;
}

/* A program that never allocates still tells the recorder that it could be followed. */
static __attribute__((constructor)) void start(int argc __maybe_unused,
					       char **argv __maybe_unused, char **environment)
{
	bool is_glibc = next__obstacle() != HEAP_OTHER_LIBC;

	if (is_glibc)
		next__withdraw_idle_hooks();
	/* Only glibc passes these arguments. */
	process__start(is_glibc ? environment : environ);
}
