// SPDX-License-Identifier: GPL-2.0
/* Knows allocators, their wrappers and pools by the names that programmers give them. */
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/names/allocator.h"
#include "memloc/names/match.h"

#define NAME_SIZE	128

/* A wrapper has one of these anywhere in its name. */
static const char * const wrapper_words[] = {
	"malloc", "calloc", "realloc", "memalign", "strdup", "strndup", "memdup", "operator new",
	"aligned_alloc", "alloc_aligned", "alloc_zero", "allocaligned", "alloczero",
	"alloc_or_die", "alloc_impl", "allocextended", NULL
};

/* These count only at the end: alloc_nodes() knows what its memory is for. */
static const char * const wrapper_endings[] = { "alloc", "alloc0", "allocate", "mmap", NULL };

/* A pool's function has one of these as a whole word, */
static const char * const pool_words[] = {
	"arena", "arenas", "pool", "pools", "mempool", "objpool", "slab", "slabs", "obstack", "bump",
	"bumpalo", NULL
};

/* and one that starts like these, or no other. So bump_counters() is none. */
static const char *const refill_words[] = { "alloc",  "malloc", "palloc", "new",    "grow",
					    "expand", "extend", "fill",	  "refill", "reserve",
					    "chunk",  "block",	"page",	  "mem",    "mmap",
					    "init",   "create", "begin",  "get",    "add",
					    "push",   NULL };

/* These pools hold no memory. The last are layers of neural networks. */
static const char * const other_pool_words[] = {
	"thread", "worker", "conn", "max", "avg", NULL
};

/* Well-known pools that go by other names. */
static const char * const pool_functions[] = {
	"monotonic_buffer", "pool_resource",
	"allocset", "generationalloc",	/* PostgreSQL */
	"alloc_page",			/* GCC */
	"ngx_palloc_block", "allocator_alloc", NULL
};

static const char * const allocator_libraries[] = {
	"libjemalloc", "libtcmalloc", "libmimalloc", NULL
};

/* glibc's malloc.c, whose static functions have symbols only in its debug file. */
static const char * const glibc_prefixes[] = {
	"_int_", "_mid_memalign", "malloc", "sysmalloc", "systrim", "tcache_", "unlink_chunk",
	"arena_get", "ptmalloc_", "alloc_new_heap", "new_heap", "heap_trim", "munmap_chunk",
	"mremap_chunk", "__default_morecore", "__glibc_morecore", NULL
};

static const char * const entry_points[] = {
	"malloc", "free", "cfree", "calloc", "realloc", "memalign", "aligned_alloc",
	"posix_memalign", "valloc", "pvalloc", NULL
};

static const char * const linked_prefixes[] = {
	"operator new", "operator delete", "je_", "_rjem_", "mi_", "_mi_", "tcmalloc::", NULL
};

static bool has_wrapper_ending(const char *name)
{
	for (const char *tail = name; *tail; tail++) {
		if (equals_any(tail, wrapper_endings))
			return true;
	}
	return false;
}

/* Without template arguments, parameters or a suffix like ".part.0". */
static void strip_name(const char *function, char name[NAME_SIZE])
{
	size_t length = 0;
	int depth = 0;

	for (const char *c = function; c && *c && length < NAME_SIZE - 1; c++) {
		if (!depth && (*c == '.' || *c == '@'))
			break;
		if (*c == '<' || *c == '(')
			depth++;
		else if (depth)
			depth -= *c == '>' || *c == ')';
		else
			name[length++] = *c;
	}
	name[length] = 0;
}

static void bare_name(const char *function, char name[NAME_SIZE])
{
	strip_name(function, name);
	for (; *name; name++)
		*name = tolower(*name);
}

/* Copies the next word in snake_case or CamelCase, in lower case. Returns what follows it. */
static const char *take_word(const char *name, char word[NAME_SIZE])
{
	while (*name && !isalpha(*name))
		name++;
	while (isalpha(*name)) {
		*word++ = tolower(*name++);
		if (isupper(*name) && (islower(name[-1]) || islower(name[1])))
			break;
	}
	*word = 0;
	return name;
}

static bool has_wrapper_word(const char *name)
{
	return contains_any(strrchr(name, ':') ?: name, wrapper_words);
}

bool is_wrapper_name(const char *function)
{
	char name[NAME_SIZE];

	bare_name(function, name);
	return has_wrapper_word(name) || has_wrapper_ending(name);
}

bool is_allocator_name(const char *function)
{
	char name[NAME_SIZE];

	bare_name(function, name);
	return !has_wrapper_word(name) && has_wrapper_ending(name);
}

bool is_pool_name(const char *function)
{
	bool has_pool = false, has_refill = false, has_other = false;
	char name[NAME_SIZE], word[NAME_SIZE];

	bare_name(function, name);
	if (contains_any(name, pool_functions))
		return true;

	strip_name(function, name);
	for (const char *rest = take_word(name, word); *word; rest = take_word(rest, word)) {
		if (starts_with_any(word, other_pool_words))
			return false;
		if (equals_any(word, pool_words))
			has_pool = true;
		else if (starts_with_any(word, refill_words))
			has_refill = true;
		else
			has_other = true;
	}
	return has_pool && (has_refill || !has_other);
}

static const char *without(const char *name, const char *prefix)
{
	return strstarts(name, prefix) ? name + strlen(prefix) : name;
}

static bool is_glibc_allocator_name(const char *name)
{
	char bare[NAME_SIZE];

	bare_name(name, bare);
	name = without(without(bare, "__gi_"), "__libc_");
	return starts_with_any(name, glibc_prefixes) ||
	       equals_any(name + strspn(name, "_"), entry_points);
}

/* A file's static functions come before its exported ones, so the next symbol tells. */
static bool precedes_glibc_allocator(struct dso *dso, u64 addr)
{
	const struct symbol *next = NULL;

	for (struct rb_node *node = dso__symbols(dso)->rb_root.rb_node; node;) {
		const struct symbol *symbol = rb_entry(node, struct symbol, rb_node);

		if (symbol->start > addr)
			next = symbol;
		node = symbol->start > addr ? node->rb_left : node->rb_right;
	}
	return next && is_glibc_allocator_name(next->name);
}

bool instruction__is_allocator(struct instruction code)
{
	struct dso *dso = code.map ? map__dso(code.map) : NULL;
	const struct symbol *symbol;
	const char *file;

	if (!dso || dso__kernel(dso))
		return false;
	file = dso__short_name(dso);
	if (starts_with_any(file, allocator_libraries))
		return true;

	symbol = map__find_symbol(code.map, code.addr);
	if (strstarts(file, "libc.so") || strstarts(file, "libc-2."))
		return symbol ? is_glibc_allocator_name(symbol->name) :
				precedes_glibc_allocator(dso, code.addr);
	return symbol && (equals_any(symbol->name, entry_points) ||
			  starts_with_any(symbol->name, linked_prefixes));
}
