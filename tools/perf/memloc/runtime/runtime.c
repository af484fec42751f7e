// SPDX-License-Identifier: GPL-2.0
/* The allocators and runtimes that we know: how to recognize each, and its switches. */
#include <string.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/runtime/runtime.h"

const struct runtime runtimes[] = {
	{
		.name = "Go",
		.symbol = "runtime.mallocgc",
		.keep_memory = "GOGC=400",
		.otherwise = "Go has no switch for them: as root, set THP to 'always'.",
		.collects = true,
	}, {
		.name = "Java",
		.library = "libjvm.so",
		.huge_pages = "JAVA_TOOL_OPTIONS=-XX:+UseTransparentHugePages",
		.collects = true,
	}, {
		.name = "jemalloc",
		.library = "libjemalloc",
		.symbol = "mallctlnametomib",
		.preload = "libjemalloc.so.2",
		.huge_pages = "MALLOC_CONF=thp:always",
		.keep_memory = "MALLOC_CONF=dirty_decay_ms:-1",
	}, {
		.name = "tcmalloc",
		.library = "libtcmalloc",
		.symbol = "tc_malloc_size",
		.preload = "libtcmalloc_minimal.so.4",
		.keep_memory = "TCMALLOC_RELEASE_RATE=0",
		.otherwise = "Reserve some, and run with TCMALLOC_MEMFS_MALLOC_PATH=/dev/hugepages/.",
	}, {
		.name = "mimalloc",
		.library = "libmimalloc",
		.symbol = "mi_option_get",
		.preload = "libmimalloc.so.2",
		.huge_pages = "MIMALLOC_LARGE_OS_PAGES=1",
	}, {
		.name = "glibc",
		.library = "libc.so.6",
		.symbol = "epoll_pwait2",	/* new in 2.35, like the tunable */
		.huge_pages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
		.keep_memory = "MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=4000000000",
		.is_default = true,
	}, {
		/* It ignores a threshold above 32M. */
		.name = "glibc before 2.35",
		.library = "libc",
		.symbol = "gnu_get_libc_version",
		.keep_memory = "MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_MAX_=0",
		.is_default = true,
	},
	{}
};

/* One pass costs less than the sort that perf's search by name starts with. */
static bool has_symbol(struct dso *dso, const char *name)
{
	struct map *map = map__new2(0, dso);
	struct symbol *symbol;
	struct rb_node *node;

	if (map)
		map__load(map);
	map__put(map);
	dso__for_each_symbol(dso, symbol, node) {
		if (strstarts(symbol->name, name) && strchr("@", symbol->name[strlen(name)]))
			return true;
	}
	return false;
}

const struct runtime *runtime__of_binary(struct dso *dso, bool look_inside)
{
	const char *file = dso__short_name(dso);

	for (const struct runtime *each = runtimes; each->name && !dso__kernel(dso); each++) {
		bool is_named = each->library && strstarts(file, each->library);

		if (each->is_default) {
			if (is_named && strchr(".-", file[strlen("libc")]) &&
			    has_symbol(dso, each->symbol))
				return each;
		} else if (is_named ||
			   (look_inside && each->symbol && has_symbol(dso, each->symbol))) {
			return each;
		}
	}
	return NULL;
}

/* The value of the first word may be one of several in its variable. */
bool setting__is_in_force(const char *setting, const char *entry)
{
	size_t name = strcspn(setting, "=") + 1;

	return !strncmp(entry, setting, name) &&
	       memmem(entry + name, strlen(entry + name), setting + name,
		      strcspn(setting + name, " "));
}

int runtimes__in_force(const char *entry, struct strbuf *settings)
{
	int err = 0;

	for (const struct runtime *each = runtimes; each->name && !err; each++) {
		if (each->huge_pages && setting__is_in_force(each->huge_pages, entry))
			err = strbuf_addf(settings, "%s\n", each->huge_pages);
		if (!err && each->keep_memory && setting__is_in_force(each->keep_memory, entry))
			err = strbuf_addf(settings, "%s\n", each->keep_memory);
	}
	return err;
}
