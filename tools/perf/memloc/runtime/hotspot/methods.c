// SPDX-License-Identifier: GPL-2.0
/* The names, source files and lines of methods, from HotSpot's ConstMethod. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/runtime/hotspot/classes.h"
#include "memloc/runtime/hotspot/methods.h"

/* In the table of lines, two whole numbers follow this byte. Any other holds both. */
#define LINES_ESCAPE	0xff

/* A class file names its source with no folder. By convention, that is the package's. */
static void jvm__source_file(struct jvm *jvm, u64 pool, const char *class, char *path)
{
	u64 index = jvm__get(jvm, pool, POOL_SOURCE_FILE);
	const char *dot = strrchr(class, '.');
	char file[MAX_NAME];
	size_t length;

	*path = '\0';
	if (!index)
		return;
	length = scnprintf(path, MAX_NAME, "%.*s", dot ? (int)(dot + 1 - class) : 0, class);
	strreplace(path, '.', '/');
	scnprintf(path + length, MAX_NAME - length, "%s",
		  basename(jvm__pool_symbol(jvm, pool, index, file)));
}

static struct java_method *jvm__read_method(struct jvm *jvm, u64 addr)
{
	u64 constant = jvm__get(jvm, addr, METHOD_CONST),
	    pool = jvm__get(jvm, constant, CONST_POOL);
	u64 klass = jvm__get(jvm, pool, POOL_HOLDER), lines;
	char class[MAX_NAME], name[MAX_NAME], path[MAX_NAME], whole[2 * MAX_NAME];
	struct java_method *method;

	jvm__class_name(jvm, klass, class);
	jvm__pool_symbol(jvm, pool, jvm__get(jvm, constant, CONST_NAME), name);
	jvm__source_file(jvm, pool, class, path);
	scnprintf(whole, sizeof(whole), "%s.%s", class, name);
	method = jvm__alloc(jvm, sizeof(*method));
	if (!method)
		return NULL;
	method->witnesses[0] = jvm__witness(jvm, addr, METHOD_CONST);
	method->witnesses[1] = jvm__witness(jvm, klass, KLASS_NAME);
	method->name = jvm__keep(jvm, whole);
	method->file = *path ? jvm__keep(jvm, path) : NULL;
	method->code_size = jvm__get(jvm, constant, CONST_CODE_SIZE);

	/* The bytecode follows the ConstMethod, and the lines follow that. */
	lines = jvm__entry(jvm, SIZEOF_CONST) + method->code_size;
	if (jvm__get(jvm, constant, CONST_FLAGS) & jvm__entry(jvm, CONST_HAS_LINES))
		method->lines =
			jvm__copy(jvm, constant + lines,
				  jvm__get(jvm, constant, CONST_WORDS) * sizeof(u64) - lines);
	return jvm->failed ? NULL : method;
}

struct java_method *jvm__method(struct jvm *jvm, u64 addr)
{
	struct java_method *method;

	if (hashmap__find(&jvm->methods, addr, &method) &&
	    witness__holds(&method->witnesses[0], jvm) &&
	    witness__holds(&method->witnesses[1], jvm))
		return method;
	method = jvm__read_method(jvm, addr);
	return method && !hashmap__set(&jvm->methods, addr, method, NULL, NULL) ? method : NULL;
}

/* Zigzag coding has the sign in the lowest bit. */
static s32 vm_stream__signed(struct vm_stream *stream, const struct jvm *jvm)
{
	u32 number = vm_stream__number(stream, jvm);

	return number >> 1 ^ -(number & 1);
}

/* The table has the steps from each pair of index and line to the next, in any order. */
u32 java_method__line(const struct java_method *method, const struct jvm *jvm, s64 bci)
{
	struct vm_stream stream = method->lines;
	s64 start = 0, line = 0, best_start = -1, best_line = 0;
	u8 byte;

	while ((byte = vm_stream__byte(&stream))) {
		start += byte == LINES_ESCAPE ? vm_stream__signed(&stream, jvm) : byte >> 3;
		line += byte == LINES_ESCAPE ? vm_stream__signed(&stream, jvm) : byte & 7;
		if (start <= bci && start > best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return !stream.overrun && best_line == (u16)best_line ? best_line : 0;
}
