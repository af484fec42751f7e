// SPDX-License-Identifier: GPL-2.0
/*
 * libjvm.so describes its own structures for the JDK's debugger, in tables that it exports.
 * They are read from the process, since the file may be in a container, or replaced.
 */
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/runtime/hotspot/vm_structs.h"

#define MAX_SEGMENTS	64
#define MAX_DYNAMIC	256
#define MAX_SYMBOLS	8192
#define MAX_ROWS	16384

/* Where JVMs differ in a name, each has a line. A size has the name of its type. */
static const struct {
	enum vm_entry	entry;
	const char	*name;
} names[] = {
	{ HEAP,			"Universe::_collectedHeap" },
	{ HEAP_RESERVED,	"CollectedHeap::_reserved" },
	{ HEAP_COLLECTIONS,	"CollectedHeap::_total_collections" },
	{ REGION_START,		"MemRegion::_start" },
	{ REGION_WORDS,		"MemRegion::_word_size" },
	{ OOP_BASE,		"CompressedOops::_base" },
	{ OOP_BASE,		"CompressedOops::_narrow_oop._base" },
	{ OOP_SHIFT,		"CompressedOops::_shift" },
	{ OOP_SHIFT,		"CompressedOops::_narrow_oop._shift" },
	{ KLASS_BASE,		"CompressedKlassPointers::_base" },
	{ KLASS_BASE,		"CompressedKlassPointers::_narrow_klass._base" },
	{ KLASS_SHIFT,		"CompressedKlassPointers::_shift" },
	{ KLASS_SHIFT,		"CompressedKlassPointers::_narrow_klass._shift" },
	{ MARK_KLASS_SHIFT,	"markWord::klass_shift" },
	{ MIRROR_KLASS,		"java_lang_Class::_klass_offset" },
	{ FLAGS,		"JVMFlag::flags" },
	{ NR_FLAGS,		"JVMFlag::numFlags" },
	{ FLAG_NAME,		"JVMFlag::_name" },
	{ FLAG_ADDR,		"JVMFlag::_addr" },
	{ SIZEOF_FLAG,		"JVMFlag" },

	{ KLASS_NAME,		"Klass::_name" },
	{ KLASS_SUPER,		"Klass::_super" },
	{ KLASS_LAYOUT,		"Klass::_layout_helper" },
	{ LAYOUT_HEADER_SHIFT,	"Klass::_lh_header_size_shift" },
	{ LAYOUT_HEADER_MASK,	"Klass::_lh_header_size_mask" },
	{ KLASS_POOL,		"InstanceKlass::_constants" },
	{ KLASS_FIELDS,		"InstanceKlass::_fields" },
	{ KLASS_NR_FIELDS,	"InstanceKlass::_java_fields_count" },
	{ FIELD_SLOTS,		"FieldInfo::field_slots" },
	{ FIELD_ACCESS,		"FieldInfo::access_flags_offset" },
	{ FIELD_NAME,		"FieldInfo::name_index_offset" },
	{ FIELD_SIGNATURE,	"FieldInfo::signature_index_offset" },
	{ FIELD_LOW,		"FieldInfo::low_packed_offset" },
	{ FIELD_HIGH,		"FieldInfo::high_packed_offset" },
	{ FIELD_TAG_BITS,	"FIELDINFO_TAG_SIZE" },
	{ KLASS_FIELD_STREAM,	"InstanceKlass::_fieldinfo_stream" },
	{ FIELD_INITIALIZED,	"FieldInfo::FieldFlags::_ff_initialized" },
	{ FIELD_GENERIC,	"FieldInfo::FieldFlags::_ff_generic" },
	{ FIELD_CONTENDED,	"FieldInfo::FieldFlags::_ff_contended" },
	{ POOL_HOLDER,		"ConstantPool::_pool_holder" },
	{ POOL_LENGTH,		"ConstantPool::_length" },
	{ POOL_SOURCE_FILE,	"ConstantPool::_source_file_name_index" },
	{ SIZEOF_POOL,		"ConstantPool" },
	{ SYMBOL_LENGTH,	"Symbol::_length" },
	{ SYMBOL_BODY,		"Symbol::_body" },
	{ ARRAY_LENGTH,		"Array<int>::_length" },
	{ ARRAY_DATA,		"Array<u1>::_data" },

	{ METHOD_CONST,		"Method::_constMethod" },
	{ CONST_POOL,		"ConstMethod::_constants" },
	{ CONST_WORDS,		"ConstMethod::_constMethod_size" },
	{ CONST_FLAGS,		"ConstMethod::_flags" },
	{ CONST_FLAGS,		"ConstMethod::_flags._flags" },
	{ CONST_CODE_SIZE,	"ConstMethod::_code_size" },
	{ CONST_NAME,		"ConstMethod::_name_index" },
	{ CONST_HAS_LINES,	"ConstMethod::_has_linenumber_table" },
	{ CONST_HAS_LINES,	"ConstMethodFlags::_misc_has_linenumber_table" },
	{ SIZEOF_CONST,		"ConstMethod" },

	{ CODE_HEAPS,		"CodeCache::_heaps" },
	{ LIST_LENGTH,		"GrowableArrayBase::_len" },
	{ LIST_DATA,		"GrowableArray<int>::_data" },
	{ CODE_HEAP_MEMORY,	"CodeHeap::_memory" },
	{ CODE_HEAP_SEGMAP,	"CodeHeap::_segmap" },
	{ CODE_HEAP_SHIFT,	"CodeHeap::_log2_segment_size" },
	{ SPACE_START,		"VirtualSpace::_low_boundary" },
	{ SPACE_END,		"VirtualSpace::_high_boundary" },
	{ BLOCK_USED,		"HeapBlock::Header::_used" },
	{ SIZEOF_BLOCK,		"HeapBlock" },
	{ BLOB_NAME,		"CodeBlob::_name" },
	{ BLOB_DATA_OFFSET,	"CodeBlob::_data_offset" },
	{ BLOB_CODE_BEGIN,	"CodeBlob::_code_begin" },
	{ BLOB_CODE_OFFSET,	"CodeBlob::_code_offset" },
	{ BLOB_MUTABLE,		"CodeBlob::_mutable_data" },
	{ BLOB_RELOCATION_SIZE,	"CodeBlob::_relocation_size" },
	{ NMETHOD_METHOD,	"nmethod::_method" },
	{ NMETHOD_METHOD,	"CompiledMethod::_method" },
	{ NMETHOD_ID,		"nmethod::_compile_id" },
	{ NMETHOD_PCS,		"nmethod::_scopes_pcs_offset" },
	{ NMETHOD_NULL_CHECKS,	"nmethod::_nul_chk_table_offset" },
	{ NMETHOD_HANDLERS,	"nmethod::_handler_table_offset" },
	{ NMETHOD_METADATA,	"nmethod::_metadata_offset" },
	{ NMETHOD_SCOPES_BEGIN,	"CompiledMethod::_scopes_data_begin" },
	{ NMETHOD_DEPENDENCIES,	"nmethod::_dependencies_offset" },
	{ NMETHOD_END,		"nmethod::_nmethod_end_offset" },
	{ NMETHOD_IMMUTABLE,	"nmethod::_immutable_data" },
	{ NMETHOD_IMMUTABLE_SIZE, "nmethod::_immutable_data_size" },
	{ NMETHOD_SCOPES,	"nmethod::_scopes_data_offset" },
	{ PC_OFFSET,		"PcDesc::_pc_offset" },
	{ PC_SCOPE,		"PcDesc::_scope_decode_offset" },
	{ SIZEOF_PC,		"PcDesc" },
	{ ENTRY_BCI,		"InvocationEntryBci" },
};

static const char *const flag_names[NR_VM_FLAGS] = {
	[USE_G1]		= "UseG1GC",
	[USE_PARALLEL]		= "UseParallelGC",
	[USE_SERIAL]		= "UseSerialGC",
	[COMPRESSED_OOPS]	= "UseCompressedOops",
	[COMPRESSED_CLASSES]	= "UseCompressedClassPointers",
	[COMPACT_HEADERS]	= "UseCompactObjectHeaders",
	[DEBUG_NON_SAFEPOINTS]	= "DebugNonSafepoints",
};

/* The variables that say where each table is, and how its rows are laid out. */
enum export {
	MEMBERS, MEMBER_STRIDE, MEMBER_HOLDER, MEMBER_NAME, MEMBER_TYPE, MEMBER_IS_STATIC,
	MEMBER_OFFSET, MEMBER_ADDRESS,
	TYPES, TYPE_STRIDE, TYPE_NAME, TYPE_SIZE,
	INTS, INT_STRIDE, INT_NAME, INT_VALUE,
	LONGS, LONG_STRIDE, LONG_NAME, LONG_VALUE,
	NR_EXPORTS
};

#define EXPORT_PREFIX	"gHotSpotVM"

static const char *const export_names[NR_EXPORTS] = {
	"Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset",
	"StructEntryFieldNameOffset", "StructEntryTypeStringOffset", "StructEntryIsStaticOffset",
	"StructEntryOffsetOffset", "StructEntryAddressOffset",
	"Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset", "TypeEntrySizeOffset",
	"IntConstants", "IntConstantEntryArrayStride", "IntConstantEntryNameOffset",
	"IntConstantEntryValueOffset",
	"LongConstants", "LongConstantEntryArrayStride", "LongConstantEntryNameOffset",
	"LongConstantEntryValueOffset",
};

/* @types has the name of each member's type, until the table of types has given its size. */
struct tables {
	struct jvm	*jvm;
	u64		exports[NR_EXPORTS];
	char		types[NR_VM_ENTRIES][32];
};

static void find_symbol_table(struct jvm *jvm, u64 base, u64 *symbols, u64 *strings)
{
	Elf64_Phdr segment = {};
	Elf64_Ehdr header;
	Elf64_Dyn entry;

	jvm__read(jvm, base, &header, sizeof(header));
	for (int i = 0;
	     i < min_t(int, header.e_phnum, MAX_SEGMENTS) && segment.p_type != PT_DYNAMIC; i++)
		jvm__read(jvm, base + header.e_phoff + i * sizeof(segment), &segment,
			  sizeof(segment));
	for (int i = 0; i < MAX_DYNAMIC && segment.p_type == PT_DYNAMIC; i++) {
		jvm__read(jvm, base + segment.p_vaddr + i * sizeof(entry), &entry, sizeof(entry));
		if (entry.d_tag == DT_NULL)
			break;
		/* glibc relocates these, and musl does not. */
		if (entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB)
			*(entry.d_tag == DT_SYMTAB ? symbols : strings) =
				entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
	}
}

static bool tables__find(struct tables *tables, u64 base)
{
	struct jvm *jvm = tables->jvm;
	u64 symbols = 0, strings = 0;
	int missing = NR_EXPORTS;
	char name[MAX_NAME];
	Elf64_Sym symbol;

	find_symbol_table(jvm, base, &symbols, &strings);
	for (int i = 0; missing && !jvm->failed && i < MAX_SYMBOLS; i++) {
		jvm__read(jvm, symbols + i * sizeof(symbol), &symbol, sizeof(symbol));
		if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size != sizeof(u64) ||
		    strncmp(jvm__string(jvm, strings + symbol.st_name, name), EXPORT_PREFIX,
			    strlen(EXPORT_PREFIX)))
			continue;
		for (int at = 0; at < NR_EXPORTS; at++) {
			if (strcmp(name + strlen(EXPORT_PREFIX), export_names[at]))
				continue;
			tables->exports[at] = jvm__number(jvm, base + symbol.st_value, sizeof(u64));
			missing--;
		}
	}
	return !missing;
}

static u64 tables__cell(struct tables *tables, u64 row, enum export column, size_t size)
{
	return jvm__number(tables->jvm, row + tables->exports[column], size);
}

static char *tables__text(struct tables *tables, u64 row, enum export column, char *text)
{
	u64 addr = tables__cell(tables, row, column, sizeof(u64));

	*text = '\0';
	return addr ? jvm__string(tables->jvm, addr, text) : text;
}

/* The stride and the first column follow @table. A row with no name ends it. */
#define tables__for_each(tables, table, row, name)					\
	for (u64 row = (tables)->exports[table], left = MAX_ROWS;			\
	     left-- && *tables__text(tables, row, (table) + 2, name);			\
	     row += (tables)->exports[(table) + 1])

/* Returns the entry that is called @name, or -1. */
static int jvm__set(struct jvm *jvm, const char *name, u64 value)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (*name != *names[i].name || strcmp(name, names[i].name))
			continue;
		jvm->entries[names[i].entry].value = value;
		jvm->entries[names[i].entry].size = sizeof(u64);
		jvm->entries[names[i].entry].found = true;
		return names[i].entry;
	}
	return -1;
}

static void tables__read_member(struct tables *tables, u64 row, const char *holder)
{
	bool is_static = tables__cell(tables, row, MEMBER_IS_STATIC, sizeof(s32));
	char text[MAX_NAME], name[MAX_NAME];
	int entry;

	scnprintf(name, sizeof(name), "%s::%s", holder,
		  tables__text(tables, row, MEMBER_NAME, text));
	entry = jvm__set(tables->jvm, name,
			 tables__cell(tables, row, is_static ? MEMBER_ADDRESS : MEMBER_OFFSET,
				      sizeof(u64)));
	if (entry >= 0)
		scnprintf(tables->types[entry], sizeof(tables->types[entry]), "%s",
			  tables__text(tables, row, MEMBER_TYPE, text));
}

static void tables__read_type(struct tables *tables, u64 row, const char *name)
{
	u64 size = tables__cell(tables, row, TYPE_SIZE, sizeof(u64));

	jvm__set(tables->jvm, name, size);
	for (int entry = 0; size < sizeof(u64) && entry < NR_VM_ENTRIES; entry++) {
		if (!strcmp(tables->types[entry], name))
			tables->jvm->entries[entry].size = size;
	}
}

bool jvm__read_tables(struct jvm *jvm, u64 base)
{
	struct tables tables = { .jvm = jvm };
	char name[MAX_NAME];

	if (!tables__find(&tables, base))
		return false;
	tables__for_each(&tables, MEMBERS, row, name)
		tables__read_member(&tables, row, name);
	tables__for_each(&tables, TYPES, row, name)
		tables__read_type(&tables, row, name);
	tables__for_each(&tables, INTS, row, name)
		jvm__set(jvm, name, (s32)tables__cell(&tables, row, INT_VALUE, sizeof(s32)));
	tables__for_each(&tables, LONGS, row, name)
		jvm__set(jvm, name, tables__cell(&tables, row, LONG_VALUE, sizeof(u64)));

	for (int entry = 0; entry < VM_OPTIONAL; entry++)
		jvm->failed |= !jvm__has(jvm, entry);
	return !jvm->failed;
}

bool jvm__read_flags(struct jvm *jvm)
{
	u64 flag = jvm__get(jvm, 0, FLAGS), nr = jvm__get(jvm, 0, NR_FLAGS);
	char name[MAX_NAME];

	/* The last has no name. */
	for (u64 i = 1; i < nr && i < MAX_ROWS; i++, flag += jvm__entry(jvm, SIZEOF_FLAG)) {
		jvm__string(jvm, jvm__get(jvm, flag, FLAG_NAME), name);
		for (int at = 0; at < NR_VM_FLAGS; at++) {
			if (!strcmp(name, flag_names[at]))
				jvm->flags[at] =
					jvm__number(jvm, jvm__get(jvm, flag, FLAG_ADDR), 1);
		}
	}
	return !jvm->failed;
}
