#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What recording costs the hardest programs, against the targets. Arguments choose the rows."""

import collections
import functools
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import heap
from heap import Program, harness

PAIRS = 20_000_000
RECORDERS = heap.RECORDERS | {"stock -d": [*heap.STOCK[:-1], "-d", "--"],
                              "-p": ["perf", "mem", "-p", *heap.PLAIN[2:], "--"]}
Times = dict[str, float]


class Row(NamedTuple):
    """The figure compares ours with the base, and is the median over the turns."""
    title: str
    program: Program
    turns: int
    ours: str
    base: str
    figure: Callable[[Times, str, str], float]
    target: float | None


def ratio(took: Times, ours: str, base: str) -> float:
    return took[ours] / took[base]


def points(took: Times, ours: str, base: str) -> float:
    return (took[ours] - took[base]) / took["alone"] * 100


def ns_for_each(count: int) -> Callable[[Times, str, str], float]:
    return lambda took, ours, base: (took[ours] - took[base]) / count * 1e9


def loop(kind: str, count: int, recorder: list[str]) -> float:
    printed = harness.run(*recorder, harness.workload("upheaval"), kind, count).stdout
    return float(re.findall(r"^\d+\.\d+$", printed, re.M)[0])


def bystander(kind: str, count: int, recorder: list[str]) -> float:
    """The loop is not recorded. It runs while the recorder's command waits."""
    with subprocess.Popen([*recorder, "sh", "-c", "echo ready; read end; :"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as waiting:
        assert waiting.stdout and "ready\n" in waiting.stdout
        took = loop(kind, count, [])
        waiting.communicate()
    return took


ROWS = {
    "pair": Row("malloc() and free(), ns added", heap.loaded("pairs", str(PAIRS)), 3,
                "--heap", "plain", ns_for_each(PAIRS), 15),
    "lua": Row("Lua building trees, times", heap.timed("lua5.4", "-e", heap.TREES), 7,
               "--heap", "plain", ratio, 1.25),
    "redis": Row("pipelined Redis, times", functools.partial(heap.redis, 300_000, 16), 9,
                 "--heap", "plain", ratio, 1.15),
    "threads": Row("short threads, times", functools.partial(loop, "thread", 3_000), 5,
                   "plain", "stock perf", ratio, 1.15),
    "madvise": Row("madvise(), points added", functools.partial(loop, "madvise", 80_000), 5,
                   "-p", "stock -d", points, 15),
    "mprotect": Row("mprotect(), points added", functools.partial(loop, "mprotect", 40_000), 7,
                    "-p", "stock -d", points, 15),
    "mapping": Row("another's mprotect(), ns added",
                   functools.partial(bystander, "mprotect", 40_000), 3,
                   "plain", "stock perf", ns_for_each(80_000), None),
    "calls": Row("another's getppid(), ns added", functools.partial(bystander, "call", 2_000_000),
                 3, "plain", "stock perf", ns_for_each(2_000_000), 15),
}


def verdict(figure: float, target: float | None) -> str:
    return "" if target is None else f"{target:8} " + ("met" if figure <= target else "MISSED")


def measure(row: Row) -> str:
    """The recorders take turns. Those that are shown only for comparison run once."""
    once = {name: row.program(RECORDERS[name]) for name in ("stock perf", "heaptrack")
            if name != row.base}
    names = ["alone", row.base, row.ours]
    turns = [{name: row.program(RECORDERS[name]) for name in (names[::-1] if i % 2 else names)}
             for i in range(row.turns)]
    took = once | {name: statistics.median(turn[name] for turn in turns) for name in names}
    figures = sorted(row.figure(turn, row.ours, row.base) for turn in turns)
    figure = statistics.median(figures)
    return (f"{row.title:30}"
            + "".join(f"{took[name] * 1e3:11.0f}" if name in took else " " * 11
                      for name in RECORDERS)
            + f"{figure:8.2f}{verdict(figure, row.target):16}"
            + f"{figures[0]:.2f} to {figures[-1]:.2f}")


def wrong_sites() -> str:
    """What use_X() accesses was allocated by make_X()."""
    is_right = collections.Counter[bool]()
    for library in "c", "jemalloc", "tcmalloc_minimal", "mimalloc":
        harness.run(*RECORDERS["--heap"], harness.workload("allocs", f"-l{library}"), 300,
                    "interleaved", "reused", "batches", "threads", "pipeline", "resized", "forked",
                    status=7)
        for row in harness.report("perf.data", "code", "--top", "0")["rows"]:
            if row["site"] and (user := re.fullmatch(r"use_(\w+)", row["function"] or "")):
                is_right[f"make_{user[1]}" in re.split("[, ]", row["site"])] += row["samples"]
    percent = is_right[False] / is_right.total() * 100
    return (f"wrong sites, % of {is_right.total()} samples".ljust(30 + 11 * len(RECORDERS))
            + f"{percent:8.2f}{verdict(percent, 0.1)}")


def main() -> int:
    if os.geteuid():
        print("The benchmark of costs takes root.")
        return 0
    os.chdir(harness.SCRATCH)
    print(f"{'milliseconds':30}" + "".join(f"{name:>11}" for name in RECORDERS)
          + f"{'figure':>8}{'target':>8}{'':8}over the turns")
    missed = False
    for name in sys.argv[1:] or [*ROWS, "wrong"]:
        line = wrong_sites() if name == "wrong" else measure(ROWS[name])
        print(line, flush=True)
        missed |= "MISSED" in line
    return missed


if __name__ == "__main__":
    sys.exit(main())
