// SPDX-License-Identifier: GPL-2.0
/*
 * V8, as in Node.js. Its collector and its compilers share the program's thread and one
 * pool of others, so their functions tell.
 */
#include <string.h>
#include <linux/ctype.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include "memloc/runtime/runtime.h"
#include "memloc/runtime/script.h"

/* As "JS:*walk /src/list.js:4:14", where the mark before the name tells which compiler made it. */
bool v8__parse_symbol(const char *symbol, struct script_function *function)
{
	const char *name = strstarts(symbol, "JS:") || strstarts(symbol, "LazyCompile:") ||
			   strstarts(symbol, "Function:") ? strchr(symbol, ':') + 1 : "";
	const char *space = strchr(name, ' '), *column = strrchr(name, ':'), *line;

	if (!space || !column || column < space)
		return false;
	/* Node.js 18 gives no column. */
	for (line = column; isdigit(line[-1]); line--)
		;
	if (line == column || line[-1] != ':')
		column += strlen(column);
	/* Node.js 26 has "o*" and "o+" for code that replaces a running loop. */
	if (strstarts(name, "o*") || strstarts(name, "o+"))
		name++;
	name += strspn(name, "*^~+'");
	/* An accessor is "get length". */
	if (space == name + 3 && (strstarts(name, "get") || strstarts(name, "set")))
		space = memchr(space + 1, ' ', column - space - 1) ?: space;
	*function = (struct script_function){
		name, space - name, space + 1, column - space - 1,
		.is_library = strstarts(space, " node:") || strstr(space, "/node_modules/"),
	};
	return true;
}

static const char * const collector[] = {
	"*v8::internal::*Scaveng*", "*v8::internal::*Marking*", "*v8::internal::*MarkCompact*",
	"*v8::internal::*Sweep*", "*v8::internal::*Evacuat*", "*v8::internal::*Updating*",
	"*v8::internal::*RecordMigrated*", "*v8::internal::LiveObject*",
	"*v8::internal::*BodyDescriptor*", "*v8::internal::*SlotSet*",
	"*v8::internal::*RememberedSet*", "v8::internal::HeapObject::SizeFromMap*",
	"*heap::base::*", "v8::internal::GCTracer*", NULL
};

static const char * const compiler[] = {
	"*v8::internal::compiler::*", "*v8::internal::maglev::*",
	"*v8::internal::baseline::*", "v8::internal::Assembler*", "v8::internal::Zone*",
	"v8::internal::*MacroAssembler*", "*v8::internal::Scanner::*", "*v8::internal::Parser*",
	"*v8::internal::Ast*", "*v8::internal::PreParse*", "*v8::internal::Scope::*",
	"*v8::internal::DeclarationScope::*", "*v8::internal::interpreter::*", NULL
};

static const struct own_remedy remedies[] = {
	{
		"collector", "allocate_less",
		"Allocate less: reuse objects, and keep numbers in typed arrays, which are not scanned. 'node --heap-prof' shows what stays alive.",
	}, {
		"page_faults", "keep_memory", NULL,
	}, {
		"false_sharing", "pad",
		"Keep each worker's elements of the SharedArrayBuffer at least 128 bytes from the others'.",
	},
	{}
};

const struct runtime v8_runtime = {
	.name = "V8",
	.library = "libnode.so",
	.symbol = "v8::V8::GetVersion",
	.section = ".dynstr",
	.signature = "_ZN2v82V810GetVersionEv",
	.keep_memory = "NODE_OPTIONS=--max-semi-space-size=128",
	/* That is for buffers and typed arrays, which come from malloc(). */
	.huge_pages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
	.collects = true,
	.heap_name = "V8 heap",
	.heap_alignment = SZ_256K,
	.list_hint = "Start Node.js with --perf-basic-prof. After --perf-prof, run 'perf inject --jit'.",
	.stack_hint = "Record with -g, and start Node.js with --perf-basic-prof --interpreted-frames-native-stack.",
	.functions[WORK_COLLECTOR] = collector,
	.functions[WORK_COMPILER] = compiler,
	.remedies = remedies,
};
