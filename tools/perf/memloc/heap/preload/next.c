// SPDX-License-Identifier: GPL-2.0
/* Finds the allocator that the hooks stand in front of. */
#include "memloc/heap/preload/loaded.h"
#include "memloc/heap/preload/next.h"

struct bounds own_code, allocator_code;

static struct next *last_found;
static struct next end_of_list;

static struct bounds extent_of(const void *code)
{
	struct loaded_file file;

	return code && loaded__search((u64)code, &file) ? file.extent : (struct bounds){};
}

static void *glibc_function(void)
{
	return loaded__next_symbol("gnu_get_libc_version");
}

static void find_allocator(void)
{
	struct bounds found = extent_of(loaded__next_symbol("malloc"));

	/* glibc's own calls, as from strdup(), are made for the program. */
	if (!bounds__has(&found, (u64)glibc_function()))
		allocator_code = found;
	own_code = extent_of(find_allocator);
}

bool next__look_up(struct next *next)
{
	void *function = loaded__next_symbol(next->name);

	if (!own_code.end)
		find_allocator();
	if (!function)
		return false;

	if (__sync_bool_compare_and_swap(&next->found_before, NULL, &end_of_list))
		next->found_before = __atomic_exchange_n(&last_found, next, __ATOMIC_ACQ_REL) ?:
				     &end_of_list;
	next->is_direct = bounds__has(&allocator_code, (u64)function);
	store_release(&next->function, function);
	return true;
}

void next__forget_unloaded(void)
{
	for (struct next *next = last_found; next; next = next->found_before) {
		struct loaded_file file;

		if (next->function && !loaded__find((u64)next->function, &file))
			store_release(&next->function, NULL);
	}
}

static bool is_idle_hook(const char *name)
{
	void *function = loaded__next_symbol(name);

	if (after_prefix(name, "_Z"))
		return !bounds__has(&allocator_code, (u64)function);
	/* A weak reference has found the hook already, but its calls may be bound only later. */
	return !function && !loaded__refer_to(name);
}

void next__withdraw_idle_hooks(void)
{
	if (!own_code.end)
		find_allocator();
	loaded__withdraw_symbols(is_idle_hook);
}

enum heap_obstacle next__obstacle(void)
{
	/* Those that bring an allocator. */
	static const char * const sanitizers[] = {
		"__asan_init", "__tsan_init", "__msan_init", "__lsan_init", NULL
	};

	if (!glibc_function())
		return HEAP_OTHER_LIBC;
	for (const char * const *name = sanitizers; *name; name++) {
		if (loaded__earlier_symbol(*name) || loaded__next_symbol(*name))
			return HEAP_SANITIZER;
	}
	return loaded__earlier_symbol("malloc") ? HEAP_OWN_MALLOC : HEAP_FOLLOWED;
}
