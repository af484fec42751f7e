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

static bool has_word(const char *name, const char *word)
{
	return strstr(name, word);
}

static bool has_start(const char *name, const char *start)
{
	return strstarts(name, start);
}

static bool has_ending(const char *name, const char *ending)
{
	return strlen(name) >= strlen(ending) && !strcmp(strchr(name, 0) - strlen(ending), ending);
}

static bool is_same(const char *name, const char *other)
{
	return !strcmp(name, other);
}

static bool any(const char *name, bool matches(const char *name, const char *word),
		const char * const *words)
{
	while (*words && !matches(name, *words))
		words++;
	return *words;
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
	return any(strrchr(name, ':') ?: name, has_word, wrapper_words);
}

bool is_wrapper_name(const char *function)
{
	char name[NAME_SIZE];

	bare_name(function, name);
	return has_wrapper_word(name) || any(name, has_ending, wrapper_endings);
}

bool is_allocator_name(const char *function)
{
	char name[NAME_SIZE];

	bare_name(function, name);
	return !has_wrapper_word(name) && any(name, has_ending, wrapper_endings);
}

bool is_pool_name(const char *function)
{
	bool has_pool = false, has_refill = false, has_other = false;
	char name[NAME_SIZE], word[NAME_SIZE];

	bare_name(function, name);
	if (any(name, has_word, pool_functions))
		return true;

	strip_name(function, name);
	for (const char *rest = take_word(name, word); *word; rest = take_word(rest, word)) {
		if (any(word, has_start, other_pool_words))
			return false;
		if (any(word, is_same, pool_words))
			has_pool = true;
		else if (any(word, has_start, refill_words))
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
	return any(name, has_start, glibc_prefixes) ||
	       any(name + strspn(name, "_"), is_same, entry_points);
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
	if (any(file, has_start, allocator_libraries))
		return true;

	symbol = map__find_symbol(code.map, code.addr);
	if (strstarts(file, "libc.so") || strstarts(file, "libc-2."))
		return symbol ? is_glibc_allocator_name(symbol->name) :
				precedes_glibc_allocator(dso, code.addr);
	return symbol && (any(symbol->name, is_same, entry_points) ||
			  any(symbol->name, has_start, linked_prefixes));
}
