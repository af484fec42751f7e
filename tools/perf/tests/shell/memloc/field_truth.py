# SPDX-License-Identifier: GPL-2.0
"""Holds the fields that a report names against where workloads/fields.* say that they lie."""

import bisect
import collections
import functools
import os
import re
import tempfile
from pathlib import Path

import harness

RECORD = ["mem", "record", "-e", "timer", "-F", "20000", "--no-bpf-event"]
SUFFIXES = {"gcc": "c", "clang": "c", "g++": "cpp", "clang++": "cpp", "rustc": "rs", "go": "go"}

# The shares are of the samples on the heap: named of all, and wrong of those named.
Score = collections.namedtuple("Score", "samples named wrong mistakes")


@functools.cache
def build(compiler, *flags, name="fields"):
    folder = Path(tempfile.mkdtemp(dir=harness.SCRATCH))
    source = harness.WORKLOADS / f"{name}.{SUFFIXES[compiler]}"
    if compiler == "go":
        harness.run("go", "build", *flags, "-o", name, source, cwd=folder,
                    env=dict(os.environ, GOCACHE=str(harness.SCRATCH / "go"), GOFLAGS=""))
    elif compiler == "rustc":
        harness.run("rustc", "-O", "-g", *flags, "-o", name, source, cwd=folder)
    else:
        standard = ["-std=c++17"] if "++" in compiler else []
        harness.run(compiler, "-O2", "-g", "-pthread", *standard, *flags, "-o", name, source,
                    cwd=folder)
    return folder / name


def record(program, data="perf.data"):
    """Returns a function from an address to the name of what lies there, or None."""
    places = []
    for line in harness.run(harness.PERF, *RECORD, "-o", data, "--", program).stdout.splitlines():
        name, address, size, stride, count = line.split()
        places += [(int(address, 16) + i * int(stride), int(size), name) for i in range(int(count))]
    places.sort()

    def truth(address):
        start, size, name = places[bisect.bisect(places, (address + 1,)) - 1]
        return name if start <= address < start + size else None
    return truth


def name_of(row):
    """As the workloads write it: no template arguments, and NAME[] for what NAME points to."""
    if row["via"] and not (row["field"] and "_node" in row["type"]):
        return row["via"] + "[]"
    return row["field"] and re.sub("<.*>", "", row["type"]) + "." + row["field"].replace(" ", "_")


def score(truth, data="perf.data"):
    """
    A report has no rows for single samples, so the counts are compared. What a
    field has beyond the samples that really lie in it is wrong.
    """
    script = harness.run(harness.PERF, "script", "-i", data, "-F", "addr").stdout
    real = collections.Counter(truth(int(word, 16)) for word in script.split())
    del real[None]
    named = collections.Counter()
    result = harness.report(data, "field", "--object", "heap,managed heap,anonymous")
    counted = sum(row["samples"] for row in result["rows"])
    for row in result["rows"]:
        # Go keeps its stacks among the heap.
        if row["reason"] != "stack":
            # A sample that has only its array's base has no address to hold it against.
            named[name_of(row)] += round(row["percent"] * counted / 100)
    total = sum(named.values())
    del named[None]
    named = +named

    mistakes, untold = {}, 0
    for name, count in sorted(named.items(), key=lambda item: "|" in item[0]):
        holder, _, members = name.rpartition(".")
        meant = [f"{holder}.{member}" for member in members.split("|")]
        if not any(one in real for one in meant):
            untold += count
            continue
        for one in meant:
            taken = min(count, real[one])
            real[one] -= taken
            count -= taken
        if count:
            mistakes[name] = count
    # A workload does not tell what only its set-up and its runtime touch.
    told = sum(named.values()) - untold - sum(mistakes.values()) + sum(real.values())
    wrong = sum(mistakes.values()) + max(untold - (total - told), 0)
    return Score(total, sum(named.values()) / total, wrong / sum(named.values()), mistakes)
