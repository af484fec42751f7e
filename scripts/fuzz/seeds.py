#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: seeds.py FOLDER. Writes real inputs for each fuzz target into FOLDER/TARGET."""

import os
import struct
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import ondisk  # noqa: E402

DRAM_MAPS = [
    b'{"channel": {"interleave": 256, "ways": 3}}',
    b'{"start": "0x100000000", "end": "64G",\r\n"channel": {"masks": ["0x1040", "0X2Ab80"]},'
    b' "rank": {"interleave": "4 KiB", "ways": 2}, "bank": {"masks": ["0x44000"]}}',
]

TYPES_SOURCE = """
namespace std { struct _node_base { _node_base *next; };
                template <typename T> struct _node : _node_base { T value; };
                template <typename T> struct list { typedef _node<T> node; _node_base *head; }; }
struct Item { unsigned a : 3, b : 9; union { long n; Item *p; }; short grid[2][3]; char tail[]; };
Item items[4];
long sum(std::list<Item *> *list, int i) {
    long total = items[i].n;
    for (auto *at = list->head; at; at = at->next) {
        Item *item = static_cast<std::list<Item *>::node *>(at)->value;
        total += item->p->grid[1][i] + item->b + item->tail[i];
    }
    return total;
}
"""


def recordings() -> list[bytes]:
    whole = [ondisk.record(*options.split(), count=4, output=output)
             for options in ("", "-z", "-g -e {major-faults,cs}:Su")
             for output in ("perf.data", "-")]
    return whole + [file[:ondisk.records(file)[-1].offset + 4] for file in whole]


def mapping_records(file: bytes) -> list[bytes]:
    """The first byte chooses the type."""
    return [bytes([kind]) + record.bytes[1:] for record in ondisk.records(file)
            if record.type == ondisk.MMAP2 for kind in range(3)]


def stopped_code() -> list[bytes]:
    """Pieces of perf's own code, after a struct setting."""
    harness.run("objcopy", "-O", "binary", "-j", ".text", harness.PERF, "text")
    text = Path("text").read_bytes()
    registers = [(number + 1) << 20 for number in range(16)]
    return [struct.pack("<18QH2B4x", *registers, 0, 1 << 48, ip, 1, 0)
            + text[start:start + 128]
            for ip, start in enumerate(range(0, len(text), len(text) // 100))]


def described_code() -> list[bytes]:
    """Small libraries, so that most changes fall on their DWARF or their code."""
    Path("seed.cpp").write_text(TYPES_SOURCE)
    seeds = []
    for compiler, version in ("g++", 5), ("clang++", 4):
        harness.run(compiler, "-O2", f"-gdwarf-{version}", "-nostdlib", "-static", "-fno-pie",
                    "-fno-asynchronous-unwind-tables", "-fno-exceptions", "-Wl,-N,-e,0",
                    "seed.cpp", "-o", "seed")
        seeds.append(Path("seed").read_bytes())
    return seeds


def main(folder: Path) -> None:
    os.chdir(harness.SCRATCH)
    files = recordings()
    seeds = {"access": stopped_code(), "dram_map": DRAM_MAPS,
             "mmap3": mapping_records(files[0]), "salvage": files, "types": described_code()}
    for target, inputs in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
