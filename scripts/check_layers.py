#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Checks that the files of tools/perf/memloc depend on each other in one direction."""

import graphlib
import re
import sys
from collections import Counter
from pathlib import Path

ROOT = Path("tools/perf/memloc")
# A folder may use those that come after it.
LAYERS = """cmd output diff report findings views estimate aggregate read types names
            record heap sampler runtime inject probe code model perfdata"""
DECODERS = ("code/x86", "sampler/x86")


def layer(path: Path) -> int:
    """A header beside the folders is below them all."""
    return LAYERS.split().index(path.parts[0]) if path.parent.name else len(LAYERS)


def faults(files: dict[Path, str]) -> list[str]:
    found = []
    uses: dict[Path, set[Path]] = {}
    for path, text in files.items():
        if re.search(r"Zydis[A-Z/]|\bZY(DIS|AN)_", text) and str(path.parent) not in DECODERS:
            found.append(f"{path} uses Zydis, which only {' and '.join(DECODERS)} may")
        for used in map(Path, re.findall(r'^#include "memloc/(.*)"', text, re.M)):
            if layer(used) < layer(path):
                found.append(f"{path} uses {used}, which is in a layer above it")
            if used.with_suffix("") != path.with_suffix(""):
                uses.setdefault(path.with_suffix(""), set()).add(used.with_suffix(""))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        found.append("these need each other: " + ", ".join(map(str, error.args[1][1:])))

    names = Counter(name for path, text in files.items() if path.suffix == ".h"
                    for name in [path.name, *re.findall(r"^#ifndef (\w+_H)$", text, re.M)])
    return found + [f"two headers are named {name}" for name, count in names.items() if count > 1]


if __name__ == "__main__":
    sources = {path.relative_to(ROOT): path.read_text() for path in sorted(ROOT.rglob("*.[ch]"))}
    sys.exit("\n".join(faults(sources)) or 0)
