# SPDX-License-Identifier: GPL-2.0
"""The memory of a JVM with one class and one method, for workloads/stand_in_jvm.c.

Its structures are laid out as in no real JVM: each member is a word.
"""

import struct

BASE, SIZE = 0x20000000, 0x30000
BLOCK, CODE, HEAP = BASE + 0x10000, BASE + 0x11000, BASE + 0x20000
SECRET = b"hunter2-the-content-of-an-object"
# 1: lock incl 24(%rdi); dec %rsi; jnz 1b; ret
LOOP = bytes.fromhex("f0ff4718 48ffce 75f7 c3")

STRUCTS = {
    "CollectedHeap": "_total_collections _reserved", "MemRegion": "_word_size _start",
    "JVMFlag": "_addr _name", "Symbol": "_length _body",
    "Klass": "_super _name _layout_helper", "InstanceKlass": "a b c _fieldinfo_stream _constants",
    "ConstantPool": "_length _source_file_name_index _pool_holder",
    "Array<int>": "_length", "Array<u1>": "a _data", "Method": "_constMethod",
    "ConstMethod": "_name_index _flags _code_size _constMethod_size _constants",
    "GrowableArrayBase": "_len", "GrowableArray<int>": "a _data",
    "CodeHeap": "_log2_segment_size _segmap a _memory",
    "VirtualSpace": "_high_boundary _low_boundary", "HeapBlock::Header": "_used", "HeapBlock": "a",
    "CodeBlob": "_name _code_offset _data_offset _mutable_data _relocation_size",
    "nmethod": "a b c d e _method _compile_id _immutable_data _immutable_data_size "
               "_nul_chk_table_offset _handler_table_offset _scopes_pcs_offset _scopes_data_offset",
    "PcDesc": "_scope_decode_offset _pc_offset",
}
CONSTANTS = {"Klass::_lh_header_size_shift": 16, "Klass::_lh_header_size_mask": 255,
             "ConstMethod::_has_linenumber_table": 4, "InvocationEntryBci": -1,
             "FieldInfo::FieldFlags::_ff_initialized": 0, "FieldInfo::FieldFlags::_ff_generic": 1,
             "FieldInfo::FieldFlags::_ff_contended": 2}


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2 ** 64 for value in values))


def small_numbers(*values):
    """UNSIGNED5, of numbers below 191."""
    return bytes(value + 1 for value in values)


class Memory:
    """places has the address of each structure by a name, and structures those of all words."""

    def __init__(self):
        self.bytes, self.end, self.places = bytearray(SIZE), BASE + 32, {}
        statics = self.add_structures()
        self.structures = [*range(BASE + 32, self.end, 8), *range(BLOCK, BLOCK + 112, 8)]
        self.add_tables(statics)

    def put(self, at, data):
        self.bytes[at - BASE:at - BASE + len(data)] = data

    def add(self, data, name=None):
        self.places[name] = at = self.end
        self.put(at, data)
        self.end += len(data) + -len(data) % 8
        return at

    def string(self, text):
        return self.add(text.encode() + b"\0")

    def symbol(self, text):
        return self.add(words(len(text)) + text.encode())

    def klass(self, name, parent, size, fields, texts):
        symbols = [self.symbol(text) for text in (name, *texts)]
        stream = small_numbers(len(fields), 0, *(n for field in fields for n in (*field, 0, 0)))
        array = self.add(words(len(stream)) + stream, f"{name} fields")
        klass = self.add(words(parent, symbols[0], size, array, self.end + 40), name)
        self.add(words(len(symbols), 1, klass, *symbols), f"{name} pool")
        return klass

    def add_structures(self):
        root = self.klass("java/lang/Object", 0, 16, [], [])
        klass = self.klass("bank/Account", root, 32, [(2, 3, 16), (4, 5, 24)],
                           ["Account.java", "owner", "Ljava/lang/String;", "balance", "I", "pay"])
        # After 8 bytes of bytecode, index 0 is line 7, and index 4 is line 9.
        method = self.add(words(self.add(words(6, 4, 8, 7, klass + 40, 0, 0x2207), "method")))
        # The loop's access tests for null. Its handler's scope is index 5 of the first method.
        tables = self.add(struct.pack("<4I", 1, 0, 9, 0) + words(1, 10, 0, 2 ** 31 - 1)
                          + b"\xff" + small_numbers(0, 1, 6), "tables")
        self.put(BLOCK, words(1, self.string("nmethod"), CODE - BLOCK - 8, CODE + 64 - BLOCK,
                              self.add(words(method)), 0, method, 1, tables, 52, 0, 16, 16, 48))
        self.put(CODE, LOOP)
        self.put(HEAP, words(1, klass, 0, 0))
        # Whatever points here finds a string, and a Symbol.
        self.put(HEAP + 64, words(len(SECRET)) + SECRET)
        segments = self.add(bytes(range(8)), "segments")
        code_heap = self.add(words(10, 0, segments, CODE + 4096, BLOCK))
        return {
            "Universe::_collectedHeap": self.add(words(0, 0x10000 // 8, HEAP), "heap"),
            "CodeCache::_heaps": self.add(words(1, self.add(words(code_heap))), "heaps"),
            "JVMFlag::flags": self.add(words(self.add(b"\1"), self.string("UseSerialGC"), 0, 0)),
            "JVMFlag::numFlags": 2, "java_lang_Class::_klass_offset": 16,
            **{f"Compressed{what}::_{part}": 0 for what in ("Oops", "KlassPointers")
               for part in ("base", "shift")}}

    def add_tables(self, statics):
        members = [(holder, 8 * index, name, 0) for holder, names in STRUCTS.items()
                   for index, name in enumerate(names.split()) if name.startswith("_")]
        members += [(name.split("::")[0], self.add(words(value), name), name.split("::")[1], 1)
                    for name, value in statics.items()]
        sizes = [(name, 8 * len(names.split()), "", 0) for name, names in STRUCTS.items()]
        constants = [(name, value, "", 0) for name, value in CONSTANTS.items()]
        self.values = []
        for index, table in enumerate((members, sizes, constants, [])):
            rows = b"".join(words(0, self.string(name), value, self.string(member), is_static, 0)
                            for name, value, member, is_static in table)
            start = self.add(rows + bytes(48))
            self.put(BASE + 8 * index, words(start))
            self.values += range(start + 16, start + len(rows), 48)
