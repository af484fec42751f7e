// SPDX-License-Identifier: GPL-2.0
/* The allocators and runtimes that we know: how to recognize each, and its switches. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/runtime/runtime.h"

const struct runtime *const runtimes[] = {
	&go_runtime,
	&java_runtime,
	&v8_runtime,
	&(const struct runtime){
		.name = "jemalloc",
		.library = "libjemalloc",
		.symbol = "mallctlnametomib",
		.preload = "libjemalloc.so.2",
		.huge_pages = "MALLOC_CONF=thp:always",
		.keep_memory = "MALLOC_CONF=dirty_decay_ms:-1",
	}, &(const struct runtime){
		.name = "tcmalloc",
		.library = "libtcmalloc",
		.symbol = "tc_malloc_size",
		.preload = "libtcmalloc_minimal.so.4",
		.keep_memory = "TCMALLOC_RELEASE_RATE=0",
		.otherwise = "Reserve some, and run with TCMALLOC_MEMFS_MALLOC_PATH=/dev/hugepages/.",
	}, &(const struct runtime){
		.name = "mimalloc",
		.library = "libmimalloc",
		.symbol = "mi_option_get",
		.preload = "libmimalloc.so.2",
		.huge_pages = "MIMALLOC_LARGE_OS_PAGES=1",
	}, &(const struct runtime){
		.name = "glibc",
		.library = "libc.so.6",
		.symbol = "epoll_pwait2",	/* new in 2.35, like the tunable */
		.huge_pages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
		.keep_memory = "MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=4000000000",
		.is_default = true,
	}, &(const struct runtime){
		/* It ignores a threshold above 32M. */
		.name = "glibc before 2.35",
		.library = "libc",
		.symbol = "gnu_get_libc_version",
		.keep_memory = "MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_MAX_=0",
		.is_default = true,
	},
	NULL
};

#define for_each_runtime(pos) \
	for (const struct runtime *const *__at = runtimes, *pos; (pos = *__at); __at++)

const struct runtime *runtime__first(const struct runtime *a, const struct runtime *b)
{
	for_each_runtime(each) {
		if (each == a || each == b)
			return each;
	}
	return NULL;
}

const struct runtime *runtime__named(const char *name, size_t length)
{
	for_each_runtime(each) {
		if (each->collects && strlen(each->name) == length &&
		    !memcmp(each->name, name, length))
			return each;
	}
	return NULL;
}

const struct runtime *runtime__of_library(const char *file)
{
	for_each_runtime(each) {
		if (each->collects && each->library && strstarts(file, each->library))
			return each;
	}
	return NULL;
}

const struct runtime *runtime__of_program(const char *path __maybe_unused)
{
	const struct runtime *found = NULL;
#ifdef HAVE_LIBELF_SUPPORT
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	GElf_Ehdr header;
	GElf_Shdr shdr;

	for_each_runtime(each) {
		Elf_Scn *section = !found && each->section && gelf_getehdr(elf, &header) ?
			elf_section_by_name(elf, &header, &shdr, each->section, NULL) : NULL;
		Elf_Data *data = section && shdr.sh_size < SZ_64M ?
			elf_rawdata(section, NULL) : NULL;

		if (data && data->d_buf &&
		    memmem(data->d_buf, data->d_size, each->signature, strlen(each->signature)))
			found = each;
	}
	elf_end(elf);
	close(fd);
#endif
	return found;
}

/* None of these languages has a prefetch, and one plain load ahead gains little. */
static const struct own_remedy for_all[] = {
	{
		"indirect", "prefetch",
		"Work in batches of 16: first add their elements to a dummy sum, in a loop of its own, so that the misses overlap.",
	}, {
		"skipping", "prefetch", NULL,
	}, {
		"page_faults", "populate", "Use less memory, or use it again.",
	},
	{}
};

static const struct own_remedy *find_remedy(const struct own_remedy *own, const char *cause,
					    const char *kind)
{
	while (own->cause && (strcmp(own->cause, cause) || strcmp(own->kind, kind)))
		own++;
	return own->cause ? own : NULL;
}

const char *runtime__remedy(const struct runtime *runtime, const char *cause, const char *kind,
			    const char *text)
{
	static const char * const only_in_c[] = {
		"madvise(", "mmap(", "MAP_POPULATE", "alloc(", "alignas", "__builtin_", "rand_r(",
	};
	const struct own_remedy *own;

	if (!runtime || !text)
		return text;
	own = find_remedy(runtime->remedies, cause, kind) ?: find_remedy(for_all, cause, kind);
	if (own)
		return own->text;
	for (size_t i = 0; i < ARRAY_SIZE(only_in_c); i++) {
		if (strstr(text, only_in_c[i]))
			return NULL;
	}
	return text;
}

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

	if (dso__kernel(dso))
		return NULL;
	for_each_runtime(each) {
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

	for_each_runtime(each) {
		if (!err && each->huge_pages && setting__is_in_force(each->huge_pages, entry))
			err = strbuf_addf(settings, "%s\n", each->huge_pages);
		if (!err && each->keep_memory && setting__is_in_force(each->keep_memory, entry))
			err = strbuf_addf(settings, "%s\n", each->keep_memory);
	}
	return err;
}
